"""Steps and small objects that several scenarios share."""

from tests.lab.helm import EXAMPLES
from tests.lab.objects import dig, holds, manifest
from tests.lab.waiting import wait_for

EXAMPLE_NAMES = sorted(chart.parent.name for chart in EXAMPLES.glob("*/Chart.yaml"))

# The values with which plain Helm can make a first install, for the examples that need any.
FIRST_STAGE = {
    "policy-engine": {"constraints.enabled": False},
    "certificate-chain": {"chain.enabled": False},
    "hook-secrets": {"register.enabled": False},
}
_RESTRICTED = {
    "runAsNonRoot": True,
    "runAsUser": 1000,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def go_live(release, *flags):
    """Get a whole example running with plain Helm, as people do: in stages, trying until it works."""
    first_stage = FIRST_STAGE.get(release.chart.name)
    release.install("--wait", *flags, values=first_stage).check()
    if first_stage:
        wait_for(lambda: release.upgrade("--wait", *flags).ok, "plain Helm to get the second stage in")
    wait_for_operators(release.cluster, release.namespace)


def wait_for_operators(cluster, namespace):
    """Until every IstioOperator bears its finalizer and every Certificate is issued."""
    api = cluster.api
    wait_for(lambda: all(dig(o, "status") for o in api.list("IstioOperator", namespace)), "the finalizer")
    wait_for(lambda: all(holds(o, "Ready") for o in api.list("Certificate", namespace)), "the certificates")


def pod_template(name, container=None, **spec):
    main = {"name": "main", "image": f"registry.example/{name}:1", "securityContext": dict(_RESTRICTED)}
    return {"metadata": {"labels": {"app": name}}, "spec": {"containers": [main | (container or {})]} | spec}


def workload(name, kind="Deployment", **pod):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod_template(name, **pod)}
    return manifest("apps/v1", kind, name, spec=spec)


def job(name, **pod):
    template = pod_template(name, restartPolicy="Never", **pod)
    return manifest("batch/v1", "Job", name, spec={"backoffLimit": 0, "template": template})


def service(name, port):
    return manifest("v1", "Service", name, spec={"selector": {"app": name}, "ports": [{"port": port}]})


def widget_crd():
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    # Kept, so that no Widget goes merely because its kind does.
    metadata = {"annotations": {"helm.sh/resource-policy": "keep"}}
    return manifest(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "widgets.example.com",
        metadata=metadata,
        spec=spec,
    )


def widget(name, annotations=None, **spec):
    return manifest("example.com/v1", "Widget", name, metadata={"annotations": annotations or {}}, spec=spec)
