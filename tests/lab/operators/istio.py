"""Istio's operator: it puts a finalizer on each IstioOperator, and clears it on deletion."""

from functools import partial

from tests.lab.objects import dig

FINALIZER = "istio-finalizer.install.istio.io"


def reconcile(api):
    for resource in api.list("IstioOperator"):
        metadata = resource["metadata"]
        if "deletionTimestamp" in metadata:
            if FINALIZER in metadata["finalizers"]:
                yield f"release {metadata['uid']}", partial(_release, api, resource)
        elif dig(resource, "status", "status") != "HEALTHY":
            yield f"adopt {metadata['uid']}", partial(_adopt, api, resource)


def _adopt(api, resource):
    resource["metadata"]["finalizers"] = sorted({FINALIZER, *resource["metadata"].get("finalizers", [])})
    api.update(api.update(resource) | {"status": {"status": "HEALTHY"}}, "status")


def _release(api, resource):
    resource["metadata"]["finalizers"].remove(FINALIZER)
    api.update(resource)
