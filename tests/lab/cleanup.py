"""Taking a test's objects out of the cluster, so that the next test can share the control plane."""

import time

from tests.lab.api import ApiError, ignoring
from tests.lab.objects import dig
from tests.lab.waiting import wait_for

_IN_THE_WAY = ("validatingwebhookconfigurations", "mutatingwebhookconfigurations", "apiservices")
_CRDS, _NAMESPACES = "customresourcedefinitions", "namespaces"
_NOT_STORED = ("tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews", "selfsubjectreviews")
# Controllers put these back at once, and may still be making them when a control plane's first test begins.
_IN_EVERY_NAMESPACE = (("serviceaccounts", "default"), ("configmaps", "kube-root-ca.crt"))
_MERGE = {"Content-Type": "application/merge-patch+json"}


def remove_created(api, audit):
    """Delete all that the audit log saw created. Namespaces are left to finish in the background."""
    created = [w for w in audit.creations() if w.name and w.user not in ("lab", "controllers")]
    resources = {write.path: write.resource for write in created}
    for path in sorted(resources, key=lambda path: _turn(resources[path])):
        with ignoring(404, 409):
            left = api.request("DELETE", path, {"propagationPolicy": "Background"})
            if dig(left, "metadata", "finalizers") and resources[path] != _CRDS:
                api.request("PATCH", path, {"metadata": {"finalizers": None}}, _MERGE)
    crds = {write.name for write in created if write.resource == _CRDS}
    wait_for(lambda: not any(api.get("CustomResourceDefinition", name) for name in crds), "CRDs to go")
    api.forget_kinds()


def wipe(api, audit):
    """Delete all that anyone made since `audit` began, namespaces included, so that the names are free."""
    for _ in range(20):
        created = [w for w in audit.creations() if w.resource not in _NOT_STORED]
        made = {w.name for w in created if w.resource == _NAMESPACES}
        created = [
            w for w in created if w.namespace in made or (w.resource, w.name) not in _IN_EVERY_NAMESPACE
        ]
        # Once a namespace is terminating, no controller can put anything back into it.
        left = [_remove(api, w.path, strip=False) for w in created if w.resource in _IN_THE_WAY]
        left += [_remove(api, f"/api/v1/namespaces/{name}", strip=False) for name in made]
        paths = {w.path: w.resource for w in created if w.name and w.resource != _NAMESPACES}
        for collection in {w.path for w in created if not w.name}:  # names that the server chose
            with ignoring(404, 405):
                items = api.request("GET", collection)["items"]
                paths |= {f"{collection}/{item['metadata']['name']}": "" for item in items}
        for path in sorted(paths, key=lambda path: _turn(paths[path])):
            left.append(_remove(api, path, strip=paths[path] != _CRDS))
        for name in made:
            with ignoring(404, 409):  # the namespace controller would take five seconds to find it empty
                namespace = api.request("GET", f"/api/v1/namespaces/{name}")
                api.request("PUT", f"/api/v1/namespaces/{name}/finalize", namespace | {"spec": {}})
        if not any(left):
            api.forget_kinds()
            return
        time.sleep(0.5)
    raise AssertionError(f"the cluster cannot be wiped: {[path for path in left if path]}")


def _remove(api, path, strip):
    """The path if there was something to delete."""
    try:
        left = api.request("DELETE", path, {"propagationPolicy": "Background", "gracePeriodSeconds": 0})
        if strip and dig(left, "metadata", "finalizers"):
            api.request("PATCH", path, {"metadata": {"finalizers": None}}, _MERGE)
    except ApiError as error:
        return None if error.status in (404, 405) else path
    return path


def _turn(resource):
    return resource not in _IN_THE_WAY, resource == _NAMESPACES, resource == _CRDS
