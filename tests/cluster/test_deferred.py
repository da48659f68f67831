"""Deferral loses nothing, takes nothing that is another's, and hands its resources back to Helm."""

import copy
from dataclasses import replace

import pytest

from tests.cluster.scenarios import pod_template, widget, widget_crd, workload
from tests.lab.objects import dig, manifest, name_of
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

SETTINGS = manifest("v1", "ConfigMap", "settings")
BASE = [widget_crd(), SETTINGS]
SAFE_TO_DELETE = [{"group": "example.com", "kind": "Widget", "finalizer": False}]
NAMING = pytest.mark.parametrize("naming", [(), ("--release-name=demo",)], ids=["name read", "name given"])


def deferring(release, *options, **policy):
    return release.through_postrender("helm", *options, enable=["deferral"], **policy)


def with_teardown(release, **policy):
    return release.through_postrender(enable=["deferral", "teardown"], kinds=SAFE_TO_DELETE, **policy)


def uids(release):
    return {
        name_of(obj): obj["metadata"]["uid"] for obj in release.cluster.api.list("Widget", release.namespace)
    }


def in_stages(plain, objects, *flags):
    plain.with_objects(BASE).install("--wait", *flags).check()
    plain.with_objects(objects).upgrade(*flags).check()
    return uids(plain)


def stopped(cluster, result):
    """The log of the check that failed."""
    assert not result.ok
    return [run.log for run in cluster.node.runs_of("*-check-*") if run.exit_code][-1]


@NAMING
def test_the_first_upgrade_without_it_hands_the_resources_to_helm(release, naming):
    plain = release([*BASE, widget("stays"), widget("leaves")])
    deferring(plain, *naming).install().check()
    before = uids(plain)

    plain.through_postrender().upgrade().check()
    assert uids(plain) == before
    plain.with_objects([*BASE, widget("stays")]).upgrade().check()
    assert uids(plain) == {"stays": before["stays"]}
    plain.uninstall().check()
    assert uids(plain) == {}


@pytest.mark.parametrize("flags", [(), ("--server-side=false",)], ids=["server-side", "client-side"])
def test_a_rollback_to_before_the_handing_back_stops_and_its_log_gives_a_way_on(cluster, release, flags):
    plain = release([*BASE, widget("w")])
    deferring(plain).install().check()
    plain.upgrade(*flags).check()
    before = uids(plain)

    log = stopped(cluster, plain.rollback(1))

    assert "Widget/w is an ordinary object of this release" in log
    plain.rollback(2, "--server-side=true").check()
    assert (uids(plain), plain.status()) == (before, "deployed")
    cluster.kubectl("annotate", "widget", "w", "helm.sh/resource-policy=keep", "-n", plain.namespace).check()
    plain.rollback(1, "--server-side=true").check()
    assert uids(plain) == before


@NAMING
def test_left_on_it_updates_in_place_and_deletes_nothing(cluster, namespace, release, naming):
    demo = deferring(release([*BASE, widget("w", size=1), widget("leaves")]), *naming)
    demo.install().check()
    live = cluster.api.get("Widget", "w", namespace)
    cluster.api.create(
        live | {"metadata": {"name": "clone", "annotations": live["metadata"]["annotations"]}}, namespace
    )
    before = uids(demo)

    demo.with_objects([*BASE, workload("aaa"), widget("w", size=2), widget("new")]).upgrade().check()
    assert cluster.api.get("Widget", "w", namespace)["spec"] == {"size": 2}
    demo.rollback(1).check()

    assert cluster.api.get("Widget", "w", namespace)["spec"] == {"size": 1}
    assert before.items() <= uids(demo).items()
    assert [w for w in cluster.audit.deletions() if w.user.startswith("system:serviceaccount:")] == []


@NAMING
@pytest.mark.parametrize("verb", ["install", "upgrade"])
def test_another_releases_resource_stops_it_before_any_change(cluster, namespace, release, naming, verb):
    demo = deferring(release([*BASE, widget("own")]), *naming)
    demo.install().check()
    if verb == "install":
        demo.uninstall().check()
    release([widget("orders", size=500)], "shop").install().check()
    changed = SETTINGS | {"data": {"changed": "yes"}}

    result = getattr(
        demo.with_objects([widget_crd(), changed, widget("own"), widget("orders", size=1)]), verb
    )()

    assert f"Widget/orders exists, and belongs to the release {namespace}/shop" in stopped(cluster, result)
    assert cluster.api.get("Widget", "orders", namespace)["spec"] == {"size": 500}
    assert not dig(cluster.live(SETTINGS, namespace), "data")


def test_its_own_resources_from_an_earlier_install_do_not_stop_the_next(release):
    demo = deferring(release([*BASE, widget("w")]))
    demo.install().check()
    before = uids(demo)
    demo.uninstall().check()

    demo.install().check()

    assert uids(demo) == before


