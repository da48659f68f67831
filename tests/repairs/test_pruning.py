"""Deferred resources that have left the chart."""

import pytest

from tests.charts import (
    HOOK,
    annotations_of,
    cluster_rbac,
    crd,
    deployment,
    istio_operator,
    obj,
    run,
    server,
    variables_of,
    waits_of,
    webhook,
    weight_of,
)  # fmt: skip

WIDGETS = "/apis/example.com/v1/namespaces/ns/widgets"
MESHES = "/apis/install.istio.io/v1/namespaces/ns/istiooperators"


def pruner(*names, **options):
    result = run(crd(), deployment("web"), [obj("Widget", name) for name in names], target="helm", **options)
    (job,) = result.added("prune")
    return result, job


def test_it_follows_the_deferred_resources_of_each_upgrade_and_knows_them_by_their_stamp():
    result, job = pruner("a", "b")
    marks, variables = annotations_of(result["Widget/a"]), variables_of(job)
    assert annotations_of(job)[HOOK] == "post-upgrade,post-rollback"
    assert weight_of(job) > result.weight("Widget/b")
    assert waits_of(job) == [("prune", WIDGETS)]
    assert variables["POSTRENDER_MARK"] == marks["postrender/deferred"]
    assert variables["POSTRENDER_STAMP"] == marks["postrender/deferred-with"]


def test_the_stamp_changes_when_one_leaves_and_the_mark_does_not():
    old, new = (variables_of(pruner(*names)[1]) for names in ("ab", "b"))
    assert old["POSTRENDER_MARK"] == new["POSTRENDER_MARK"]
    assert old["POSTRENDER_STAMP"] != new["POSTRENDER_STAMP"]


def test_it_also_looks_at_the_kinds_of_which_none_is_left():
    result = run(crd(), crd("Gadget"), obj("Widget", "a"), target="helm")
    assert ("prune", WIDGETS.replace("widgets", "gadgets")) in waits_of(result.added("prune")[0])


def test_a_release_that_defers_nothing_gets_none():
    assert run(crd(), deployment("web"), target="helm").unchanged


def uninstall(verbs=("*",), **crd_options):
    rights = [{"apiGroups": ["install.istio.io"], "resources": ["*"], "verbs": list(verbs)}]
    kind = crd("IstioOperator", "install.istio.io", **crd_options)
    objects = [kind, istio_operator(account="sa"), *cluster_rbac("sa", rights)]
    (guard,) = run(objects, target="helm").added("teardown")
    return objects, guard


def test_the_uninstall_takes_what_was_deferred_last_for_its_own_and_deletes_it():
    objects, guard = uninstall()
    earlier = run(objects, obj("IstioOperator", "mesh"), target="helm")
    assert variables_of(guard)["POSTRENDER_MARK"] == earlier.annotation(
        "IstioOperator/mesh", "postrender/deferred"
    )
    assert [verb for verb, _ in waits_of(guard)][-3:] == ["drained", "prune", "settled"]
    assert ("prune", MESHES) in waits_of(guard)


@pytest.mark.parametrize(
    "options", [{"verbs": ("watch", "update")}, {"annotations": {"helm.sh/resource-policy": "keep"}}]
)
def test_not_if_the_deployer_may_lack_the_right_or_the_kind_stays(options):
    assert "prune" not in dict(waits_of(uninstall(**options)[1]))


@pytest.mark.parametrize("target", ["helm", "flux"])
def test_a_gate_precedes_the_authors_hook_that_the_releases_webhook_admits(target):
    hook = obj("Widget", "w", hook="post-install", weight=2)
    result = run(server("op", 443), webhook("op", "op"), hook, target=target)
    (gate,) = result.added("gate")
    assert (weight_of(gate) < 2, result.weight("Widget/w")) == (True, 2)
    assert (waits_of(gate)[0], result.added("prune")) == (("tcp", "op.ns.svc:443"), [])
