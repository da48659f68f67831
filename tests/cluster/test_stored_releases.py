"""Releases as earlier versions installed them. `stored/COMMIT/` has what each wrote for these charts."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from tests.charts import OPT_IN
from tests.cluster.scenarios import wait_for_operators
from tests.lab.helm import EXAMPLES, chart_of
from tests.lab.objects import dig, holds, parse
from tests.lab.pod_inputs import NotYet

pytestmark = pytest.mark.cluster

STORED = Path(__file__).with_name("stored")
COMMITS = ["21c3387", "aa7942a"]


@pytest.fixture
def installed(cluster, release):
    """Installs what a commit wrote. Gives today's plain release, and a check that every object has lasted."""

    def install(commit, chart, *flags):
        namespace = cluster.namespace("stored")
        stored = chart_of(
            cluster.folder / "stored", parse((STORED / commit / f"{chart.name}.yaml").read_bytes())
        )
        if (chart / "crds").exists():
            shutil.copytree(chart / "crds", stored / "crds")
        plain = replace(release(chart), namespace=namespace)
        replace(plain, chart=stored).install(*flags).check()
        wait_for_operators(cluster, namespace)
        objects = plain.ordinary_objects()
        before = cluster.uids(objects, namespace)
        assert all(before.values())
        return plain, lambda: cluster.uids(objects, namespace) == before

    return install


def assert_gone(plain):
    assert not any(plain.cluster.uids(plain.ordinary_objects(), plain.namespace).values())


@pytest.mark.parametrize("commit", COMMITS)
def test_deferred_resources_last_with_the_repair_and_are_then_handed_back(installed, commit):
    plain, has_lasted = installed(commit, EXAMPLES / "policy-engine")
    deferring = plain.through_postrender(enable=["deferral"])

    assert "invalid ownership metadata" in plain.through_postrender().upgrade().stderr
    for step in (
        deferring.upgrade,
        lambda: plain.rollback(1),
        deferring.upgrade,
        plain.through_postrender().upgrade,
    ):
        step().check()
        assert has_lasted()

    plain.uninstall().check()
    assert_gone(plain)


@pytest.mark.parametrize("commit", COMMITS)
def test_deferred_resources_are_handed_back_in_one_upgrade_with_take_ownership(installed, commit):
    plain, has_lasted = installed(commit, EXAMPLES / "policy-engine")

    plain.through_postrender().upgrade("--take-ownership").check()

    assert has_lasted()
    plain.uninstall().check()
    assert_gone(plain)


@pytest.mark.parametrize("commit", COMMITS)
def test_a_teardown_job_is_dropped_or_kept_with_nothing_deleted(installed, commit):
    plain, has_lasted = installed(commit, EXAMPLES / "operator-teardown")

    for enable in (OPT_IN, (), OPT_IN):
        plain.through_postrender(enable=enable).upgrade().check()
        assert has_lasted()

    plain.uninstall().check()
    assert_gone(plain)


@pytest.mark.parametrize("enable", [["inlining"], []], ids=["enabled", "handed back"])
def test_an_inlined_job_runs_once_at_the_next_upgrade(cluster, installed, enable):
    def as_kubectl_would(pod, _env, argv):
        if "job/migrate" in argv and not holds(cluster.api.get("Job", "migrate", pod.namespace), "Complete"):
            raise NotYet("the Job")

    cluster.node.before_start = as_kubectl_would
    plain, has_lasted = installed("aa7942a", STORED / "awaited-migration", "--wait")
    if not enable:
        cluster.kubectl("annotate", "job", "migrate", "helm.sh/resource-policy=keep", "-n", "stored").check()

    plain.through_postrender("helm-wait", enable=enable).upgrade("--wait", values={"version": 2}).check()

    assert has_lasted()
    assert [run.exit_code for run in cluster.node.runs_of("migrate-*", "main")] == [0, 0]
    is_a_hook = dig(cluster.api.get("Job", "migrate", "stored"), "metadata", "annotations", "helm.sh/hook")
    assert bool(is_a_hook) != bool(enable)
