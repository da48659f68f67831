"""The five incidents that postrender was built for, on real charts: each fails plain, and not with us."""

import base64
from dataclasses import replace

import pytest

from postrender.pipeline import Options, render
from tests.corpus import charts_folder
from tests.lab.api import ApiError
from tests.lab.helm import chart_of
from tests.lab.objects import dig, holds, manifest, parse, stream_of
from tests.lab.surroundings import Surroundings
from tests.lab.waiting import wait_for
from tests.trial.renders import charts_in, deliverable, objects_of, split

pytestmark = [pytest.mark.cluster, pytest.mark.parametrize("is_plain", [True, False], ids=["plain", "ours"])]


def surrounded(cluster, name):
    """The public chart and its documents, once the cluster holds what they expect of it."""
    (chart,) = [chart for chart in charts_in(charts_folder("corpus")) if chart.path.stem == name]
    documents = chart.documents()
    Surroundings(objects_of(documents), chart.namespace).provide(cluster)
    return chart, documents


def helm_release(cluster, release, name):
    chart, documents = surrounded(cluster, name)
    authority = cluster.node.authority.certificate
    crds, rest = (
        parse(deliverable([item for item in documents if item.in_crds_folder == wanted], authority))
        for wanted in (True, False)
    )
    return replace(release(chart_of(cluster.folder / name, rest, crds), "rel"), namespace=chart.namespace)


def application(cluster, argocd, name, is_plain, more=()):
    """`more` comes from another source of the Application, which postrender does not see."""
    chart, documents = surrounded(cluster, name)
    text = "".join(document.text for document in documents)
    if not is_plain:
        text = render(text.encode(), Options("argocd", chart.namespace)).output.decode()
    documents = [
        item for item in split(text) if all(o["kind"] != "CustomResourceDefinition" for o in item.objects)
    ]
    files = {"all.yaml": deliverable(documents, cluster.node.authority.certificate) + stream_of(more)}
    return argocd.application("rel", files, chart.namespace), chart.namespace


def refuse(cluster, probe):
    """Has a webhook that is down take the creation of the probe's kind, until it is deleted."""
    rule = {
        "apiGroups": [probe["apiVersion"].partition("/")[0]],
        "apiVersions": ["*"],
        "operations": ["CREATE"],
        "resources": ["certificates", "issuers", "rolebindings"],
    }
    bundle = base64.b64encode(cluster.node.authority.certificate).decode()
    client = {"url": "https://127.0.0.1:1/", "caBundle": bundle}
    hook = {"name": "down.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None"}
    hooks = [hook | {"clientConfig": client, "rules": [rule]}]
    kind = "ValidatingWebhookConfiguration"
    down = cluster.api.create(manifest("admissionregistration.k8s.io/v1", kind, "down", webhooks=hooks))

    def is_refused():
        try:
            cluster.api.create(probe, "default", dry_run=True)
        except ApiError as error:
            return "failed calling webhook" in str(error)
        return False

    def let_through():
        cluster.api.delete(down)
        wait_for(lambda: not is_refused(), "the webhook to go")

    wait_for(is_refused, "the webhook to be in force")
    return let_through


def test_envoy_gateways_certificate_job_does_not_start_before_its_rights(cluster, argocd, is_plain):
    """The lab's server never lags, so here the RoleBinding is late because a webhook turns it away once."""
    gateway, _ = application(cluster, argocd, "envoy-gateway", is_plain)
    cluster.node.programs["*envoyproxy/gateway:*"] = lambda pod, argv: (
        "certgen" in argv and pod.api.get("Secret", "envoy", pod.namespace)
    )
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "any"}
    let_through = refuse(
        cluster, manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "probe", roleRef=role)
    )

    def attempts():
        return [run for run in cluster.node.runs_of(container="*certgen") if run.ended]

    gateway.start_sync()
    wait_for(lambda: attempts() or gateway.finished_operation(), "the Job, or the end of the sync")
    let_through()

    if is_plain:
        assert "forbidden" in attempts()[0].log
    else:
        assert gateway.sync()["phase"] == "Succeeded"
        assert [run.exit_code for run in attempts()] == [0]


def test_gatekeepers_probe_waits_for_the_webhook(cluster, release, is_plain):
    gatekeeper = helm_release(cluster, release, "gatekeeper-probe-job")
    cluster.node.slow("gatekeeper-controller-manager-*")

    def attempts():
        return [run.exit_code for run in cluster.node.runs_of(container="webhook-probe-post") if run.ended]

    if is_plain:
        assert not gatekeeper.install(timeout=7).ok  # the Job's second attempt comes after 10 s
        assert wait_for(attempts, "the probe")[0] != 0
    else:
        gatekeeper.through_postrender().install().check()
        assert attempts() == [0]


def test_gatekeeper_installs_with_its_templates_and_constraints(cluster, release, is_plain):
    gatekeeper = helm_release(cluster, release, "gatekeeper-with-policies")

    result = (gatekeeper if is_plain else gatekeeper.through_postrender(enable=["deferral"])).install()

    assert (result.ok, "no matches for kind" in result.stderr) == (not is_plain, is_plain), result.stderr
    assert bool(cluster.api.get("K8sRequiredLabels", "all-must-have-owner")) != is_plain


def test_istios_control_plane_goes_before_its_operator(cluster, release, is_plain):
    istio = helm_release(cluster, release, "istio-operator")
    istio = istio if is_plain else istio.through_postrender(enable=["teardown"])
    istio.install("--wait").check()

    def control_plane():
        return cluster.api.get("IstioOperator", "istio-operator", "istio-system")

    wait_for(lambda: dig(control_plane(), "metadata", "finalizers"), "the finalizer")
    istio.uninstall().check()

    wait_for(lambda: not cluster.node.pods("istio-operator-*"), "the operator's pod to go")
    assert bool(control_plane()) == is_plain


def test_stackits_webhook_comes_up_once_cert_manager_answers(cluster, argocd, is_plain):
    early = manifest("v1", "Secret", "pull", metadata={"annotations": {"argocd.argoproj.io/sync-wave": "-9"}})
    solver, namespace = application(cluster, argocd, "stackit-cert-manager-webhook", is_plain, [early])
    let_through = refuse(cluster, manifest("cert-manager.io/v1", "Issuer", "probe"))

    def is_stuck():
        operation = solver.operation()
        refused = "failed calling webhook" in str(operation.get("syncResult"))
        return refused and "waiting for healthy state" in operation.get("message", "")

    solver.start_sync()
    wait_for(lambda: solver.finished_operation() or is_stuck(), "the sync to end or to stick")
    let_through()

    if is_plain:
        # No retry comes while the operation runs, and the Deployment cannot start without its certificate.
        wait_for(lambda: any("not found" in pod.waiting_for for pod in cluster.node.pods()), "the pod")
        assert (solver.operation()["phase"], cluster.api.list("Certificate")) == ("Running", [])
    else:
        assert solver.operation()["phase"] == "Failed"
        assert solver.sync()["phase"] == "Succeeded"
        name = "rel-stackit-cert-manager-webhook"
        wait_for(lambda: holds(cluster.api.get("Deployment", name, namespace), "Available"), "the webhook")
