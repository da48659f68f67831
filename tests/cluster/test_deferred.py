"""A deferred resource fares as an ordinary one would, although Helm does not track it."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.cluster.scenarios import pod_template, widget, widget_crd
from tests.lab.helm import EXAMPLES, chart_of
from tests.lab.objects import manifest, name_of, parse
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

STORED = Path(__file__).with_name("stored") / "policy-engine.yaml"
SETTINGS = manifest("v1", "ConfigMap", "settings")


def widgets(cluster, namespace):
    return [name_of(obj) for obj in cluster.api.list("Widget", namespace)]


def test_the_uninstall_deletes_what_is_still_this_releases_and_has_no_resource_policy(
    cluster, namespace, release
):
    spared = widget("retained", {"helm.sh/resource-policy": "retain"})
    demo = release([widget_crd(), SETTINGS, widget("own"), widget("given-away"), spared]).through_postrender()
    demo.install().check()
    release([widget("given-away")], "heir").install("--take-ownership").check()

    demo.uninstall().check()

    assert widgets(cluster, namespace) == ["given-away", "retained"]


def test_what_leaves_the_chart_is_pruned_unless_it_is_kept_or_another_releases(cluster, namespace, release):
    kept = widget("kept", {"helm.sh/resource-policy": "keep"})
    leaving = [widget("leaves"), widget("given-away"), kept]
    release([widget_crd(), SETTINGS, widget("stays"), *leaving]).through_postrender().install().check()
    release([widget("given-away")], "heir").install("--take-ownership").check()
    cluster.api.create(widget("by-hand"), namespace)
    shutil.rmtree(cluster.folder / "demo")
    demo = release([widget_crd(), SETTINGS, widget("stays")]).through_postrender()

    demo.upgrade().check()

    assert widgets(cluster, namespace) == ["by-hand", "given-away", "kept", "stays"]


@pytest.mark.parametrize("propagation", ["orphan", "background"])
def test_dependents_follow_the_stated_propagation(cluster, namespace, release, propagation):
    demo = release([widget_crd(), widget("w")]).through_postrender(
        settings={"deletionPropagation": propagation}
    )
    demo.install().check()
    uid = cluster.api.get("Widget", "w", namespace)["metadata"]["uid"]
    owners = [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "w", "uid": uid}]
    data = cluster.api.create(
        manifest("v1", "ConfigMap", "data", namespace, metadata={"ownerReferences": owners})
    )

    demo.uninstall(f"--cascade={propagation}").check()

    def owners_left():
        return (cluster.live(data, namespace) or {"metadata": {}})["metadata"].get("ownerReferences")

    wait_for(lambda: not owners_left() and not widgets(cluster, namespace), "the garbage collector", 90)
    assert bool(cluster.live(data, namespace)) == (propagation == "orphan")


@pytest.mark.parametrize("forced", [True, False])
def test_an_upgrade_overwrites_a_change_by_hand_unless_told_not_to(cluster, namespace, release, forced):
    demo = release([widget_crd(), widget("w", size=1)]).through_postrender(
        settings={"forceConflicts": forced}
    )
    demo.install().check()
    patch = ("patch", "widget", "w", "--type=merge", '--patch={"spec": {"size": 9}}')
    cluster.kubectl(*patch, "--namespace", namespace).check()

    result = demo.upgrade("--force-conflicts")

    assert (result.ok, "conflict" in result.stderr) == (forced, not forced), result.stderr
    assert cluster.api.get("Widget", "w", namespace)["spec"]["size"] == (1 if forced else 9)


def test_a_live_resource_with_a_policy_of_its_own_is_deferred_in_place(cluster, namespace, release):
    retained = widget("w", {"helm.sh/resource-policy": "retain"})
    release([widget_crd()]).install("--wait").check()
    shutil.rmtree(cluster.folder / "demo")
    plain = release([widget_crd(), retained])
    plain.upgrade().check()
    before = cluster.live(retained, namespace)["metadata"]["uid"]

    plain.through_postrender(settings={"forceConflicts": False}).upgrade().check()

    after = cluster.live(retained, namespace)["metadata"]
    assert (after["uid"], after["annotations"]["helm.sh/resource-policy"]) == (before, "retain")


def test_helm_test_prints_its_logs(release):
    pod = pod_template("check", restartPolicy="Never")
    pod["metadata"] |= {"annotations": {"helm.sh/hook": "test"}}
    demo = release([widget_crd(), widget("w"), manifest("v1", "Pod", "check", **pod)]).through_postrender()
    demo.install().check()

    result = demo.test("--logs")

    # No kubelet serves a log here, so Helm gets as far as asking for that of the author's pod.
    assert "TEST SUITE:     check" in result.stdout
    assert result.stdout.count("TEST SUITE:") == 1
    assert result.ok or "pod logs for check" in result.stderr


def test_a_release_that_the_first_version_installed_upgrades_rolls_back_and_goes(cluster, release):
    namespace = cluster.namespace("stored")
    stored = parse(STORED.read_bytes())
    chart = chart_of(cluster.folder / "stored", stored)
    shutil.copytree(EXAMPLES / "policy-engine" / "crds", chart / "crds")
    today = replace(release("policy-engine"), namespace=namespace).through_postrender()
    replace(today, chart=chart, target=None).install().check()
    objects = today.ordinary_objects()
    uids = cluster.uids(objects, namespace)
    assert all(uids.values())
    assert any("postrender/deferred" in obj["metadata"].get("annotations", {}) for obj in stored)

    for step in (today.upgrade, lambda: today.rollback(1), today.upgrade):
        step().check()
        assert cluster.uids(objects, namespace) == uids

    today.uninstall().check()
    assert not any(cluster.uids(objects, namespace).values())
