"""Hook Jobs that run among the ordinary objects, under a Helm that waits as Flux does."""

import contextlib
import shutil
from functools import partial

import pytest

from tests.cluster.scenarios import job, service, workload
from tests.lab.objects import holds, is_ours, manifest
from tests.lab.pod_inputs import NotYet
from tests.lab.postgres import Postgres

pytestmark = pytest.mark.cluster

WAIT = "--wait", "--wait-for-jobs"
URL = "postgres://postgres@db:5432/postgres"


def hook(obj, events, weight=0, **more):
    marks = {"helm.sh/hook": events, "helm.sh/hook-weight": str(weight)}
    obj["metadata"]["annotations"] = marks | {f"helm.sh/hook-{key}": value for key, value in more.items()}
    return obj


def version_of(release, cluster, objects, target):
    shutil.rmtree(cluster.folder / "demo", ignore_errors=True)
    return release(objects).through_postrender(target, enable=["inlining"]) if target else release(objects)


def on_postgres(script):
    return {"image": "registry.example/postgres:18", "command": ["sh", "-c", script]}


def shop(version):
    """Like most tools, the migration connects once, and refuses a schema that is newer than itself."""
    steps = (
        "CREATE TABLE IF NOT EXISTS journal (n serial, version int, what text)",
        f"SELECT 1 / (1 - count(*)::int) FROM journal WHERE version > {version} AND what = 'migrate'",
        f"INSERT INTO journal (version, what) VALUES ({version}, 'migrate')",
    )
    migrate = job("migrate", container=on_postgres(f'psql {URL} -v ON_ERROR_STOP=1 -c "{"; ".join(steps)}"'))
    note = "INSERT INTO journal (version, what) SELECT {0}, '{1}' FROM journal WHERE version = {0} LIMIT 1"
    seed = job("seed", container=on_postgres(f'psql {URL} -c "{note.format(version, "seed")}"'))
    web = workload("web")
    poll = f'until psql {URL} -c "{note.format(version, "serve")}" | grep -q "INSERT 0 1"; do sleep 1; done'
    pod = web["spec"]["template"]["spec"]
    pod["initContainers"] = [pod["containers"][0] | on_postgres(poll) | {"name": "schema"}]
    database = workload("db", container={"image": "registry.example/postgres:18", "args": ["postgres"]})
    jobs = hook(migrate, "pre-install,pre-upgrade", 1), hook(seed, "pre-install", 2)
    return [database, service("db", 5432), web, *jobs]


@pytest.fixture
def postgres(cluster):
    with contextlib.closing(Postgres(cluster, "db")) as postgres:
        yield postgres


def test_under_plain_helm_the_migration_never_finds_its_database(cluster, release, postgres):
    assert not release(shop(1)).install(*WAIT).ok
    (run,) = cluster.node.runs
    assert 'could not translate host name "db"' in run.log


def test_a_real_database_is_migrated_once_for_each_version_and_not_by_a_rollback(cluster, release, postgres):
    version_of(release, cluster, shop(1), "flux").install(*WAIT).check()
    demo = version_of(release, cluster, shop(2), "flux")
    demo.upgrade(*WAIT).check()
    demo.rollback(1, *WAIT).check()

    journal = postgres.query("SELECT version || what FROM journal ORDER BY n")
    assert [line for line in journal if line != "1serve"] == ["1migrate", "1seed", "2migrate", "2serve"]
    demo.uninstall("--wait").check()
    assert [obj for obj in cluster.survivors() if is_ours(obj) and obj["kind"] != "ConfigMap"] == []


def test_a_job_that_is_awaited_by_name_takes_a_new_image_and_ends_before_the_next_hook(
    cluster, namespace, release
):
    def chart(image):
        web = workload("web", container={"image": image})
        pod = web["spec"]["template"]["spec"]
        wait = {"name": "wait", "command": ["kubectl", "wait", "--for=condition=complete", "job/migrate"]}
        pod["initContainers"] = [pod["containers"][0] | wait]
        events, reads = (
            "post-install,post-upgrade",
            {"image": image, "envFrom": [{"configMapRef": {"name": "sql"}}]},
        )
        sql = hook(manifest("v1", "ConfigMap", "sql"), events, -1, **{"delete-policy": "hook-succeeded"})
        return [web, sql, hook(job("migrate", container=reads), events), hook(job("notify"), events, 1)]

    def as_kubectl_would(_pod, _env, argv):
        if "job/migrate" in argv and not holds(cluster.api.get("Job", "migrate", namespace), "Complete"):
            raise NotYet("the Job")

    cluster.node.before_start = as_kubectl_would
    version_of(release, cluster, chart("registry.example/shop:1"), "flux").install("--wait").check()
    demo = version_of(release, cluster, chart("registry.example/shop:2"), "flux")
    demo.upgrade("--wait").check()
    demo.rollback(1, "--wait").check()

    runs = [run for run in cluster.node.runs_of(container="main") if not run.pod.startswith("web")]
    assert [run.pod.partition("-")[0] for run in runs] == ["migrate", "notify"] * 2
    assert holds(cluster.api.get("Job", "migrate", namespace), "Complete")


def test_an_ordinary_job_waits_for_what_it_declares_and_takes_a_new_image(cluster, release):
    def chart(image):
        load = job("load", container={"image": image})
        load["metadata"]["annotations"] = {"postrender/needs": "Deployment/db"}
        return [workload("db"), service("db", 5432), load]

    cluster.node.slow("db-*")
    version_of(release, cluster, chart("registry.example/load:1"), "helm").install(*WAIT).check()
    version_of(release, cluster, chart("registry.example/load:2"), "helm").upgrade(*WAIT).check()

    (database,), (first, _) = (cluster.node.runs_of(pod, "main") for pod in ("db-*", "load-*"))
    assert database.started < first.started


def test_a_secret_that_the_chart_removes_goes_when_its_job_is_complete(cluster, namespace, release):
    web = workload("web")
    pod = web["spec"]["template"]["spec"]
    wait = {"name": "wait", "command": ["kubectl", "wait", "--for=condition=complete", "job/migrate"]}
    pod["initContainers"] = [pod["containers"][0] | wait]
    events, reads = "post-install,post-upgrade", {"envFrom": [{"secretRef": {"name": "root"}}]}
    root = hook(manifest("v1", "Secret", "root"), events, -1, **{"delete-policy": "hook-succeeded"})
    demo = version_of(release, cluster, [web, root, hook(job("migrate", container=reads), events)], "flux")

    for step in (demo.install, demo.upgrade, partial(demo.rollback, 1)):
        step("--wait").check()
        assert cluster.api.list("Secret", namespace, labels="owner!=helm") == []

    assert [run.exit_code for run in cluster.node.runs_of("migrate-*", "main")] == [0, 0]
