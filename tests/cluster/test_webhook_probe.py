"""A post-install Job that probes a webhook which is still starting."""

import pytest

from tests.lab.objects import holds
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

CONNECTION_REFUSED = 7  # curl's exit status


def probe_pods(cluster):
    return {run.pod for run in cluster.node.runs if run.container == "probe"}


def test_under_plain_helm_the_probe_is_refused(cluster, release):
    cluster.node.slow("demo-webhook-*")
    result = release("webhook-probe").install(timeout=5)  # the Job's second attempt comes after 10 s
    assert not result.ok
    first = wait_for(
        lambda: [run for run in cluster.node.runs_of(container="probe") if run.ended], "a probe"
    )[0]
    assert first.exit_code == CONNECTION_REFUSED
    assert "Could not connect to server" in first.log


def test_the_probe_passes_with_one_pod(cluster, release):
    cluster.node.slow("demo-webhook-*")
    release("webhook-probe").through_postrender().install().check()
    assert len(probe_pods(cluster)) == 1
    assert {run.exit_code for run in cluster.node.runs if run.real} == {0}


@pytest.mark.parametrize("target", ["helm", "all"])
def test_a_webhook_that_never_comes_fails_once_and_is_named(cluster, namespace, release, target):
    cluster.node.hold("demo-webhook-*")
    result = release("webhook-probe").through_postrender(target, settings={"waitSeconds": 4}).install()

    assert not result.ok
    assert "deadline exceeded" not in result.stderr, "it was Helm's timeout that ended the wait"
    wait, probe = (run for run in cluster.node.runs if run.real)
    assert f"gave up on tcp demo-webhook.{namespace}.svc" in wait.log
    assert (wait.exit_code, probe.exit_code) == (0, CONNECTION_REFUSED)
    assert all(holds(job, "Failed") or holds(job, "Complete") for job in cluster.api.list("Job", namespace))
