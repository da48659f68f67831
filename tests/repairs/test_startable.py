"""A container that nobody asked for is left out where it may not start."""

import pytest

from tests.charts import constraint_template, deployment, job, obj, pod_of, run, service, waiter_of

CLOSED = {"image": "mirror.corp.example/app:1"}
NON_ROOT = {"pod": {"securityContext": {"runAsNonRoot": True}}}
NAMED = {"pod": {"securityContext": {"runAsNonRoot": True, "runAsUser": 1000}}}
CASES = [
    ({}, {}, None),
    (CLOSED, {}, "the setting `image`"),
    (CLOSED, {"image": "mirror.corp.example/curl:8"}, None),
    (CLOSED, {"publicRegistries": ["*.corp.example"]}, None),
    (NON_ROOT, {}, "`runAsUser`"),
    (NON_ROOT, {"runAsUser": 0}, None),
    (NAMED, {}, None),
]


def migration(pods, **options):
    hook = job("j", hook="post-install", env={"DB": "db:5432"}, **pods, **options)
    return deployment("db", **pods), service("db", 5432), hook


@pytest.mark.parametrize(("pods", "settings", "why"), CASES)
def test_a_wait_on_a_guess(pods, settings, why):
    result = run(*migration(pods), target="helm", settings=settings)
    assert result.unchanged == bool(why)
    assert (why or "") in result.declined()


@pytest.mark.parametrize(("pods", "settings", "why"), CASES)
def test_a_gate_between_waves(pods, settings, why):
    chart = constraint_template(), obj("Labels", "l"), deployment("web", **pods)
    result = run(*chart, target="argocd", settings=settings)
    assert len(result.added("gate")) == (why is None)
    assert result.wave("ConstraintTemplate/labels") < result.wave("Labels/l")


@pytest.mark.parametrize("pods", [CLOSED, NON_ROOT])
def test_a_test_hook_says_nothing_of_the_cluster(pods):
    chart = constraint_template(), obj("Labels", "l"), deployment("web", **pods)
    assert (
        run(*chart, job("smoke", hook="test", image="busybox", **NAMED), target="argocd").added("gate") == []
    )


@pytest.mark.parametrize("pods", [CLOSED, NON_ROOT])
def test_a_declared_need_gets_its_wait(pods):
    assert run(*migration(pods, needs="Service/db"), target="helm").waits("Job/j") != []


@pytest.mark.parametrize(("pods", "user"), [({}, None), (NAMED, 65532)])
def test_a_job_of_ours_names_a_user_only_if_the_charts_pods_do(pods, user):
    chart = constraint_template(), obj("Labels", "l"), deployment("web", **pods)
    (gate,) = run(*chart, target="argocd").added("gate")
    assert waiter_of(gate)["securityContext"].get("runAsUser") == user
    assert "securityContext" not in pod_of(gate)
