"""Real Argo CD, with the shipped plugin file and with retries off."""

import json
import shutil
from datetime import datetime, timedelta

import pytest

from postrender.pipeline import Options, render
from tests.corpus import namespace_of, read_corpus
from tests.lab.objects import dig, manifest, parse
from tests.lab.waiting import wait_for
from tests.programs import program
from tests.routes.support import EXAMPLES

pytestmark = pytest.mark.cluster

PLUGIN = {"name": "postrender"}
CHARTS = sorted(path.parent.name for path in EXAMPLES.glob("*/Chart.yaml"))
REORDERED_CORPUS = [
    "airflow.yaml",
    "cert-manager-with-stackit.yaml",
    "gatekeeper-with-policies.yaml",
    "istio-operator.yaml",
    "longhorn.yaml",
    "zitadel.yaml",
]
PATIENCE = 400  # seconds; a sync of many waves is slow on a busy machine


def synced(application):
    operation = application.sync(PATIENCE)
    assert operation["phase"] == "Succeeded", operation
    return operation


def warm_up(argocd, namespace):
    """On a controller's very first sync, a kind is unknown for the whole wave that creates its CRD."""
    content = {"a.json": json.dumps(manifest("v1", "ConfigMap", "warm-up"))}
    synced(argocd.application("warm-up", content, namespace))


def ordinary_uids(cluster, operation):
    applied = [resource for resource in operation["syncResult"]["resources"] if not resource.get("hookType")]
    keys = [(resource["kind"], resource["name"], resource["namespace"]) for resource in applied]
    return {key: cluster.api.get(*key)["metadata"]["uid"] for key in keys}


def by_argocd(writes, resource):
    return [write for write in writes if (write.user, write.resource) == ("argocd", resource)]


def moment(timestamp):
    return datetime.fromisoformat(timestamp.removesuffix("Z"))


def main_runs(cluster, pods):
    return [run for run in cluster.node.runs_of(pods) if not run.container.startswith("postrender")]


def rbac_came_a_wave_before_the_job(writes):
    def first_creation(resource):
        return next(write for write in by_argocd(writes, resource) if write.created)

    last = max(first_creation(resource).answered for resource in ("serviceaccounts", "roles", "rolebindings"))
    return moment(first_creation("jobs").received) - moment(last) > timedelta(seconds=1)


def the_operator_outlived_its_resource(writes):
    *_, released = (w for w in writes if w.resource == "istiooperators" and w.user.endswith("demo-operator"))
    parts = ("deployments", "serviceaccounts", "clusterrolebindings")
    deletions = [
        w for part in parts for w in by_argocd(writes, part) if w.deleted and w.name == "demo-operator"
    ]
    return len(deletions) >= len(parts) and all(released.received < w.received for w in deletions)


ORDERS = {
    "hook-rbac": rbac_came_a_wave_before_the_job,
    "operator-teardown": the_operator_outlived_its_resource,
}


@pytest.mark.parametrize("chart", CHARTS)
def test_an_example_syncs_at_once_resyncs_in_place_and_is_deleted(cluster, namespace, argocd, chart):
    if chart == "certificate-chain":  # it needs no wave, so its resources arrive with their CRDs
        warm_up(argocd, namespace)
    application = argocd.application("demo", EXAMPLES / chart, namespace, plugin=PLUGIN)
    uids = ordinary_uids(cluster, synced(application))
    application.wait_until_healthy()
    assert uids
    assert ordinary_uids(cluster, synced(application)) == uids

    application.delete(PATIENCE)
    assert [key for key in uids if key[0] != "CustomResourceDefinition" and cluster.api.get(*key)] == []
    assert [run for run in cluster.node.runs if run.exit_code] == []
    if chart in ORDERS:
        assert ORDERS[chart](cluster.audit.writes())


@pytest.mark.parametrize("chart", ["policy-engine", "operator-teardown"])
def test_the_default_targets_output_syncs_as_plain_manifests(cluster, namespace, argocd, chart):
    template = ("template", "demo", EXAMPLES / chart, f"--namespace={namespace}", "--include-crds")
    manifests = cluster.run(program("helm"), *template).check().stdout
    output = render(manifests.encode(), Options(namespace=namespace)).output
    application = argocd.application("demo", {"all.yaml": output}, namespace)
    synced(application)
    application.wait_until_healthy()


@pytest.mark.parametrize("name", REORDERED_CORPUS)
def test_a_public_chart_that_is_reordered_does_not_hang(cluster, argocd, name):
    def placement(stream):
        keys = ("argocd.argoproj.io/sync-wave", "argocd.argoproj.io/hook")
        return [[dig(obj, "metadata", "annotations", key) for key in keys] for obj in parse(stream)]

    cluster.node.runs_chart_commands = False
    namespace = cluster.namespace(namespace_of(name), "privileged")
    for other in {dig(obj, "metadata", "namespace") for obj in parse(read_corpus(name))} - {None, namespace}:
        cluster.namespace(other, "privileged")
    output = render(read_corpus(name), Options(target="argocd", namespace=namespace)).output
    assert placement(output) != placement(read_corpus(name))
    synced(argocd.application("demo", {"all.yaml": output}, namespace))


