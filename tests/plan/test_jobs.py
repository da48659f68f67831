"""Gates, deferral and teardown: the mechanisms that add Jobs."""

import pytest

from tests.charts import (
    ARGO_HOOK,
    DELETE,
    HOOK,
    annotations_of,
    certificate,
    constraint_template,
    crd,
    deployment,
    issuer,
    istio_operator,
    job,
    obj,
    pod_of,
    role_of,
    run,
    server,
    waits_of,
    wave_of,
    webhook,
    weight_of,
)  # fmt: skip

POLICIES = [constraint_template(), obj("Labels", "l")]
LABELS_CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/labels.constraints.gatekeeper.sh"
MESH = "/apis/install.istio.io/v1alpha1/namespaces/ns/istiooperators/mesh"
CERT_MANAGER = [
    *server("cm", 443, image="jetstack/cert-manager-controller:1"),
    webhook("cm", "cm", "cert-manager.io", ["*"]),
    issuer("i"),
    certificate("tls", "i"),
]


@pytest.mark.parametrize("target", ["all", "helm3", "kubectl"])
def test_other_targets_add_no_job_and_make_no_hook(target):
    result = run(POLICIES, istio_operator(), obj("IstioOperator", "mesh"), CERT_MANAGER, target=target)
    assert not [data for data in result.objects if role_of(data) or HOOK in annotations_of(data)]


def test_a_run_time_kind_follows_a_gate_ahead_of_the_authors_hooks():
    result = run(POLICIES, job("theirs", hook="post-install", weight=-5), target="helm")
    (gate,) = result.added("gate")
    assert waits_of(gate) == [("condition=Established", LABELS_CRD)]
    assert weight_of(gate) < result.weight("Labels/l") < result.weight("Job/theirs") == -5
    assert "before-hook-creation" not in result.annotation("Labels/l", DELETE)
    assert result.annotation("ConstraintTemplate/labels", HOOK) is None
    assert annotations_of(result.added("keep")[0])[HOOK] == "pre-upgrade,pre-rollback"
    assert result.left() == []


@pytest.mark.parametrize(
    ("source", "deferred"), [("c/templates/crds/w.yaml", True), ("c/charts/s/crds/w.yaml", False)]
)
def test_only_a_crd_from_templates_defers_its_resources(source, deferred):
    result = run(crd(source=source), obj("Widget", "w"), target="helm")
    assert bool(result.annotation("Widget/w", HOOK)) == deferred


def test_a_gate_that_waits_on_deferred_objects_comes_after_them():
    second = [*server("op", 443, secrets=["tls"]), webhook("op", "op"), obj("Widget", "w")]
    result = run(CERT_MANAGER, second, target="helm")
    first, later = sorted(result.added("gate"), key=weight_of)
    order = [
        weight_of(first),
        result.weight("Issuer/i"),
        result.weight("Certificate/tls"),
        weight_of(later),
        result.weight("Widget/w"),
    ]
    assert order == sorted(set(order))
    assert ("tcp", "op.ns.svc:443") in waits_of(later)


def test_the_gate_follows_the_job_that_patches_the_ca():
    patch = job(
        "patch",
        hook="post-install",
        weight=7,
        image="kube-webhook-certgen:1",
        run=["patch", "--webhook-name", "op"],
    )
    result = run(server("op", 443), webhook("op", "op"), obj("Widget", "w"), patch, target="helm")
    assert 7 < weight_of(result.added("gate")[0]) < result.weight("Widget/w")


def test_a_gate_reads_readiness_where_a_network_policy_bars_the_connection():
    closed = obj("NetworkPolicy", "np", spec={"podSelector": {"matchLabels": {"app": "op"}}})
    result = run(server("op", 443), webhook("op", "op"), obj("Widget", "w"), closed, target="helm")
    assert waits_of(result.added("gate")[0])[0] == (
        "condition=Available",
        "/apis/apps/v1/namespaces/ns/deployments/op",
    )


@pytest.mark.parametrize(
    ("objects", "options", "why"),
    [
        (
            [*CERT_MANAGER, deployment("web", secrets=["tls"])],
            {"target": "flux"},
            "Deployment/web needs Certificate/tls",
        ),
        ([*POLICIES, deployment("web", secrets=["unknown"])], {"target": "flux"}, "Secret/unknown"),
        (POLICIES, {"target": "helm", "namespace": None}, "--namespace"),
        (POLICIES, {"target": "helm", "settings": {"image": ""}}, "image"),
        (
            [
                *server("op", 443, secrets=["tls"]),
                webhook("op", "op", "cert-manager.io", ["*"]),
                certificate("tls", "i"),
            ],
            {"target": "helm"},
            "cycle",
        ),
        (
            [*server("op", 443), webhook("op", "op", "*", ["*"]), obj("Widget", "w")],
            {"target": "helm"},
            "fails closed",
        ),
    ],
)
def test_deferral_that_could_not_work_is_left_out_whole(objects, options, why):
    result = run(objects, **options)
    assert b"postrender/deferred" not in result.output
    assert result.added("keep") == []
    assert why in result.declined()


