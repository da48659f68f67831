import pytest

from tests.charts import (
    WAVE,
    ca_issuer,
    certificate,
    cluster_rbac,
    constraint_template,
    crd,
    custom,
    deployment,
    issuer,
    istio_operator,
    job,
    obj,
    rbac,
    run,
    server,
    service,
    webhook,
    workload,
)  # fmt: skip

OPTIONS = "argocd.argoproj.io/sync-options"
MESH = obj("IstioOperator", "mesh")


def waves(result, *names):
    return [result.wave(name) for name in names]


def test_what_kind_order_and_retries_cover_gets_no_wave():
    objects = [
        obj("Namespace", "ns"),
        crd(),
        obj("Widget", "w"),
        obj("Secret", "s"),
        obj("PriorityClass", "p"),
    ]
    web = deployment(
        "web", account="sa", secrets=["s"], env={"DB": "db:5432"}, pod={"priorityClassName": "p"}
    )
    assert run(objects, rbac("sa"), server("db", 5432), web).unchanged


CHAIN = [issuer("root"), certificate("ca", "root"), ca_issuer("i", "ca"), certificate("tls", "i")]
AWAITS_ALL = job("smoke", hook="post-install")
DATABASE = custom("postgresql.cnpg.io/v1", "Cluster", "db")


SURE = {"kinds": [{"group": "cert-manager.io", "kind": "*", "webhook": False}]}
"""No webhook refuses the chain."""


def test_a_chain_that_heals_by_itself_gets_no_wave():
    users = deployment("web", secrets=["tls"]), deployment("app", secrets=["db-app"])
    assert run(CHAIN, DATABASE, *users, **SURE).unchanged


def test_what_would_be_degraded_while_it_is_awaited_follows_its_need():
    result = run(CHAIN, deployment("web", secrets=["tls"]), AWAITS_ALL, **SURE)
    assert waves(result, "Issuer/root", "Certificate/ca", "Issuer/i", "Certificate/tls") == [-1, -1, 0, 0]
    assert result.annotation("Deployment/web", WAVE) is None


def test_what_moves_is_awaited_and_then_needs_more():
    result = run(CHAIN, istio_operator(secrets=["tls"]), MESH, **SURE)
    names = "Issuer/root", "Certificate/ca", "Issuer/i", "Certificate/tls", "Deployment/operator"
    assert waves(result, *names) == [-2, -2, -1, -1, -1]


@pytest.mark.parametrize("others", [[], [obj("ConfigMap", "c", wave=3)], [AWAITS_ALL]])
def test_what_another_releases_webhook_may_refuse_goes_ahead_of_whatever_would_wait_for_it(others):
    result = run(issuer("i"), certificate("tls", "i"), deployment("web", secrets=["tls"]), others)
    assert waves(result, "Issuer/i", "Certificate/tls", "Deployment/web") == [-2, -1, 0]
    assert "wave-hides-refusal" in [item.rule for item in result.rendering.input_findings]
    assert result.left() == []


@pytest.mark.parametrize("user", [deployment("web"), workload("CronJob", "web", secrets=["tls"])])
def test_where_nothing_would_wait_for_a_refused_object_it_stays(user):
    assert run(issuer("i"), certificate("tls", "i"), user).unchanged


def test_a_kind_that_is_unhealthy_in_normal_life_is_not_pulled_into_an_awaited_wave():
    sibling = run(istio_operator(), MESH, DATABASE, deployment("app", secrets=["db-app"]))
    assert waves(sibling, "Deployment/operator", "Cluster/db", "Deployment/app") == [-1, 0, 0]
    assert run(istio_operator(secrets=["db-app"]), MESH, DATABASE).unchanged


def test_such_a_kind_does_precede_a_hook_that_could_never_start_without_it():
    result = run(
        DATABASE, job("j", hook="pre-install", secrets=["db-app"]), deployment("web"), target="argocd"
    )
    assert waves(result, "Cluster/db", "Job/j", "Deployment/web") == [-2, -1, 0]
    assert "normal life" in result.left("wave-hangs")[0]


def test_a_kind_of_unknown_health_keeps_a_wave_of_its_own():
    made = {"group": "example.com", "kind": "Widget", "creates": [{"kind": "Secret", "name": "s"}]}
    assert run(obj("Widget", "w"), deployment("web", secrets=["s"]), kinds=[made]).wave("Widget/w") == -1


@pytest.mark.parametrize(
    "names_it", [{"env": {"CONFIG_NAME": "operator"}}, {"run": ["op", "--widget=ns/operator"]}]
)
def test_a_resource_that_a_workload_names_goes_no_later(names_it):
    result = run(istio_operator(**names_it), MESH, obj("Widget", "operator"), obj("Widget", "other"))
    assert waves(result, "Deployment/operator", "Widget/operator", "Widget/other") == [-1, -1, 0]