@pytest.mark.parametrize("argocd", ["helm3"], indirect=True)
def test_parameters_and_errors_pass_through_argo_cd(cluster, namespace, argocd):
    chart = {
        "apps/shop/Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}",
        "apps/shop/templates/a.yaml": (
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }}}\n"
            'data: {{ set .Values "kubernetes" .Capabilities.KubeVersion.Major | toJson }}'
        ),
        "shared/values.yaml": "file: read",
    }
    parameters = [
        {"name": "valueFiles", "array": ["/shared/values.yaml"]},
        {"name": "values", "string": "inline: read"},
        {"name": "set", "map": {"set": "a,b"}},
    ]
    source = {"path": "apps/shop", "plugin": PLUGIN | {"parameters": parameters}}
    application = argocd.application("demo", chart, namespace, **source)
    synced(application)
    expected = {"file": "read", "inline": "read", "set": "a,b", "kubernetes": "1"}
    assert cluster.api.get("ConfigMap", "demo", namespace)["data"] == expected

    argocd.commit("demo", {name: text for name, text in chart.items() if name.startswith("apps/")})
    assert "'/shared/values.yaml' does not exist" in application.sync()["message"]
    assert cluster.api.get("ConfigMap", "demo", namespace)


@pytest.mark.parametrize(
    ("source", "job_starts"), [({}, True), ({"plugin": PLUGIN}, False)], ids=["helm", "ours"]
)
def test_only_the_helm_source_starts_a_hook_job_whose_binding_is_not_there(
    cluster, namespace, argocd, source, job_starts
):
    """A quota that refuses the RoleBinding makes the Job's win of the race certain."""
    hard = {"count/rolebindings.rbac.authorization.k8s.io": "0"}
    cluster.api.create(manifest("v1", "ResourceQuota", "no-bindings", namespace, spec={"hard": hard}))
    wait_for(
        lambda: dig(cluster.api.get("ResourceQuota", "no-bindings", namespace), "status", "used"), "quota"
    )
    application = argocd.application("demo", EXAMPLES / "hook-rbac", namespace, **source)
    application.start_sync()
    wait_for(
        lambda: by_argocd(cluster.audit.creations(), "jobs") or application.operation().get("finishedAt"),
        "a Job or the end of the sync",
    )
    assert by_argocd(cluster.audit.writes(), "rolebindings")[0].status == 403
    assert bool(by_argocd(cluster.audit.creations(), "jobs")) == job_starts


def test_the_helm_source_cannot_apply_constraints(namespace, argocd):
    operation = argocd.application("demo", EXAMPLES / "policy-engine", namespace).sync()
    assert operation["phase"] == "Failed"
    assert "could not find constraints.gatekeeper.sh" in str(operation)


def test_the_helm_source_sends_issuers_to_a_webhook_that_is_not_up(cluster, namespace, argocd):
    """Argo CD orders these kinds by name, so the configuration gets one that sorts ahead of the Issuers."""
    chart = shutil.copytree(EXAMPLES / "certificate-chain", cluster.folder / "chart")
    template, old = chart / "templates/webhook.yaml", "Configuration\nmetadata:\n  name: "
    template.write_text(template.read_text().replace(old, f"{old}a-"))
    warm_up(argocd, namespace)
    cluster.node.hold("demo-webhook-*")
    application = argocd.application("demo", chart, namespace)
    application.start_sync()
    wait_for(lambda: "failed calling webhook" in str(application.operation()), "a refusal", PATIENCE)
    assert cluster.api.list("Issuer", namespace) == []


def test_the_helm_source_deletes_an_operator_before_its_resource_is_gone(cluster, namespace, argocd):
    warm_up(argocd, namespace)
    application = argocd.application("demo", EXAMPLES / "operator-teardown", namespace)
    synced(application)
    application.wait_until_healthy()
    cluster.node.operator_seconds = float("inf")
    application.start_deletion()
    wait_for(lambda: by_argocd(cluster.audit.deletions(), "istiooperators"), "the resource's deletion")
    wait_for(lambda: not cluster.api.list("Pod", namespace), "the operator to go")
    assert cluster.api.get("IstioOperator", "demo-control-plane", namespace)["metadata"]["finalizers"]


def test_the_helm_source_hangs_on_a_hook_whose_service_account_comes_later(cluster, namespace, argocd):
    application = argocd.application("demo", EXAMPLES / "hook-secrets", namespace)
    application.start_sync()

    def refusals():
        return [
            event["message"] for event in cluster.api.list("Event", namespace) if event["type"] == "Warning"
        ]

    assert 'serviceaccount "demo-agent" not found' in wait_for(refusals, "a refused pod")[0]
    assert application.operation()["phase"] == "Running"


@pytest.mark.parametrize("source", [{}, {"plugin": PLUGIN}], ids=["helm", "ours"])
def test_only_the_helm_source_starts_a_site_before_the_job_it_needs(cluster, namespace, argocd, source):
    cluster.node.hold("demo-assets-*", until=lambda: not source and main_runs(cluster, "demo-web-*"))
    application = argocd.application("demo", EXAMPLES / "migration", namespace, **source)
    application.start_sync()
    if source:
        wait_for(lambda: any(pod.ready for pod in cluster.node.pods("demo-database-*")), "the database")
        cluster.node.release("demo-assets-*")
    assert application.wait_for_operation(PATIENCE)["phase"] == "Succeeded"
    application.wait_until_healthy()
    (assets,), (web,) = main_runs(cluster, "demo-assets-*"), main_runs(cluster, "demo-web-*")
    assert (assets.ended <= web.started) == bool(source)


def test_the_probe_needs_no_help_since_argo_cd_waits_before_post_sync_hooks(cluster, namespace, argocd):
    synced(argocd.application("demo", EXAMPLES / "webhook-probe", namespace))
    assert [run.exit_code for run in cluster.node.runs_of(container="probe")] == [0]
