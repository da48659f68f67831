"""A copy serves only the events at which its original is absent."""

import pytest

from tests.charts import (
    ARGO_HOOK,
    HOOK,
    annotations_of,
    deployment,
    job,
    obj,
    pod_of,
    rbac,
    run,
    server,
    waits_of,
)

ORIGINALS = [*rbac("sa"), obj("Secret", "s")]


def hook(events, **options):
    return job("j", account="sa", secrets=["s"], hook=events, **options)


def uses(data):
    return pod_of(data)["serviceAccountName"], pod_of(data)["volumes"][0]["secret"]["secretName"]


@pytest.mark.parametrize("target", ["helm", "flux", "all"])
@pytest.mark.parametrize(
    ("events", "own", "copied"),
    [
        ("pre-install,pre-upgrade", "pre-upgrade", "pre-install"),
        ("pre-rollback,pre-install,pre-upgrade", "pre-upgrade,pre-rollback", "pre-install"),
        ("post-upgrade,post-delete", "post-upgrade", "post-delete"),
    ],
)
def test_the_hook_keeps_the_originals_and_its_twin_takes_the_other_events(events, own, copied, target):
    result = run(ORIGINALS, hook(events), target=target)
    twin, account, secret = (result.added("copy", kind)[0] for kind in ("Job", "ServiceAccount", "Secret"))
    assert (result.annotation("Job/j", HOOK), uses(result["Job/j"])) == (own, ("sa", "s"))
    assert uses(twin) == (account["metadata"]["name"], secret["metadata"]["name"])
    assert {annotations_of(data)[HOOK] for data in (twin, account, secret)} == {copied}


def test_argo_cd_runs_the_hook_and_skips_its_twin():
    result = run(ORIGINALS, hook("pre-install,pre-upgrade"))
    added = [data for data in result.objects if "postrender/for" in annotations_of(data)]
    assert (result.annotation("Job/j", ARGO_HOOK), result.left()) == ("Sync", [])
    assert {annotations_of(data)[ARGO_HOOK] for data in added} == {"Skip"}


def test_the_twin_has_the_wait_and_limit_of_its_hook():
    rules = [{"match": {"kind": "Job"}, "needs": [{"tcp": "example.com:443"}]}]
    result = run(ORIGINALS, hook("post-install,post-delete"), target="helm", timeout="5m", rules=rules)
    (twin,) = result.added("copy")
    assert waits_of(twin) == result.waits("Job/j") != []
    assert twin["spec"]["backoffLimit"] == 4


def test_the_twin_has_its_hooks_turn_among_jobs_of_one_weight():
    neighbours = [job(name, hook="pre-install") for name in ("i", "j-a", "k")]
    (twin,) = run(ORIGINALS, hook("pre-install,pre-upgrade"), neighbours, target="helm").added("copy")
    assert "i" < twin["metadata"]["name"] < "j-a"


def test_a_hook_that_is_awaited_by_name_gets_no_twin():
    poll = {"name": "poll", "image": "k", "args": ["kubectl", "wait", "--for=condition=complete", "job/j"]}
    web = deployment("web", pod={"initContainers": [poll]})
    result = run(ORIGINALS, hook("pre-install,pre-upgrade"), web, server("db"), target="helm")
    assert result.added("copy") == result.added("copy", "Secret") == []
    assert "waits for it by name" in result.declined()


@pytest.mark.parametrize(
    "rule",
    [
        rbac(
            "sa",
            [{"apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": ["j"], "verbs": ["patch"]}],
        ),
        [*rbac("sa"), obj("NetworkPolicy", "np", spec={"podSelector": {"matchLabels": {"job-name": "j"}}})],
    ],
)
def test_nor_does_one_to_which_a_rule_applies_by_name(rule):
    result = run(rule, obj("Secret", "s"), hook("pre-install,pre-upgrade"), target="helm")
    assert result.added("copy") == []
    assert "applies to it by name" in result.declined()


@pytest.mark.parametrize("target", ["helm", "all"])
def test_a_hook_without_a_fixed_name_has_a_twin_without_one(target):
    nameless = hook("pre-install,pre-upgrade")
    nameless["metadata"]["generateName"] = nameless["metadata"].pop("name") + "-"
    result = run(ORIGINALS, nameless, target=target)
    (twin,) = result.added("copy")
    assert (twin["metadata"]["generateName"], annotations_of(twin)[HOOK], result.left()) == (
        "j-",
        "pre-install",
        [],
    )
