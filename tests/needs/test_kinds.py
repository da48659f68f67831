"""Kinds that no CRD of the stream defines, and who is taken to make them."""

import pytest

from postrender.policy.loading import BadPolicy
from tests.charts import (
    HOOK,
    cluster_rbac,
    crd,
    custom,
    deployment,
    issuer,
    obj,
    policy_of,
    rbac,
    run,
    waits_of,
    wave_of,
    workload,
)

OPTIONS = "argocd.argoproj.io/sync-options"
WIDGET = obj("Widget", "w")
CREATE_CRDS = {
    "apiGroups": ["apiextensions.k8s.io"],
    "resources": ["customresourcedefinitions"],
    "verbs": ["create"],
}
WATCH = {"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["watch"]}
EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
HERE = {"server": "https://kubernetes.default.svc"}
FINALIZER = "resources-finalizer.argocd.argoproj.io"


def provider(package, name="p"):
    return custom("pkg.crossplane.io/v1", "Provider", name, spec={"package": package})


def definition(version="v1", **spec):
    body = {"group": "zoo.example", "names": {"kind": "Mouse", "plural": "mice"}, **spec}
    return custom(f"apiextensions.crossplane.io/{version}", "CompositeResourceDefinition", "d", spec=body)


def subscription(name="s", wave=None, **spec):
    return custom(
        "operators.coreos.com/v1alpha1", "Subscription", name, wave=wave, spec={"name": name, **spec}
    )


def helm_release(chart, **spec):
    body = {"chart": {"spec": {"chart": chart}}, **spec}
    return custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", "child", spec=body)


def argo(kind, name, finalizers=(), namespace=None, **spec):
    data = custom("argoproj.io/v1alpha1", kind, name, namespace=namespace, spec=spec)
    data["metadata"]["finalizers"] = list(finalizers)
    return data


def makers(*objects, **policy):
    """Of the last object's kind; a guess ends in a question mark."""
    graph = run(*objects, target="kubectl", **policy).rendering.before.graph
    needs = graph.needs_of(graph.release.resources[-1])
    return {n.prerequisite.name + "?" * n.is_guess for n in needs if n.is_for_a_run_time_kind}


def waits(result, role):
    return [wait for job in result.added(role) for wait in waits_of(job)]


@pytest.mark.parametrize(
    ("package", "group", "found"),
    [
        ("packages.example:5000/provider-helm:v1", "helm.crossplane.io", {"p"}),
        ("provider-helm@sha256:0a", "helm.m.crossplane.io", {"p"}),
        ("x/provider-sql:v1", "mysql.sql.crossplane.io", {"p"}),
        ("x/provider-gcp-storage:v1", "storage.gcp.upbound.io", {"p"}),
        ("x/provider-gcp-storage:v1", "gcp.upbound.io", {"p"}),
        ("x/provider-gcp-storage:v1", "sql.gcp.upbound.io", {"p?"}),
        ("x/provider-family-gcp:v1", "sql.gcp.upbound.io", {"p?"}),
        ("x/provider-helm:v1", "example.com", set()),
        ("x/provider-helm:v1", "apiextensions.crossplane.io", set()),
    ],
)
def test_a_provider_is_sure_to_make_only_the_groups_of_its_name(package, group, found):
    assert makers(provider(package), custom(f"{group}/v1", "Thing", "t")) == found


def test_the_provider_that_fits_is_the_only_maker():
    config = custom("helm.crossplane.io/v1", "ProviderConfig", "c")
    assert makers(provider("provider-sql", "a"), provider("provider-helm", "b"), config) == {"b"}
    assert makers(provider("provider-helm"), crd("ProviderConfig", "helm.crossplane.io"), config) == set()


@pytest.mark.parametrize(
    ("group", "kind", "scope", "path"),
    [
        ("helm.crossplane.io", "Release", "Cluster", "releases"),
        ("helm.m.crossplane.io", "Release", "Namespaced", "namespaces/ns/releases"),
        ("helm.m.crossplane.io", "ClusterProviderConfig", "Cluster", "clusterproviderconfigs"),
    ],
)
def test_a_derived_plural_is_not_awaited_and_is_checked_before_it_is_relied_on(group, kind, scope, path):
    result = run(
        provider("provider-helm"), custom(f"{group}/v7", kind, "r"), target="helm", enable=["deferral"]
    )
    root = f"/apis/{group}/v7"
    assert waits(result, "gate") == [(f"served={kind}", root)]
    assert result.added("gate", "ClusterRole") == result.added("gate", "Role") == []
    check = f"free={kind}={path.rpartition('/')[2]}={scope}"
    assert (check, f"{root}/{path}/r") in waits(result, "check")


@pytest.mark.parametrize(
    ("maker", "kind", "path"),
    [
        (definition(), "Mouse", "mice"),
        (definition("v2"), "Mouse", "namespaces/ns/mice"),
        (definition("v2", scope="Cluster"), "Mouse", "mice"),
        (definition(claimNames={"kind": "Goose", "plural": "geese"}), "Goose", "namespaces/ns/geese"),
    ],
)
def test_a_definition_gives_its_kinds_their_plural_and_scope(maker, kind, path):
    result = run(maker, custom("zoo.example/v1", kind, "m"), target="helm", enable=["deferral"])
    name = f"{path.rpartition('/')[2]}.zoo.example"
    assert [subject.rpartition("/")[2] for _, subject in waits(result, "gate")] == [name]
    assert waits(result, "handover")[-1] == ("entrust", f"/apis/zoo.example/v1/{path}/m")


def test_a_field_of_an_object_is_never_a_pattern():
    assert makers(definition(group="example.com", names={"kind": "W*"}), WIDGET) == set()


def test_crossplane_is_awaited_itself_and_its_rbac_manager_makes_nothing():
    core, manager = (
        deployment(n, image="crossplane/crossplane:v2", run=[n, "start"]) for n in ("core", "rbac")
    )
    result = run(core, manager, provider("provider-helm"), target="helm", enable=["deferral"])
    assert waits(result, "gate") == [("condition=Available", "/apis/apps/v1/namespaces/ns/deployments/core")]
    assert makers(manager, provider("provider-helm")) == set()


def test_a_guess_is_ordered_under_argo_cd_and_only_reported_under_helm():
    result = run(subscription(), WIDGET, target="argocd")
    assert result.wave("Subscription/s") < result.wave("Widget/w")
    assert result.annotation("Widget/w", OPTIONS) == "SkipDryRunOnMissingResource=true"
    assert (result.added("gate"), result.left()) == ([], [])
    result = run(subscription(), WIDGET, target="helm")
    assert result.unchanged
    assert [(f.rule, f.severity) for f in result.rendering.findings] == [("crd-not-ready", "warning")]


@pytest.mark.parametrize(
    ("objects", "found"),
    [
        ([subscription("a"), subscription("b"), WIDGET], {"a?", "b?"}),
        ([subscription("a"), subscription("example-operator"), WIDGET], {"example-operator?"}),
        ([subscription("cert-manager"), issuer("i")], {"cert-manager?"}),
        ([subscription(), issuer("i")], set()),
        ([subscription(), crd(), WIDGET], set()),
        ([subscription(installPlanApproval="Manual"), WIDGET], set()),
        ([subscription("a"), subscription("b")], set()),
    ],
)
def test_a_subscription_claims_the_kinds_that_nothing_else_accounts_for(objects, found):
    assert makers(*objects) == found


def test_a_guess_yields_to_the_authors_waves():
    objects = subscription("a", wave=0), obj("Widget", "w", wave=1), subscription("b", wave=2)
    result = run(*objects, target="argocd")
    assert [wave_of(data) for data in result.objects] == [0, 1, 2]
    assert result.left() == []


@pytest.mark.parametrize(
    ("chart", "group", "brings"),
    [
        ("./charts/acme/", "db.acme.example", True),
        ("db-operator", "db.acme.example", True),
        ("acme-crds", "db.acme.example", True),
        ("db", "db.acme.example", False),
        ("acme-dashboard", "db.acme.example", False),
        ("other-operator", "operator.acme.example", False),
        ("kube-prometheus-stack", "monitoring.coreos.com", True),
        ("coreos", "monitoring.coreos.com", False),
    ],
)
def test_a_child_release_brings_the_kinds_of_its_chart(chart, group, brings):
    assert makers(helm_release(chart), custom(f"{group}/v1", "Thing", "t")) == (
        {"child?"} if brings else set()
    )


def test_a_chart_that_a_policy_names_brings_kinds_of_its_deployers_group():
    child = argo("Application", "a", source={"chart": "argo-rollouts"}, destination=HERE)
    assert makers(child, argo("Rollout", "r")) == {"a?"}
    assert makers(child, argo("AppProject", "p")) == set()


@pytest.mark.parametrize(("spec", "found"), [({}, {"mesh?"}), ({"profile": "empty"}, set())])
def test_an_istio_operator_brings_the_kinds_of_the_mesh(spec, found):
    mesh = custom("install.istio.io/v1alpha1", "IstioOperator", "mesh", spec=spec)
    assert makers(mesh, custom("networking.istio.io/v1", "Gateway", "g")) == found


@pytest.mark.parametrize(("project", "is_missed"), [("default", False), ("team", True)])
def test_only_the_default_project_is_not_missed(project, is_missed):
    found = run(argo("Application", "a", project=project), target="argocd").rendering.input_findings
    assert [finding.rule for finding in found] == ["outside-stream"] * is_missed


def test_a_release_in_another_cluster_brings_nothing_here():
    assert makers(helm_release("cert-manager", kubeConfig={"secretRef": {"name": "k"}}), issuer("i")) == set()
    remote = argo("Application", "a", source={"chart": "cert-manager"}, destination={"name": "edge"})
    assert makers(remote, issuer("i")) == set()


def test_an_application_is_healthy_at_once_so_its_kinds_get_a_gate():
    child = argo("Application", "a", sources=[{"ref": "values"}, {"chart": "cert-manager"}], destination=HERE)
    result = run(child, issuer("i"), target="argocd")
    assert waits(result, "gate") == [("served=Issuer", "/apis/cert-manager.io/v1")]
    assert result.left() == []


@pytest.mark.parametrize(
    ("others", "found"),
    [
        ([cluster_rbac("op", [CREATE_CRDS, WATCH])], {"op?"}),
        ([cluster_rbac("op", [EVERYTHING, WATCH])], {"op?"}),
        ([cluster_rbac("op", [WATCH])], set()),
        ([cluster_rbac("op", [CREATE_CRDS])], set()),
        ([cluster_rbac("op", [EVERYTHING])], set()),
        ([rbac("op", [CREATE_CRDS, WATCH])], set()),
        (
            [
                cluster_rbac("op", [CREATE_CRDS, WATCH, EVERYTHING | {"apiGroups": ["own.example"]}]),
                crd("Own", "own.example"),
            ],
            set(),
        ),
    ],
)
def test_a_workload_that_may_create_crds_likely_registers_what_it_watches(others, found):
    assert makers(*others, deployment("op", account="op"), WIDGET) == found


def test_the_agents_that_give_a_gate_its_network_go_no_later_than_the_gate():
    host = {"hostNetwork": True}
    operator = deployment("operator", image="cilium/operator-aws:v1", pod=host)
    volumes = [{"name": "cni", "hostPath": {"path": "/etc/cni/net.d"}}]
    agent = workload("DaemonSet", "agent", pod=host | {"volumes": volumes})
    result = run(operator, agent, custom("cilium.io/v2", "CiliumNetworkPolicy", "p"), target="argocd")
    (gate,) = result.added("gate")
    assert result.wave("DaemonSet/agent") <= wave_of(gate) < result.wave("CiliumNetworkPolicy/p")
    assert makers(operator, custom("cilium.io/v1alpha1", "TracingPolicy", "t")) == set()


@pytest.mark.parametrize("target", ["helm", "argocd"])
def test_the_installation_that_brings_the_network_follows_no_gate(target):
    operator = deployment("op", image="tigera/operator:v1", run=["operator", "-manage-crds=true"])
    result = run(operator, custom("operator.tigera.io/v1", "Installation", "default"), target=target)
    assert result.needs("Installation/default") == {"Deployment/op"}
    assert (result.added("gate"), result.annotation("Installation/default", HOOK)) == ([], None)


@pytest.mark.parametrize(
    ("own", "projects", "namespace", "is_ordered"),
    [
        ([FINALIZER], [], None, True),
        ([FINALIZER], [], "team", True),
        ([], [], None, False),
        ([FINALIZER], [FINALIZER], None, False),
    ],
)
def test_a_project_outlasts_the_applications_that_it_could_strand(own, projects, namespace, is_ordered):
    objects = argo("AppProject", "p", projects), argo("Application", "a", own, namespace, project="p")
    result = run(*objects, target="argocd")
    assert (result.wave("AppProject/p") < result.wave("Application/a")) == is_ordered
    assert result.left() == []
    assert run(*objects, target="helm").unchanged


@pytest.mark.parametrize(
    ("made", "mistake"),
    [
        ({"group": "a"}, "needs the keys group and kind"),
        ({"chart": "a", "kind": "B"}, "takes no other key"),
        ([{"chart": "a", "where": {"{spec.a}": "("}}], "no regular expression"),
    ],
)
def test_a_malformed_claim_is_refused(made, mistake):
    with pytest.raises(BadPolicy, match=mistake):
        policy_of(kinds=[{"group": "example.com", "kind": "Widget", "createsKind": made}])