@pytest.mark.parametrize(
    ("setting", "status"), [("continue", "status=0; break"), ("fail", "status=1; break")]
)
def test_a_release_ends_with_a_gate_for_what_it_offers(setting, status):
    objects = [
        constraint_template(),
        *server("op", 443),
        webhook("op", "op"),
        job("theirs", hook="post-install", weight=9),
    ]
    (gate,) = run(objects, target="helm", settings={"closingGateOnTimeout": setting}).added("gate")
    assert waits_of(gate) == [("condition=Established", LABELS_CRD), ("tcp", "op.ns.svc:443")]
    assert weight_of(gate) > 9
    assert status in pod_of(gate)["containers"][0]["command"][2]


def test_under_argo_cd_the_gate_is_a_sync_hook_that_needs_no_wave_of_its_own():
    result = run(POLICIES, target="argocd")
    (gate,) = result.added("gate")
    assert (annotations_of(gate)[ARGO_HOOK], wave_of(gate), result.wave("ConstraintTemplate/labels")) == (
        "Sync",
        -1,
        -1,
    )
    assert result.left() == []


def test_a_closing_gate_does_not_make_argo_cd_wait_for_more():
    result = run(server("op", 443), webhook("op", "op"), obj("Ingress", "i"), target="argocd")
    assert result.unchanged
    assert "Ingress/i" in result.declined()


def test_teardown_deletes_its_own_by_name_then_waits_for_others_ahead_of_the_authors_hooks():
    result = run(
        istio_operator(),
        obj("IstioOperator", "mesh"),
        job("theirs", hook="pre-delete", weight=-4),
        target="helm",
    )
    (teardown,) = result.added("teardown")
    assert waits_of(teardown) == [
        ("delete", MESH),
        ("gone", MESH),
        ("drained", "/apis/install.istio.io/v1alpha1/istiooperators"),
    ]
    assert weight_of(teardown) < -4
    rules = [
        rule
        for kind in ("Role", "ClusterRole")
        for role in result.added("teardown", kind)
        for rule in role["rules"]
    ]
    assert [(rule.get("resourceNames"), rule["verbs"]) for rule in rules] == [
        (["mesh"], ["delete", "get"]),
        (None, ["list"]),
    ]
    assert annotations_of(result.added("teardown", "ConfigMap")[0])[HOOK] == "test"


def test_a_kept_resource_is_neither_deleted_nor_awaited():
    kept = obj("IstioOperator", "mesh", annotations={"helm.sh/resource-policy": "keep"})
    (teardown,) = run(istio_operator(), kept, target="helm").added("teardown")
    assert [verb for verb, _ in waits_of(teardown)] == ["except", "drained"]


def test_an_undescribed_kind_is_deleted_only_on_request():
    objects = [*server("op", 443), webhook("op", "op"), obj("Widget", "w")]
    unasked = run(objects, target="helm")
    assert unasked.added("teardown") == []
    assert unasked.left("left-behind")
    asked = run(objects, target="helm", rules=[{"match": {"kind": "Widget"}, "teardown": True}])
    assert waits_of(asked.added("teardown")[0])[0] == (
        "delete",
        "/apis/example.com/v1/namespaces/ns/widgets/w",
    )


def test_dependents_are_gone_before_what_they_need_is_deleted():
    (teardown,) = run(CERT_MANAGER, target="helm").added("teardown")
    steps = [(verb, subject.rpartition("/")[2]) for verb, subject in waits_of(teardown)]
    assert steps == [("delete", "tls"), ("gone", "tls"), ("delete", "i"), ("gone", "i")]


def test_leftovers_are_removed_by_name_after_the_uninstall():
    settings = {"leftovers": [{"kind": "ValidatingWebhookConfiguration", "name": "made-at-run-time"}]}
    (cleaner,) = run(deployment("op"), target="helm", settings=settings).added("leftovers")
    assert annotations_of(cleaner)[HOOK] == "post-delete"
    assert waits_of(cleaner)[0][1].endswith("/validatingwebhookconfigurations/made-at-run-time")
