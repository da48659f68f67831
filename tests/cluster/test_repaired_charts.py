"""One release for each deployer, with several faults of which each alone would fail it."""

import base64
from functools import partial

import pytest

from tests import charts
from tests.charts import WAVE, WEIGHT, custom, obj, rbac, service, stream
from tests.lab.api import ignoring
from tests.lab.objects import holds, name_of, open_crd, secret
from tests.lab.operators.operator import option
from tests.lab.tls import Authority
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

CURL = "curlimages/curl:8.12.1"
FINALIZER = "example.com/tidy"
RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 1000,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def workload(kind, name, **options):
    data = charts.workload(kind, name, **options)
    pod = charts.pod_of(data)
    pod["containers"][0] |= {"name": name, "securityContext": RESTRICTED}
    if kind == "Job":
        pod["restartPolicy"] = "Never"
    else:
        data["spec"]["selector"] = {"matchLabels": {"app": name}}
    return data


def admitting(name, namespace, **options):
    entry = {"admissionReviewVersions": ["v1"], "sideEffects": "None", **options.pop("entry", {})}
    configuration = charts.webhook(name, name, entry=entry, **options)
    configuration["webhooks"][0]["clientConfig"]["service"]["namespace"] = namespace
    return configuration


def exits_of(cluster, container):
    return [run.exit_code for run in cluster.node.runs_of(container=container)]


def define(cluster, group, kind):
    crd = cluster.api.create(open_crd(group, kind, ["v1"], "Namespaced"))
    wait_for(lambda: holds(cluster.api.get(crd["kind"], name_of(crd)), "Established"), f"the kind {kind}")
    cluster.api.forget_kinds()


def write_secrets(api):
    for source in api.list("ExternalSecret"):
        name, namespace = name_of(source), source["metadata"]["namespace"]
        if not api.get("Secret", name, namespace):
            owner = {key: source[key] for key in ("apiVersion", "kind")}
            owner |= {"name": name, "uid": source["metadata"]["uid"]}
            made = secret(name, namespace, {"key": b"value"}, metadata={"ownerReferences": [owner]})
            yield name, partial(api.create, made)


def finalize_widgets(api):
    for widget in api.list("Widget"):
        if "deletionTimestamp" in widget["metadata"]:
            yield name_of(widget), partial(api.patch, widget, {"metadata": {"finalizers": None}})


def test_helm_installs_with_copied_classes_and_secret_makers_and_lets_a_finalizer_run(
    cluster, namespace, release
):
    define(cluster, "external-secrets.io", "ExternalSecret")
    define(cluster, "example.com", "Widget")
    cluster.node.operate(write_secrets)
    cluster.node.programs["operator:*"] = lambda pod, _: cluster.node.operate(finalize_widgets, pod)
    widget = obj("Widget", "w")
    widget["metadata"]["finalizers"] = [FINALIZER]
    rights = {"apiGroups": ["example.com"], "resources": ["widgets", "widgets/status"], "verbs": ["*"]}
    classes = {"priorityClassName": "usual", "runtimeClassName": "boxed"}
    chart = [
        obj("PriorityClass", "usual", value=10, globalDefault=True),
        obj("RuntimeClass", "boxed", handler="runc"),
        custom("external-secrets.io/v1", "ExternalSecret", "login", spec={"secretStoreRef": {"name": "far"}}),
        workload("Job", "prepare", hook="pre-install,pre-upgrade", secrets=["login"], pod=classes),
        workload("Deployment", "operator", image="operator:1", account="operator"),
        *rbac("operator", [rights]),
        widget,
    ]
    demo = release(chart).through_postrender(
        enable=["teardown"], rules=[{"match": {"kind": "Widget"}, "teardown": True}]
    )

    demo.install(timeout=30).check()
    demo.upgrade(timeout=30).check()

    assert exits_of(cluster, "prepare") == [0, 0]
    assert not cluster.api.list("PriorityClass", labels="postrender/role")
    wait_for(lambda: "hook" not in " ".join(map(name_of, cluster.api.list("Secret", namespace))), "the copy")
    demo.uninstall().check()
    assert not cluster.api.get("Widget", "w", namespace)


def test_argo_cd_syncs_waves_that_the_author_left_incomplete(cluster, namespace, argocd):
    authority = Authority("unknown to the API server")

    def patch_the_ca(_, argv):
        configuration = cluster.api.get("ValidatingWebhookConfiguration", option(argv, "webhook-name"))
        bundle = base64.b64encode(authority.certificate).decode()
        configuration["webhooks"][0]["clientConfig"]["caBundle"] = bundle
        with ignoring(409):
            cluster.api.update(configuration)

    cluster.node.programs["*/kube-webhook-certgen:*"] = patch_the_ca
    cluster.node.programs["hook:*"] = lambda pod, _: setattr(pod, "authority", authority)
    guard = admitting("hook", namespace, group="networking.k8s.io", resources=["ingresses"])
    migration = {"image": CURL, "run": 'echo | nc -w 5 "${DB%:*}" 5432', "env": {"DB": "db:5432"}}
    certgen = {"image": "registry.example/kube-webhook-certgen:1", "run": ["patch", "--webhook-name=hook"]}
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    route = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    objects = [
        [workload("Deployment", "db"), service("db", 5432)],
        workload("Job", "migrate", argo="Sync", annotations={WAVE: -1}, **migration),
        workload("Job", "seed", spec={"ttlSecondsAfterFinished": 0}, annotations={WEIGHT: 1}),
        [workload("Deployment", "hook", image="hook:1"), service("hook", 443), guard],
        workload("Job", "patch", hook="post-install", **certgen),
        obj("Ingress", "web", wave=2, spec=route),
        obj("PersistentVolumeClaim", "data", spec=size),
        workload("Deployment", "web", claim="data", wave=2),
    ]
    output = charts.render(stream(*objects), charts.Options("argocd", namespace)).output
    application = argocd.application("demo", {"all.yaml": output}, namespace)

    operation = application.sync(60)

    assert operation["phase"] == "Succeeded", operation["message"]
    assert exits_of(cluster, "migrate") == exits_of(cluster, "patch") == exits_of(cluster, "seed") == [0]
    application.wait_until_healthy(20)


