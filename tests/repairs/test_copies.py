import base64
import random

import pytest

from postrender.pipeline import Options
from tests.charts import (
    DELETE,
    HOOK,
    Result,
    annotations_of,
    crd,
    job,
    obj,
    pod_of,
    rbac,
    run,
    server,
    stream,
    waits_of,
    weight_of,
)

SECRET = obj("Secret", "s", labels={"reflect": "yes"}, data={"key": "dmFsdWU="})


@pytest.mark.parametrize("event", ["pre-install", "post-delete", "pre-install,post-delete"])
def test_the_hook_gets_renamed_copies_and_the_originals_stay(event):
    result = run(rbac("sa"), SECRET, job("j", account="sa", secrets=["s"], hook=event), target="helm")
    assert result.objects[:4] == [*rbac("sa"), SECRET]
    account, role, binding, secret = (
        result.added("copy", kind)[0] for kind in ("ServiceAccount", "Role", "RoleBinding", "Secret")
    )
    pod = pod_of(result["Job/j"])
    assert pod["serviceAccountName"] == account["metadata"]["name"] == binding["subjects"][0]["name"]
    assert binding["roleRef"]["name"] == role["metadata"]["name"]
    assert pod["volumes"][0]["secret"]["secretName"] == secret["metadata"]["name"]
    assert (secret["data"], list(secret["metadata"]["labels"])) == (SECRET["data"], ["postrender/role"])
    for copy in (account, role, binding, secret):
        assert (annotations_of(copy)[HOOK], weight_of(copy)) == (event, -1)
        assert "hook-succeeded" in annotations_of(copy)[DELETE]
    assert result.left() == []


@pytest.mark.parametrize("event", ["pre-upgrade", "post-install", "pre-delete"])
def test_no_copy_is_made_while_the_original_is_there(event):
    assert len(run(SECRET, job("j", secrets=["s"], hook=event), target="helm").objects) == 2


def test_two_hooks_share_one_copy():
    result = run(
        SECRET,
        job("a", secrets=["s"], hook="pre-install", weight=4),
        job("b", secrets=["s"], hook="post-delete"),
        target="helm",
    )
    (copy,) = result.added("copy", "Secret")
    assert annotations_of(copy)[HOOK] == "pre-install,post-delete"


def test_the_pull_secret_of_a_copied_account_is_copied_too():
    account = obj("ServiceAccount", "sa", imagePullSecrets=[{"name": "s"}])
    result = run(account, SECRET, job("j", account="sa", hook="pre-install"), target="helm")
    expected = [{"name": result.added("copy", "Secret")[0]["metadata"]["name"]}]
    assert result.added("copy", "ServiceAccount")[0]["imagePullSecrets"] == expected


@pytest.mark.parametrize(
    ("objects", "options", "why"),
    [
        (
            [obj("ServiceAccount", "sa", annotations={"eks.amazonaws.com/role-arn": "x"})],
            {"account": "sa"},
            "cloud identity",
        ),
        ([obj("PersistentVolumeClaim", "data")], {"claim": "data"}, "PersistentVolumeClaim/data"),
        (server("db", 5432), {"env": {"DB": "db:5432"}}, "Service/db"),
    ],
)
def test_nothing_is_copied_if_one_need_cannot_be(objects, options, why):
    result = run(
        SECRET,
        objects,
        job("j", secrets=["s"], hook="pre-install", **options),
        target="helm",
        settings={"migrations": False},
    )
    assert result.added("copy", "Secret") == []
    assert why in result.declined()
    assert result.left("hook-needs-ordinary")


@pytest.mark.parametrize("limits", [{"add_objects": False}, {"without": frozenset({"secretCopies"})}])
def test_a_route_that_cannot_carry_the_copy_leaves_the_job_on_the_original(limits):
    result = run(SECRET, job("j", secrets=["s"], hook="pre-install"), target="flux", limits=limits)
    assert pod_of(result["Job/j"])["volumes"][0]["secret"]["secretName"] == "s"
    assert result.declined()


def test_a_copied_binding_of_a_shared_account_concerns_the_hook_alone():
    _, role, binding = rbac("default")
    result = run(role, binding, job("j", hook="pre-install"), server("web"), target="helm")
    assert result.added("copy", "RoleBinding")[0]["subjects"] == binding["subjects"]
    assert result.left() == []


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([obj("Secret", "more", stringData={"DB_HOST": "db"}), *server("db", 5432)], "Service/db"),
        ([obj("Widget", "w", spec={"writeTo": "more"})], "Widget/w"),
    ],
)
def test_nothing_is_copied_for_a_hook_that_seems_to_need_more(objects, why):
    result = run(SECRET, objects, job("j", secrets=["s", "more"], hook="pre-install"), target="helm")
    assert result.added("copy", "Secret") == []
    assert why in result.declined()


@pytest.mark.parametrize(
    ("content", "copies"),
    [(random.Random(1).randbytes(450_000), 0), (b"ab" * 225_000, 1)],
    ids=["random", "repetitive"],
)
def test_no_copy_takes_a_release_past_what_helm_can_store(content, copies):
    large = obj("Secret", "s", data={"key": base64.b64encode(content).decode()})
    result = run(large, job("j", secrets=["s"], hook="pre-install"), target="helm")
    assert len(result.added("copy", "Secret")) == copies
    assert ("1 MiB" in result.declined()) != bool(copies)


def test_a_copy_is_applied_as_its_original_is_but_not_spared_as_it_is():
    options = "argocd.argoproj.io/sync-options"
    original = obj("Secret", "s", annotations={options: "Delete=false, ServerSideApply=true"})
    (copy,) = run(original, job("j", secrets=["s"], hook="pre-install")).added("copy", "Secret")
    assert annotations_of(copy)[options] == "ServerSideApply=true"


@pytest.mark.parametrize(("target", "helm_hook"), [("argocd", None), ("all", "argocd-only")])
def test_under_argo_cd_a_job_owns_the_post_delete_copies(target, helm_hook):
    result = run(SECRET, job("j", secrets=["s"], hook="post-delete"), target=target)
    (sweeper,), (copy,) = result.added("sweep"), result.added("copy", "Secret")
    assert ("adopt", f"/api/v1/namespaces/ns/secrets/{copy['metadata']['name']}") in waits_of(sweeper)
    assert (annotations_of(sweeper).get(HOOK), result.left()) == (helm_hook, [])
    assert run(SECRET, job("j", secrets=["s"], hook="post-delete"), target="helm").added("sweep") == []


def test_a_network_policy_that_is_gone_by_then_does_not_stand_in_the_way_of_the_copies():
    fence = obj("NetworkPolicy", "fence", argo="PreDelete", spec={"podSelector": {}})
    result = run(SECRET, fence, job("j", secrets=["s"], hook="pre-install,post-delete"))
    assert len(result.added("copy", "Secret")) == 1


def test_a_hook_that_follows_a_file_of_crds_is_not_part_of_that_file():
    raw = stream(SECRET) + b"---\n# Source: c/crds/a.yaml\n" + stream(crd())[4:]
    result = Result(raw + stream(job("j", secrets=["s"], hook="pre-install")), Options("helm", "ns"))
    assert len(result.added("copy", "Secret")) == 1


def test_helm_knows_no_hooks_in_crds():
    result = run(SECRET, job("j", secrets=["s"], hook="pre-install", source="c/crds/a.yaml"), target="helm")
    assert result.unchanged
