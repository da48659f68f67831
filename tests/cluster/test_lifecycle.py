"""Nothing is harmed: upgrades, rollbacks, uninstalls, turning postrender on, and turning it off."""

import pytest

from tests.charts import OPT_IN
from tests.cluster.scenarios import EXAMPLE_NAMES, go_live, wait_for_operators
from tests.lab.objects import is_ours, name_of
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster


class Identities:
    """The UIDs that the chart's ordinary objects have now, deferred ones included."""

    def __init__(self, release):
        self._release = release
        self._objects = release.ordinary_objects()
        self._first = self._now()
        assert all(self._first.values()), self._first

    def assert_kept(self):
        assert self._now() == self._first

    def assert_gone(self):
        assert [name for name, uid in self._now().items() if uid] == []

    def _now(self):
        return self._release.cluster.uids(self._objects, self._release.namespace)


def assert_nothing_of_ours_remains(cluster):
    def ours():
        return [f"{obj['kind']}/{name_of(obj)}" for obj in cluster.survivors() if is_ours(obj)]

    wait_for(lambda: not any(name.startswith("Pod/") for name in ours()), "the garbage collector")
    assert ours() == []


def required_label(cluster):
    return cluster.api.get("RequiredLabel", "namespaces-have-an-owner")["spec"]["parameters"]["label"]


@pytest.mark.parametrize("example", EXAMPLE_NAMES)
def test_install_upgrade_rollback_and_uninstall(cluster, namespace, release, example):
    demo = release(example).through_postrender(enable=OPT_IN)
    demo.install().check()
    wait_for_operators(cluster, namespace)
    identities = Identities(demo)

    demo.upgrade().check()
    identities.assert_kept()
    demo.rollback(1).check()
    identities.assert_kept()

    demo.uninstall().check()
    identities.assert_gone()
    assert_nothing_of_ours_remains(cluster)


@pytest.mark.parametrize("example", ["policy-engine", "operator-teardown", "migration"])
def test_target_flux_with_waiting_on(cluster, namespace, release, example):
    demo = release(example).through_postrender("flux", enable=OPT_IN)
    demo.install("--wait").check()
    wait_for_operators(cluster, namespace)
    identities = Identities(demo)

    demo.uninstall("--wait").check()
    identities.assert_gone()
    assert_nothing_of_ours_remains(cluster)


@pytest.mark.parametrize("example", EXAMPLE_NAMES)
def test_turning_postrender_on_for_a_live_release_keeps_every_object(cluster, release, example):
    go_live(release(example))
    demo = release(example).through_postrender()
    identities = Identities(demo)

    demo.upgrade().check()
    demo.rollback(0).check()  # to the revision before, which is the plain one
    demo.upgrade("--no-hooks").check()
    demo.upgrade().check()
    identities.assert_kept()

    demo.uninstall().check()
    assert_nothing_of_ours_remains(cluster)


def test_a_deferred_resource_follows_upgrade_and_rollback_in_place(cluster, release):
    demo = release("policy-engine").through_postrender(enable=["deferral"])
    demo.install().check()
    identities = Identities(demo)

    demo.upgrade(values={"constraints.requiredLabel": "team"}).check()
    assert required_label(cluster) == "team"
    demo.rollback(1).check()
    assert required_label(cluster) == "owner"
    identities.assert_kept()


def test_turning_postrender_off_gives_deferred_resources_back_to_helm(cluster, release):
    plain = release("policy-engine")
    plain.through_postrender(enable=["deferral"]).install().check()
    identities = Identities(plain)

    plain.upgrade().check()
    identities.assert_kept()

    plain.uninstall().check()
    identities.assert_gone()
    assert_nothing_of_ours_remains(cluster)
