"""What lets Helm take a deferred resource back, and the check that precedes deferral."""

import pytest

from tests.charts import HOOK, annotations_of, crd, deployment, job, obj, role_of, run, waits_of, weight_of

CHART = [crd(), deployment("web"), obj("Widget", "w")]
WIDGET = "/apis/example.com/v1/namespaces/ns/widgets/w"
NAME, HOME = "meta.helm.sh/release-name", "meta.helm.sh/release-namespace"


def deferred(*objects, release_name=None, **options):
    limits = {"release_name": release_name}
    return run(*objects, target="helm", enable=["deferral"], limits=limits, **options)


def verbs_of(result, role):
    roles = [*result.added(role, "Role"), *result.added(role, "ClusterRole")]
    return {verb for data in roles for rule in data["rules"] for verb in rule["verbs"]}


def test_with_the_releases_name_the_marks_are_written_and_nothing_of_ours_writes():
    result = deferred(CHART, release_name="shop")
    assert [result.annotation("Widget/w", key) for key in (NAME, HOME)] == ["shop", "ns"]
    assert result["Widget/w"]["metadata"]["labels"] == {"app.kubernetes.io/managed-by": "Helm"}
    roles = set(map(role_of, result.objects)) - {None}
    assert (roles, verbs_of(result, "check"), verbs_of(result, "gate")) == (
        {"gate", "check"},
        {"get"},
        {"get"},
    )
    assert ("named", "ns/shop") in waits_of(result.added("check")[0])


def test_without_it_a_job_writes_them_after_the_resources():
    result = deferred(CHART)
    (handover,) = result.added("handover")
    assert result.annotation("Widget/w", NAME) is None
    assert (waits_of(handover)[-1], weight_of(handover) > result.weight("Widget/w")) == (
        ("entrust", WIDGET),
        True,
    )
    assert verbs_of(result, "handover") == {"get", "patch"}


def test_the_check_comes_before_any_hook_of_the_authors():
    result = deferred(CHART, job("backup", hook="pre-upgrade", weight=-9))
    (check,) = result.added("check")
    assert (annotations_of(check)[HOOK], weight_of(check) < -9) == (
        "pre-install,pre-upgrade,pre-rollback",
        True,
    )
    assert waits_of(check)[0] == ("home=1", "ns")
    assert waits_of(check)[-1] == ("free=Widget=widgets=Namespaced", WIDGET)


@pytest.mark.parametrize("written", [None, "monitoring"])
def test_an_inferred_namespace_is_not_enough(written):
    result = deferred(crd(), obj("Widget", "w", written), obj("ConfigMap", "c", "monitoring"), namespace=None)
    assert result.unchanged
    assert "--namespace" in result.declined()
