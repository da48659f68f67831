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
    demo = release(chart).through_postrender()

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
    entry = {"admissionReviewVersions": ["v1"], "sideEffects": "None"}
    guard = charts.webhook("guard", "hook", "networking.k8s.io", ["ingresses"], entry)
    guard["webhooks"][0]["clientConfig"]["service"]["namespace"] = namespace
    migration = {"image": CURL, "run": 'echo | nc -w 5 "${DB%:*}" 5432', "env": {"DB": "db:5432"}}
    certgen = {"image": "registry.example/kube-webhook-certgen:1", "run": ["patch", "--webhook-name=guard"]}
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
    wait_for(lambda: not cluster.api.get("Job", "seed", namespace), "the Job to expire")
    application.refresh()
    wait_for(lambda: "seed" not in str(application.status()["resources"]), "Argo CD not to miss the Job", 20)
    application.wait_until_healthy(20)
