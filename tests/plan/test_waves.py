import pytest

from tests.charts import (
    ARGO_HOOK,
    WAVE,
    certificate,
    constraint_template,
    crd,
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


def test_a_chain_is_pulled_below_zero_in_as_few_waves_as_it_takes():
    result = run(
        issuer("i"), certificate("tls", "i"), deployment("web", secrets=["tls"]), obj("ConfigMap", "c")
    )
    assert waves(result, "Issuer/i", "Certificate/tls") == [-2, -1]
    assert result.annotation("Deployment/web", WAVE) is None
    assert result.annotation("ConfigMap/c", WAVE) is None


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
    assert "authored order" in result.declined()


def test_a_passive_object_without_a_wave_follows_an_authored_one():
    assert run(obj("Secret", "s"), deployment("web", secrets=["s"], wave=-3)).wave("Secret/s") == -3


def test_a_stray_weight_counts_as_an_authored_wave():
    result = run(istio_operator(weight=5), obj("IstioOperator", "mesh", weight=5))
    assert waves(result, "Deployment/operator", "IstioOperator/mesh") == [4, 5]


def test_a_cycle_is_left_out_and_printed_while_the_rest_is_fixed():
    circle = [deployment("a", needs="Deployment/b"), deployment("b", needs="Deployment/a")]
    result = run(circle, issuer("i"), certificate("tls", "i"))
    assert waves(result, "Deployment/a", "Deployment/b", "Issuer/i") == [0, 0, -1]
    assert result.waits("Deployment/a") == result.waits("Deployment/b") == []
    assert result.left("cycle") == [
        "cycle: Deployment/a waits for itself: Deployment/a -> Deployment/b -> Deployment/a"
    ]


def test_an_operator_does_not_move_without_a_skipped_prerequisite():
    result = run(istio_operator(account="sa"), rbac("sa", skip="true"), MESH)
    assert result.unchanged
    assert "marked to be skipped" in result.declined()


@pytest.mark.parametrize(("verbs", "wave"), [(["watch", "update"], -1), (["watch"], 0)])
def test_an_undescribed_operator_goes_first_if_it_may_add_finalizers(verbs, wave):
    rules = [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": verbs}]
    result = run(crd(), obj("Widget", "w"), deployment("op", account="sa"), rbac("sa", rules))
    assert waves(result, "Deployment/op", "Role/sa") == [wave, wave]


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
    assert run(issuer("i"), certificate("tls", "i"), target=target).unchanged


def test_a_presync_job_moves_between_its_database_and_the_other_workloads_with_its_successors():
    result = run(
        server("db", 5432),
        deployment("web"),
        job("before", hook="pre-install", weight=1),
        job("migrate", hook="pre-install", weight=2, env={"DB": "db:5432"}),
        job("seed", hook="pre-install", weight=3),
        target="argocd",
    )
    assert [result.annotation(f"Job/{name}", ARGO_HOOK) for name in ("before", "migrate", "seed")] == [
        None,
        "Sync",
        "Sync",
    ]
    assert waves(result, "Deployment/db", "Job/migrate", "Job/seed", "Deployment/web") == [-3, -2, -1, 0]
    assert result.left() == []


def test_a_converted_job_does_not_make_argo_cd_wait_for_the_last_wave():
    result = run(rbac("sa"), job("j", hook="pre-install", account="sa"), obj("Ingress", "public"))
    assert waves(result, "Role/sa", "Job/j", "Ingress/public") == [-2, -1, 0]


def test_a_converted_job_shares_a_wave_with_its_claim():
    claim = obj("PersistentVolumeClaim", "data")
    result = run(
        claim, job("j", hook="pre-install", claim="data"), deployment("web", claim="data"), target="argocd"
    )
    assert waves(result, "PersistentVolumeClaim/data", "Job/j", "Deployment/web") == [-1, -1, 0]


@pytest.mark.parametrize("event", ["pre-delete", "post-delete", "test", "pre-rollback"])
def test_hooks_of_other_moments_are_never_converted(event):
    result = run(rbac("sa"), job("j", account="sa", hook=event), deployment("web"))
    assert result.annotation("Job/j", ARGO_HOOK) is None


def test_a_hook_of_two_phases_is_not_converted():
    result = run(
        server("db", 5432), job("j", hook="pre-install,post-install", env={"DB": "db:5432"}), target="argocd"
    )
    assert result.annotation("Job/j", ARGO_HOOK) is None
    assert "several phases" in result.declined()


def test_a_post_install_job_that_a_workload_awaits_joins_the_sync_and_is_an_error_under_flux():
    waiter = deployment(
        "web", pod={"initContainers": [{"name": "w", "image": "kubectl", "args": ["wait", "job/j"]}]}
    )
    objects = [rbac("sa", hook="post-install"), job("j", account="sa", hook="post-install"), waiter]
    result = run(*objects, target="argocd")
    assert result.annotation("Job/j", ARGO_HOOK) == result.annotation("Role/sa", ARGO_HOOK) == "Sync"
    assert waves(result, "Role/sa", "Job/j", "Deployment/web") == [-1, 0, 0]
    assert run(*objects, target="flux").left("waits-for-post-install")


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
    result = run(obj("Issuer", "i", spec={"vault": vault}), certificate("tls", "i"), named, servers)
    moved = ["Issuer/i", "Secret/token", "ServiceAccount/sa", "Role/sa", "Service/vault", "Deployment/vault"]
    assert waves(result, *moved, "Secret/other") == [-1] * 6 + [0]


def test_an_issuer_follows_the_maker_of_its_credentials():
    sealed = obj("SealedSecret", "token") | {"apiVersion": "bitnami.com/v1alpha1"}
    result = run(
        sealed,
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
    assert run(issuers, public, deployment("web", secrets=["tls"]), others).wave("Certificate/tls") == wave
