import pytest

from tests.charts import job, pod_of, run, server


def limit(result):
    return result["Job/j"]["spec"].get("backoffLimit")


@pytest.mark.parametrize(
    ("options", "target", "expected"),
    [
        ({"hook": "pre-install"}, "all", 4),
        ({"hook": "pre-install", "spec": {"backoffLimit": None}}, "all", 4),
        ({"hook": "pre-install", "spec": {"backoffLimit": 0}}, "all", 0),
        ({"hook": "pre-install", "spec": {"backoffLimit": 9}}, "all", 9),
        ({}, "all", None),
        ({"argo": "Sync"}, "all", None),
        ({"argo": "Sync"}, "argocd", 4),
        ({"hook": "pre-install"}, "kubectl", None),
        ({"hook": "pre-install", "skip": "true"}, "all", None),
    ],
)
def test_only_a_hook_job_without_a_limit_gets_one(options, target, expected):
    assert limit(run(job("j", **options), target=target)) == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("curl -f http://web/healthz", 0),
        ("curl --retry 9 --retry-connrefused https://example.com", 0),
        ("until nc -z example.com 80; do sleep 1; done", 0),
        ("curl --retry 9 https://example.com", 4),
        ("curl -X POST http://web/seed", 4),
        ("curl http://web/healthz && migrate", 4),
    ],
)
def test_a_probe_gets_one_attempt_only_if_something_waits_first(command, expected):
    assert limit(run(server("web"), job("j", hook="post-install", run=command))) == expected


def test_a_probe_keeps_its_retries_when_waits_are_off():
    probe = job("j", hook="post-install", run="curl http://web")
    assert limit(run(server("web"), probe, settings={"waits": False})) == 4


def test_a_rule_overrides_the_chart_and_the_later_rule_wins():
    rules = [{"backoffLimit": 1}, {"match": {"kind": "job"}, "backoffLimit": 2}]
    assert limit(run(job("j", spec={"backoffLimit": 9}), rules=rules)) == 2


@pytest.mark.parametrize("retries", [None, 0, 1, 2, 3, 4])
def test_all_attempts_of_a_waiting_job_fit_in_five_minutes(retries):
    migration = job("j", hook="post-install", env={"DB": "db:5432"}, spec={"backoffLimit": retries})
    result = run(server("db", 5432), migration)
    seconds = int(pod_of(result["Job/j"])["initContainers"][0]["args"][0])
    total = seconds * (limit(result) + 1) + sum(10 * 2**attempt for attempt in range(limit(result)))
    assert 250 < total < 300