def test_an_operator_does_not_move_ahead_of_the_resource_that_it_reads():
    result = run(istio_operator(env={"SETTINGS": "mesh"}), MESH)
    assert result.unchanged
    assert "IstioOperator/mesh" in result.declined()
    namesakes = istio_operator(env={"LEADER": "operator"}), obj("IstioOperator", "operator")
    assert run(*namesakes).wave("Deployment/operator") == -1


@pytest.mark.parametrize(
    "sign",
    [{"priorityClassName": "system-node-critical"}, {"volumes": [{"hostPath": {"path": "/opt/cni/bin"}}]}],
)
@pytest.mark.parametrize(
    "mover",
    [[*CHAIN, AWAITS_ALL], [*rbac("sa"), job("j", hook="pre-install", account="sa"), deployment("web")]],
)
def test_the_network_agent_goes_no_later_than_anything_awaited(sign, mover):
    agent = workload("DaemonSet", "agent", pod={"hostNetwork": True, **sign}, source="net/templates/a.yaml")
    assert run(agent, mover, **SURE).wave("DaemonSet/agent") == -1


def test_a_workload_that_moves_takes_its_chart_and_every_crd_along():
    own, other = "a/templates/x.yaml", "a/charts/b/templates/x.yaml"
    result = run(
        istio_operator(source=own, claim="used"),
        [obj(kind, "own", source=own) for kind in ("ConfigMap", "ResourceQuota", "Service", "Ingress")],
        [
            deployment("sibling", source=own),
            job("setup", source=own),
            service("lb", spec={"type": "LoadBalancer"}, source=own),
        ],
        [obj("PersistentVolumeClaim", name, source=own) for name in ("used", "unused")],
        obj(
            "HorizontalPodAutoscaler",
            "h",
            source=own,
            spec={"scaleTargetRef": {"kind": "Deployment", "name": "operator"}},
        ),
        [crd(source=other), obj("Namespace", "extra", source=other), deployment("stranger", source=other)],
        MESH,
    )
    moved = {f"{data['kind']}/{data['metadata']['name']}" for data in result.objects if WAVE in str(data)}
    assert moved == {
        "Deployment/operator", "ConfigMap/own", "ResourceQuota/own", "Service/own",
        "Deployment/sibling", "Job/setup",
        "PersistentVolumeClaim/used", "CustomResourceDefinition/widgets.example.com", "Namespace/extra",
    }  # fmt: skip
    assert set(waves(result, *moved)) == {-1}


@pytest.mark.parametrize(
    "options",
    [{"needs": "IstioOperator/mesh"}, {"secrets": ["made-by-who-knows"]}, {"spec": {"paused": True}}],
)
def test_a_sibling_that_could_hold_up_the_wave_stays_behind(options):
    result = run(
        istio_operator(), MESH, deployment("app", **options), target="argocd", settings={"waits": False}
    )
    assert result.wave("Deployment/operator") < 0
    assert result.wave("Deployment/app") == 0


def test_a_service_that_a_moved_workload_names_comes_along_from_another_chart():
    operator = istio_operator(source="a/templates/x.yaml", env={"CACHE": "cache:6379"})
    result = run(operator, MESH, server("cache", 6379, source="a/charts/cache/templates/x.yaml"))
    assert waves(result, "Deployment/operator", "Deployment/cache", "Service/cache") == [-1, -1, -1]


def test_authored_order_is_kept():
    result = run(obj("ConfigMap", "first", wave=-1), istio_operator(), MESH, deployment("last", wave=3))
    assert waves(
        result, "ConfigMap/first", "Deployment/operator", "IstioOperator/mesh", "Deployment/last"
    ) == [-2, -1, 0, 3]


def test_authored_order_that_contradicts_a_need_is_reported_and_not_changed():
    result = run(obj("Secret", "s", wave=2), deployment("web", secrets=["s"]))
    assert result.unchanged
    assert result.left("wave-order")
    assert "keeps the chart's order" in result.declined()


def test_a_passive_object_without_a_wave_follows_an_authored_one():
    assert run(obj("Secret", "s"), deployment("web", secrets=["s"], wave=-3)).wave("Secret/s") == -3


def test_a_stray_weight_counts_as_an_authored_wave():
    result = run(istio_operator(weight=5), obj("IstioOperator", "mesh", weight=5))
    assert waves(result, "Deployment/operator", "IstioOperator/mesh") == [4, 5]


def test_a_cycle_is_left_out_and_printed_while_the_rest_is_fixed():
    circle = [deployment("a", needs="Deployment/b"), deployment("b", needs="Deployment/a")]
    result = run(circle, CHAIN, AWAITS_ALL, **SURE)
    assert waves(result, "Deployment/a", "Deployment/b", "Issuer/root") == [0, 0, -1]
    assert result.waits("Deployment/a") == result.waits("Deployment/b") == []
    assert result.left("cycle") == [
        "cycle: Deployment/a waits for itself: Deployment/a -> Deployment/b -> Deployment/a"
    ]