@pytest.mark.parametrize("flags", [(), ("--server-side=false",)], ids=["server-side", "client-side"])
def test_an_ordinary_resource_stops_it_and_the_plain_upgrade_goes_on(cluster, release, flags):
    plain = release(BASE)
    before = in_stages(plain, [*BASE, widget("w")], *flags)

    log = stopped(cluster, deferring(plain).upgrade())

    assert "Widget/w is an ordinary object" in log
    assert "--server-side=true" in log
    plain.through_postrender().upgrade().check()
    assert uids(plain) == before


def test_it_finds_an_ordinary_resource_under_a_version_that_the_chart_has_left(cluster, release):
    plain = release(BASE)
    before = in_stages(plain, [*BASE, widget("w")])
    crd = copy.deepcopy(widget_crd())
    (old,) = crd["spec"]["versions"]
    crd["spec"]["versions"] = [old | {"storage": False}, old | {"name": "v2"}]

    result = (
        deferring(plain)
        .with_objects([crd, SETTINGS, widget("w") | {"apiVersion": "example.com/v2"}])
        .upgrade()
    )

    assert "Widget/w is an ordinary object" in stopped(cluster, result)
    assert uids(plain) == before


def test_helms_own_command_line_can_refuse_it(cluster, release):
    plain = release(BASE)
    before = in_stages(plain, [*BASE, widget("w")])

    no_hooks = deferring(plain).upgrade("--no-hooks")
    elsewhere = deferring(plain, "--namespace=other").upgrade()

    assert (no_hooks.ok, elsewhere.ok, uids(plain), plain.status()) == (False, False, before, "deployed")
    assert "Helm was given --no-hooks" in no_hooks.stderr
    assert f"--namespace={plain.namespace}" in elsewhere.stderr


def test_a_wrong_release_name_stops_an_upgrade(cluster, release):
    plain = release([*BASE, widget("w")])
    deferring(plain).install().check()
    assert "was rendered for" in stopped(cluster, deferring(plain, "--release-name=other").upgrade())


def test_a_change_by_hand_is_a_conflict_as_under_plain_helm(cluster, namespace, release):
    demo = deferring(release([*BASE, widget("w", size=1)]))
    demo.install().check()
    cluster.kubectl(
        "patch", "widget", "w", "--type=merge", '-p={"spec": {"size": 9}}', "-n", namespace
    ).check()

    assert "conflict" in demo.upgrade().stderr

    assert cluster.api.get("Widget", "w", namespace)["spec"]["size"] == 9
    replace(demo, target=None).upgrade("--force-conflicts").check()
    assert cluster.api.get("Widget", "w", namespace)["spec"]["size"] == 1


def test_nothing_of_ours_writes_to_a_resource_at_an_upgrade(cluster, release):
    """So a dead webhook cannot keep an upgrade from bringing the image that mends it."""
    demo = deferring(release([*BASE, widget("w")]))
    demo.install().check()

    def our_writes():
        return [w for w in cluster.audit.writes() if w.resource == "widgets" and "serviceaccount" in w.user]

    before = our_writes()
    demo.upgrade().check()

    assert len(before) == 1
    assert our_writes() == before


def test_teardown_deletes_what_is_still_this_releases_and_has_no_resource_policy(release):
    spared = widget("retained", {"helm.sh/resource-policy": "retain"})
    demo = with_teardown(release([*BASE, widget("own"), widget("given-away"), spared]))
    demo.install().check()
    release([widget("given-away")], "heir").install("--take-ownership").check()

    demo.uninstall().check()

    assert list(uids(demo)) == ["given-away", "retained"]


@pytest.mark.parametrize("propagation", ["orphan", "background"])
def test_dependents_follow_the_stated_propagation(cluster, namespace, release, propagation):
    demo = with_teardown(release([widget_crd(), widget("w")]), settings={"deletionPropagation": propagation})
    demo.install().check()
    owners = [{"apiVersion": "example.com/v1", "kind": "Widget", "name": "w", "uid": uids(demo)["w"]}]
    data = cluster.api.create(
        manifest("v1", "ConfigMap", "data", namespace, metadata={"ownerReferences": owners})
    )

    demo.uninstall(f"--cascade={propagation}").check()

    def owners_left():
        return dig(cluster.live(data, namespace), "metadata", "ownerReferences")

    wait_for(lambda: not owners_left() and not uids(demo), "the garbage collector", 90)
    assert bool(cluster.live(data, namespace)) == (propagation == "orphan")


def test_helm_test_prints_its_logs(release):
    pod = pod_template("check", restartPolicy="Never")
    pod["metadata"] |= {"annotations": {"helm.sh/hook": "test"}}
    demo = deferring(release([widget_crd(), widget("w"), manifest("v1", "Pod", "check", **pod)]))
    demo.install().check()

    result = demo.test("--logs")

    # No kubelet serves a log here, so Helm gets as far as asking for that of the author's pod.
    assert "TEST SUITE:     check" in result.stdout
    assert result.stdout.count("TEST SUITE:") == 1
    assert result.ok or "pod logs for check" in result.stderr
