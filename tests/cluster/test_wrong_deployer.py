"""Output for Helm 4 deletes nothing where hooks are ordinary objects and a pre-delete Job runs at once."""

import pytest

from tests.charts import OPT_IN
from tests.cluster.scenarios import go_live
from tests.lab.objects import holds, is_ours, parse
from tests.lab.waiting import wait_for

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.parametrize("example", ["operator-teardown", "policy-engine", "certificate-chain"]),
]

SHORT_WAITS = {"waitSeconds": 20, "teardownSeconds": 5}


def assert_our_jobs_deleted_nothing(cluster, namespace):
    def our_jobs():
        return [job for job in cluster.api.list("Job", namespace) if is_ours(job)]

    events = [job["metadata"]["annotations"]["helm.sh/hook"] for job in our_jobs()]
    assert any("pre-delete" in event for event in events), "there is no teardown Job to put to the test"
    wait_for(lambda: all(holds(job, "Complete") or holds(job, "Failed") for job in our_jobs()), "our Jobs")
    assert [w for w in cluster.audit.deletions() if w.user.startswith("system:serviceaccount:")] == []


def test_kubectl_apply(cluster, namespace, release, example):
    demo = release(example)
    go_live(demo)
    before = cluster.uids(demo.ordinary_objects(), namespace)
    stream = demo.through_postrender(enable=OPT_IN, settings=SHORT_WAITS).template()
    assert any(map(is_ours, parse(stream)))

    cluster.kubectl("apply", "--namespace", namespace, "--filename=-", stdin=stream).check()

    assert_our_jobs_deleted_nothing(cluster, namespace)
    assert cluster.uids(demo.ordinary_objects(), namespace) == before


def test_helm3(cluster, namespace, release, example):
    demo = release(example).with_helm3()
    go_live(demo)
    before = cluster.uids(demo.ordinary_objects(), namespace)

    demo.through_postrender("helm", enable=OPT_IN, settings=SHORT_WAITS).upgrade().check()

    assert_our_jobs_deleted_nothing(cluster, namespace)
    assert cluster.uids(demo.ordinary_objects(), namespace) == before
