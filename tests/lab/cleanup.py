"""Taking a test's objects out of the cluster, so that the next test can share the control plane."""

from tests.lab.api import ignoring
from tests.lab.objects import dig
from tests.lab.waiting import wait_for

_IN_THE_WAY = ("validatingwebhookconfigurations", "mutatingwebhookconfigurations", "apiservices")
_CRDS, _NAMESPACES = "customresourcedefinitions", "namespaces"


def remove_created(api, audit):
    """Delete all that the audit log saw created. Namespaces are left to finish in the background."""
    created = [w for w in audit.creations() if w.name and w.user not in ("lab", "controllers")]
    resources = {write.path: write.resource for write in created}
    for path in sorted(resources, key=lambda path: _turn(resources[path])):
        with ignoring(404, 409):
            left = api.request("DELETE", path, {"propagationPolicy": "Background"})
            if dig(left, "metadata", "finalizers") and resources[path] != _CRDS:
                patch = {"Content-Type": "application/merge-patch+json"}
                api.request("PATCH", path, {"metadata": {"finalizers": None}}, patch)
    crds = {write.name for write in created if write.resource == _CRDS}
    wait_for(lambda: not any(api.get("CustomResourceDefinition", name) for name in crds), "CRDs to go")
    api.forget_kinds()


def _turn(resource):
    return resource not in _IN_THE_WAY, resource == _NAMESPACES, resource == _CRDS