@pytest.mark.parametrize("options", [[], ["ServerSideApply=true"]], ids=["client-side", "server-side"])
def test_argo_cd_runs_a_job_with_a_ttl_once_and_again_when_it_changes(cluster, namespace, argocd, options):
    def files(site, seed):
        objects = (
            workload("Deployment", "web", image=site),
            workload("Job", "seed", image=seed, spec={"ttlSecondsAfterFinished": 0}),
        )
        return {"all.yaml": charts.render(stream(*objects), charts.Options("argocd", namespace)).output}

    application = argocd.application("demo", files("web:1", "seed:1"), namespace, options)
    for site, seed, runs in (("web:1", "seed:1", 1), ("web:2", "seed:1", 1), ("web:2", "seed:2", 2)):
        if site != "web:1":
            argocd.commit("demo", files(site, seed))
        operation = application.sync(60)
        assert operation["phase"] == "Succeeded", operation["message"]
        wait_for(lambda: holds(cluster.api.get("Job", "seed", namespace), "Complete"), "the Job")
        assert exits_of(cluster, "seed") == [0] * runs


def test_argo_cd_does_not_run_a_finalizer_that_a_moved_operator_would(cluster, namespace, argocd):
    define(cluster, "example.com", "Widget")
    cluster.node.programs["operator:*"] = lambda pod, _: cluster.node.operate(finalize_widgets, pod)
    guard = admitting("operator", namespace)
    bundle = base64.b64encode(cluster.node.authority.certificate).decode()
    guard["webhooks"][0]["clientConfig"]["caBundle"] = bundle
    widget = obj("Widget", "w")
    widget["metadata"]["finalizers"] = [FINALIZER]
    rights = {"apiGroups": ["example.com"], "resources": ["widgets", "widgets/status"], "verbs": ["*"]}
    operator = workload("Deployment", "operator", image="operator:1", account="operator")
    objects = operator, service("operator", 443), rbac("operator", [rights]), guard, widget
    output = charts.render(stream(*objects), charts.Options("argocd", namespace)).output
    application = argocd.application("demo", {"all.yaml": output}, namespace)
    assert application.sync(60)["phase"] == "Succeeded"

    application.delete(60)

    assert "deletionTimestamp" not in cluster.api.get("Widget", "w", namespace)["metadata"]


@pytest.mark.parametrize("is_repaired", [False, True])
def test_the_authors_hook_waits_for_the_webhook_that_admits_it(cluster, namespace, release, is_repaired):
    define(cluster, "example.com", "Widget")
    guard = admitting("guard", namespace)
    bundle = base64.b64encode(cluster.node.authority.certificate).decode()
    guard["webhooks"][0]["clientConfig"]["caBundle"] = bundle
    hook = obj("Widget", "w", hook="post-install", weight=2)
    demo = release([workload("Deployment", "guard"), service("guard", 443), guard, hook])
    cluster.node.slow("guard-*")

    result = (demo.through_postrender() if is_repaired else demo).install()

    assert (result.ok, "failed calling webhook" in result.stderr) == (is_repaired, not is_repaired)


def test_argo_cd_awaits_an_injector_and_the_maker_of_a_kind(cluster, namespace, argocd):
    asks = {"example.com/inject": "yes"}
    entry = {"failurePolicy": "Ignore", "objectSelector": {"matchLabels": asks}}
    injector = admitting("injector", namespace, group="", resources=["pods"], entry=entry)
    rights = [
        {
            "apiGroups": ["apiextensions.k8s.io"],
            "resources": ["customresourcedefinitions"],
            "verbs": ["create"],
        },
        {"apiGroups": ["late.example"], "resources": ["gadgets"], "verbs": ["watch"]},
    ]
    account, role, binding = charts.cluster_rbac("registrar", rights)
    binding["subjects"][0]["namespace"] = namespace
    objects = [
        [workload("Deployment", "injector"), service("injector", 443)],
        injector | {"kind": "MutatingWebhookConfiguration"},
        workload("Deployment", "shop", pod_labels=asks),
        [
            account,
            role,
            binding,
            workload("Deployment", "registrar", image="registrar:1", account="registrar"),
        ],
        custom("late.example/v1", "Gadget", "g"),
    ]
    cluster.node.programs["registrar:*"] = lambda *_: define(cluster, "late.example", "Gadget")
    is_shop_early = []
    cluster.node.before_start = lambda pod, *_: is_shop_early.append(
        pod.name.startswith("shop") and not any(other.ready for other in cluster.node.pods("injector-*"))
    )
    output = charts.render(stream(*objects), charts.Options("argocd", namespace)).output

    operation = argocd.application("demo", {"all.yaml": output}, namespace).sync(60)

    assert operation["phase"] == "Succeeded", operation["message"]
    assert cluster.api.get("Gadget", "g", namespace, "late.example/v1")
    wait_for(lambda: len(is_shop_early) == 3, "the three pods")
    assert not any(is_shop_early)
