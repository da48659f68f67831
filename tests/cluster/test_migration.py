"""A migration whose database is slow to start, and a Deployment that needs a Job."""

import pytest

from tests.lab.objects import holds
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster


def site_is_up(cluster, namespace):
    return holds(cluster.api.get("Deployment", "demo-web", namespace), "Available")


def test_under_plain_helm_the_migration_is_refused(cluster, release):
    cluster.node.slow("demo-database-*")
    assert not release("migration").install(timeout=5).ok  # the Job's second attempt comes after 10 s
    first = wait_for(
        lambda: [run for run in cluster.node.runs_of(container="migrate") if run.ended], "a run"
    )[0]
    assert first.exit_code
    assert "Connection refused" in first.log


def test_the_migration_waits_for_its_database(cluster, release):
    def a_hook_has_waited():
        return any(run.seconds > 2 for run in cluster.node.runs_of("demo-migrate-*"))

    cluster.node.hold("demo-database-*", until=a_hook_has_waited)
    release("migration").through_postrender().install().check()
    assert [run.exit_code for run in cluster.node.runs_of(container="migrate")] == [0]


def test_under_plain_helm_the_site_starts_before_its_job_is_done(cluster, namespace, release):
    cluster.node.hold("demo-assets-*")
    release("migration").install("--no-hooks").check()
    wait_for(lambda: site_is_up(cluster, namespace), "the site")
    assert not holds(cluster.api.get("Job", "demo-assets", namespace), "Complete")


@pytest.mark.parametrize("major", [4, 3])
def test_the_site_starts_only_after_its_job(cluster, namespace, release, major):
    cluster.node.slow("demo-assets-*")
    demo = release("migration")
    demo = demo.through_postrender() if major == 4 else demo.with_helm3().through_postrender("helm3")
    demo.install("--no-hooks").check()
    wait_for(lambda: site_is_up(cluster, namespace), "the site")
    (assets,), (site,) = cluster.node.runs_of(container="assets"), cluster.node.runs_of(container="web")
    assert assets.ended < site.started
