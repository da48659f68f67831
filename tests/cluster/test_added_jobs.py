"""Added Jobs, run without a deployer: on very many objects, and where Argo CD has stopped looking."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from postrender.pipeline import Options, render
from tests.charts import policy_of
from tests.cluster.scenarios import job, widget, widget_crd
from tests.lab.objects import dig, holds, is_ours, manifest, name_of, parse
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

MANY = int(os.environ.get("POSTRENDER_LAB_RESOURCES", "450"))


def rendered(objects, target, namespace):
    kinds = [{"group": "example.com", "kind": "Widget", "finalizer": False}]
    settings = {"deferral": True, "teardown": True, "image": "docker.io/curlimages/curl:8.16.0"}
    policy = policy_of(settings=settings, kinds=kinds)
    stream = "".join(f"---\n{json.dumps(obj)}\n" for obj in objects)
    return parse(render(stream.encode(), Options(target, namespace, policy)).output)


def with_role(objects, role):
    return [obj for obj in objects if dig(obj, "metadata", "labels", "postrender/role") == role]


def run_to_its_end(cluster, namespace, objects):
    """Without the marker ConfigMap, as a hook runs. The Job's own deadline is the limit."""
    created = [cluster.api.create(obj, namespace) for obj in objects if obj["kind"] != "ConfigMap"]

    def ended():
        live = cluster.live(created[-1], namespace)
        return live if holds(live, "Complete") or holds(live, "Failed") else None

    assert holds(wait_for(ended, name_of(created[-1]), seconds=330), "Complete"), cluster.node.report()
    print(f"{name_of(created[-1])} ran for {cluster.node.runs[-1].seconds:.0f} s")


def test_our_jobs_reach_every_resource_of_several_batches(cluster, namespace):
    helms = {"meta.helm.sh/release-name": "demo", "meta.helm.sh/release-namespace": namespace}
    crd = widget_crd()
    crd["metadata"]["annotations"] |= helms
    output = rendered([crd, *(widget(f"w{number}") for number in range(MANY))], "helm", namespace)
    widgets = [obj for obj in output if obj["kind"] == "Widget"]
    cluster.api.create(output[0])
    wait_for(lambda: holds(cluster.live(crd, None), "Established"), "the CRD")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda obj: cluster.api.create(obj, namespace), widgets))

    run_to_its_end(cluster, namespace, with_role(output, "handover"))
    live = cluster.api.list("Widget", namespace)
    assert [dig(obj, "metadata", "annotations", "meta.helm.sh/release-name") for obj in live] == [
        "demo"
    ] * MANY
    run_to_its_end(cluster, namespace, with_role(output, "check"))

    run_to_its_end(cluster, namespace, with_role(output, "teardown"))
    assert cluster.api.list("Widget", namespace) == []


def test_post_delete_copies_go_by_themselves_but_only_after_their_job(cluster, namespace):
    farewell = job(
        "farewell", serviceAccountName="app", container={"envFrom": [{"secretRef": {"name": "key"}}]}
    )
    farewell["metadata"]["annotations"] = {"helm.sh/hook": "post-delete"}
    originals = [manifest("v1", "ServiceAccount", "app"), manifest("v1", "Secret", "key")]
    hooks = rendered([*originals, farewell], "argocd", namespace)[len(originals) :]
    cluster.node.hold("farewell-?????")
    for obj in hooks:
        cluster.api.create(obj, namespace)

    def ours():
        return [obj["kind"] for obj in hooks if is_ours(obj) and cluster.live(obj, namespace)]

    wait_for(lambda: any("waiting for complete" in run.log for run in cluster.node.runs), "the sweep to wait")
    assert "Secret" in ours()
    cluster.node.release("farewell-?????")
    wait_for(lambda: not ours(), "the copies to go")
    assert holds(cluster.live(farewell, namespace), "Complete")