def test_an_operator_does_not_move_without_a_skipped_prerequisite():
    result = run(istio_operator(account="sa"), rbac("sa", skip="true"), MESH)
    assert result.unchanged
    assert "marked to be skipped" in result.declined()


def finalized_widget(*rights, **options):
    own = {"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["watch", "update"]}
    widget = obj("Widget", "w", **options)
    widget["metadata"]["finalizers"] = ["example.com/clean-up"]
    return [crd(), widget, *server("op", 443, account="sa"), *cluster_rbac("sa", [own, *rights])]


HARMLESS = {"kinds": [{"group": "example.com", "kind": "Widget", "harmlessFinalizer": True}]}
ASKED = {"rules": [{"match": {"kind": "Widget"}, "teardown": True}]}


@pytest.mark.parametrize(("policy", "wave"), [({}, 0), (HARMLESS, -1), (ASKED, -1)])
def test_an_operator_is_made_to_outlast_only_a_finalizer_that_is_harmless(policy, wave):
    result = run(finalized_widget(), target="argocd", **policy)
    assert waves(result, "Deployment/op", "ClusterRole/sa") == [wave, wave]
    assert bool(result.left("operator-removed-first")) == (wave == 0)


@pytest.mark.parametrize(("policy", "options"), [({}, "Delete=false"), (HARMLESS, None), (ASKED, None)])
def test_an_operator_that_moves_for_the_install_gets_no_other_finalizer_to_run(policy, options):
    result = run(finalized_widget(), webhook("a", "op"), target="argocd", **policy)
    assert (result.wave("Deployment/op"), result.annotation("Widget/w", OPTIONS)) == (-1, options)
    assert bool(result.left("left-behind")) == bool(options)


@pytest.mark.parametrize("definition", [[], [crd()]], ids=["no CRD", "CRD"])
@pytest.mark.parametrize(
    ("verbs", "described", "is_spared"),
    [
        (["*"], None, True),
        (["*"], {"finalizer": True, "operator": {"images": "another/image"}}, True),
        (["*"], {"finalizer": False}, False),
        (["*"], {"health": "none"}, False),
        (["get", "list", "watch"], None, False),
    ],
)
def test_nor_does_any_other_workload_that_may_update_the_resource(verbs, described, is_spared, definition):
    rights = cluster_rbac("sa", [{"apiGroups": ["example.com"], "resources": ["*"], "verbs": verbs}])
    kinds = [{"group": "example.com", "kind": "Widget", **described}] if described else []
    chart = definition, server("op", 443, account="sa"), rights, webhook("a", "op"), obj("Widget", "w")
    result = run(*chart, target="argocd", kinds=kinds)
    assert result.wave("Deployment/op") == -1
    assert (result.annotation("Widget/w", OPTIONS) == "Delete=false") == is_spared


def test_sparing_replaces_another_way_to_delete_and_takes_the_namespace_in():
    chart = finalized_widget(annotations={OPTIONS: "Delete=confirm,Prune=false"}), webhook("a", "op")
    result = run(*chart, obj("Namespace", "ns"), obj("Namespace", "other"), target="argocd")
    options = [result.annotation(name, OPTIONS) for name in ("Widget/w", "Namespace/ns", "Namespace/other")]
    assert options == ["Prune=false,Delete=false", "Delete=false", None]


def test_it_does_not_move_if_the_resource_cannot_be_spared():
    assert run(finalized_widget(skip="true"), webhook("a", "op"), target="argocd").unchanged


@pytest.mark.parametrize(("verbs", "wave"), [(["get"], 0), (["patch"], 0), (["delete"], -1)])
def test_an_operator_stays_with_a_webhook_configuration_that_it_may_read_and_that_cannot_move(verbs, wave):
    right = {"apiGroups": ["admissionregistration.k8s.io"], "resources": ["*"], "verbs": verbs}
    patch = job(
        "patch", hook="post-install", image="kube-webhook-certgen:1", run=["patch", "--webhook-name=z"]
    )
    result = run(finalized_widget(right), webhook("z", "op", resources=["gadgets"]), patch, **HARMLESS)
    assert waves(result, "Deployment/op", "ValidatingWebhookConfiguration/z") == [wave, 0]


@pytest.mark.parametrize(
    ("name", "entry", "wave"),
    [("z", {}, -1), ("a", {}, 0), ("z", {"failurePolicy": "Ignore"}, 0)],
)
def test_a_backend_goes_first_only_if_the_object_meets_the_webhook(name, entry, wave):
    result = run(server("hook"), webhook("m", "hook", entry=entry), obj("Widget", name))
    assert waves(result, "Deployment/hook", "ValidatingWebhookConfiguration/m") == [wave, wave]


def test_a_configuration_does_not_move_ahead_of_its_ca():
    patch = job(
        "patch", hook="post-install", image="kube-webhook-certgen:1", run=["patch", "--webhook-name=m"]
    )
    guard = webhook("m", "operator", "networking.k8s.io", ["ingresses"])
    result = run(istio_operator(), service("operator"), MESH, guard, patch, obj("Ingress", "i"))
    assert waves(result, "Deployment/operator", "ValidatingWebhookConfiguration/m") == [-1, 0]


def test_a_run_time_kind_skips_the_dry_run_and_keeps_other_options():
    result = run(constraint_template(), obj("Labels", "l", annotations={OPTIONS: "Prune=false"}))
    assert result.annotation("Labels/l", OPTIONS) == "Prune=false,SkipDryRunOnMissingResource=true"
    assert result.annotation("ConstraintTemplate/labels", OPTIONS) is None


@pytest.mark.parametrize("target", ["helm", "flux", "helm3", "kubectl"])
def test_targets_without_argo_cd_get_no_waves(target):
    assert run(CHAIN, istio_operator(), MESH, target=target, settings={"teardown": False}).unchanged


def test_a_bare_pod_follows_its_priority_class():
    result = run(obj("PriorityClass", "p"), workload("Pod", "p", pod={"priorityClassName": "p"}))
    assert result.wave("PriorityClass/p") == -1


def test_a_workload_that_cannot_become_healthy_is_not_put_in_an_awaited_wave():
    result = run(istio_operator(secrets=["s"]), obj("Secret", "s", hook="test"), MESH)
    assert result.unchanged
    assert "cannot become healthy" in result.declined()


def test_a_custom_resource_that_moves_takes_along_what_its_spec_names():
    vault = {
        "server": "https://vault:8200",
        "auth": {"tokenSecretRef": {"name": "token", "key": "other"}, "serviceAccountRef": {"name": "sa"}},
    }
    named = [obj("Secret", "token"), obj("Secret", "other", source="far/templates/a.yaml"), *rbac("sa")]
    servers = server("vault", 8200, source="vault/templates/a.yaml")
    result = run(
        obj("Issuer", "i", spec={"vault": vault}), deployment("web", needs="Issuer/i"), named, servers
    )
    moved = ["Issuer/i", "Secret/token", "ServiceAccount/sa", "Role/sa", "Service/vault", "Deployment/vault"]
    assert waves(result, *moved, "Secret/other") == [-1] * 6 + [0]


def test_an_issuer_follows_the_maker_of_its_credentials():
    sealed = obj("SealedSecret", "token") | {"apiVersion": "bitnami.com/v1alpha1"}
    result = run(
        sealed,
        AWAITS_ALL,
        obj(
            "Issuer",
            "i",
            spec={"acme": {"solvers": [{"dns01": {"x": {"apiTokenSecretRef": {"name": "token"}}}}]}},
        ),
    )
    assert waves(result, "SealedSecret/token", "Issuer/i") == [-1, 0]


@pytest.mark.parametrize(
    ("solver", "host", "others", "wave"),
    [
        ("http01", "shop.example.com", [obj("Ingress", "public")], 0),
        (None, "shop.example.com", [obj("Ingress", "public")], 0),
        ("dns01", "shop.example.com", [obj("Ingress", "public")], -1),
        (None, "shop.ns.svc", [obj("Ingress", "public")], -1),
        ("http01", "shop.example.com", [], -1),
    ],
)
def test_a_certificate_does_not_move_ahead_of_the_path_of_its_challenge(solver, host, others, wave):
    issuers = [obj("Issuer", "i", spec={"acme": {"solvers": [{solver: {"x": 1}}]}})] if solver else []
    public = certificate("tls", "i")
    public["spec"]["dnsNames"] = [host]
    assert (
        run(issuers, public, deployment("web", needs="Certificate/tls"), others).wave("Certificate/tls")
        == wave
    )


@pytest.mark.parametrize(
    ("others", "settings", "wave"),
    [
        ([], {}, 0),
        ([], {"mostAwaitedCrds": 2}, -1),
        ([AWAITS_ALL], {}, -1),
        ([*rbac("sa"), job("j", hook="pre-install", account="sa")], {}, -1),
    ],
)
def test_a_sync_that_passes_is_not_made_to_await_several_crds(others, settings, wave):
    result = run(crd(), crd("Gadget"), istio_operator(), MESH, others, target="argocd", settings=settings)
    assert result.wave("Deployment/operator") == wave
    assert (
        ("mostAwaitedCrds" in result.declined()) == bool(result.left("operator-removed-first")) == (wave == 0)
    )
