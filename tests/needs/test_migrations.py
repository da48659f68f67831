"""An init container that seems to wait for what a post-install Job does to the database."""

import pytest

from tests.charts import deployment, job, run

POLL = "until shop migrate --check; do sleep 3; done"


def migration(name="migrate", command="shop migrate", **options):
    return job(name, run=command.split(), **{"hook": "post-install", **options})


def web(script, name="first", **container):
    command = ["sh", "-c", script] if isinstance(script, str) else script
    return deployment(
        "web", pod={"initContainers": [{"name": name, "image": "app:1", "command": command} | container]}
    )


AWAITED = {
    "a loop": (web(POLL), migration()),
    "a counted loop": (
        web("for i in $(seq 9); do shop migrate status && exit 0; sleep 2; done; exit 1"),
        migration(),
    ),
    "no shell": (web(["shop", "db", "check-migrations"]), migration()),
    "while some are open": (
        web("while shop showmigrations | grep -F '[ ]'; do sleep 2; done"),
        migration("setup"),
    ),
    "a tool's name": (
        web("until alembic current | grep head; do sleep 2; done"),
        migration("db", "alembic upgrade head"),
    ),
    "the container's name": (
        web("until shop ping; do sleep 2; done", "wait-for-schema"),
        migration("db-init", "shop init"),
    ),
    "a table": (
        web("until psql -c 'SELECT 1 FROM migrations'; do sleep 2; done", image="postgres:17"),
        migration(),
    ),
}
NOT_AWAITED = {
    "it migrates by itself": (
        web("until nc -z db 5432; do sleep 1; done; shop migrate", "wait-and-migrate"),
        migration(),
    ),
    "it goes on": (web("shop migrate --check || true", "check-migrations"), migration()),
    "another schema": (web("shop check-config --schema /s.json"), migration()),
    "a registry": (
        web("until curl schema-registry; do sleep 1; done", "wait-for-schema-registry"),
        migration(),
    ),
    "another image": (web(POLL, image="other:1"), migration()),
    "another chart": (web(POLL), migration(source="c/charts/s/templates/a.yaml")),
    "a sidecar": (web(POLL, restartPolicy="Always"), migration()),
    "an earlier hook": (web(POLL), migration(), migration("schema", hook="pre-install")),
    "an ordinary Job": (web(POLL), migration(), migration("schema", hook=None)),
    "a mistake": (web(POLL + " ("), migration()),
}


@pytest.mark.parametrize("case", AWAITED)
def test_the_guess_is_a_warning_where_workloads_are_awaited_and_moves_nothing(case):
    hook = AWAITED[case][1]["metadata"]["name"]
    for target in ("helm", "flux", "argocd"):
        result = run(*AWAITED[case], target=target)
        found = [item for item in result.rendering.findings if item.rule == "waits-for-post-install"]
        assert [(item.severity, f"Job/{hook}" in item.message) for item in found] == [("warning", True)] * (
            target != "helm"
        )
        assert [data["metadata"] for data in result.objects] == [data["metadata"] for data in AWAITED[case]]


@pytest.mark.parametrize("case", NOT_AWAITED)
def test_no_guess_is_made(case):
    assert run(*NOT_AWAITED[case], target="flux").needs("Deployment/web") == set()


def test_a_post_sync_hook_counts_too():
    assert run(web(POLL), migration(hook=None, argo="PostSync"), target="argocd").left(
        "waits-for-post-install"
    )
