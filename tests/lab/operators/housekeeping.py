"""Two things that happen in any cluster, whichever program does them."""

import base64
from functools import partial

from tests.lab.objects import dig
from tests.lab.operators.described import set_finalizers


def publish_authority(certificate, api):
    """A webhook server that cert-manager does not look after writes its own CA bundle, once it is up."""
    for kind in ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration"):
        for target in api.list(kind):
            if any(
                key.startswith("cert-manager.io/") for key in dig(target, "metadata", "annotations") or {}
            ):
                continue
            clients = [hook["clientConfig"] for hook in target.get("webhooks", [])]
            bare = [c for c in clients if len(c.get("caBundle", "")) < 20 and _is_up(api, c.get("service"))]
            for client in bare:
                client["caBundle"] = base64.b64encode(certificate).decode()
            if bare:
                yield f"publish {target['metadata']['uid']}", partial(api.update, target)


def collect_garbage(kinds, api):
    """The real collector learns of a new kind only after 30 s, and most releases live longer than that."""
    for api_version, kind in kinds:
        for resource in api.list(kind, api_version=api_version):
            finalizers = resource["metadata"].get("finalizers", [])
            if "foregroundDeletion" in finalizers:
                rest = [name for name in finalizers if name != "foregroundDeletion"]
                yield f"collect {resource['metadata']['uid']}", partial(set_finalizers, api, resource, rest)
            elif "orphan" in finalizers:
                yield f"orphan {resource['metadata']['uid']}", partial(_orphan_claims, api, resource)


def _orphan_claims(api, owner):
    for claim in api.list("PersistentVolumeClaim"):
        if any(
            one["uid"] == owner["metadata"]["uid"] for one in claim["metadata"].get("ownerReferences", [])
        ):
            api.patch(claim, {"metadata": {"ownerReferences": None}})
    set_finalizers(api, owner, [name for name in owner["metadata"]["finalizers"] if name != "orphan"])


def _is_up(api, service):
    endpoints = service and api.get("Endpoints", service["name"], service["namespace"])
    return any(subset.get("addresses") for subset in dig(endpoints, "subsets", default=[]))
