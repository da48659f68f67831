"""cert-manager's three programs: the controller, the CA injector and the webhook."""

import base64
from functools import partial

from tests.lab.api import ignoring
from tests.lab.objects import dig, files_of, holds, name_of, secret
from tests.lab.operators.operator import option
from tests.lab.tls import Authority

# The API server does not trust this one, so what it signs works only after CA injection.
_AUTHORITY = Authority("cert-manager")
_INJECTABLE = ("ValidatingWebhookConfiguration", "MutatingWebhookConfiguration", "APIService")


def start_webhook(pod, argv):
    pod.authority = _AUTHORITY
    if name := option(argv, "dynamic-serving-ca-secret-name"):
        with ignoring(409):
            pod.api.create(secret(name, pod.namespace, {"ca.crt": _AUTHORITY.certificate}))


def reconcile(api):
    for issuer in api.list("Issuer") + api.list("ClusterIssuer"):
        if not holds(issuer, "Ready"):
            yield f"verify {issuer['metadata']['uid']}", partial(_verify, api, issuer)
    for certificate in api.list("Certificate"):
        if not holds(certificate, "Ready"):
            yield f"issue {certificate['metadata']['uid']}", partial(_issue, api, certificate)


def inject_authorities(api):
    for target in (obj for kind in _INJECTABLE for obj in api.list(kind)):
        bundle = _bundle_for(api, dig(target, "metadata", "annotations", default={}))
        holders = [hook["clientConfig"] for hook in target.get("webhooks", [])] or [target.get("spec", {})]
        if bundle and any(holder.get("caBundle") != bundle for holder in holders):
            for holder in holders:
                holder["caBundle"] = bundle
            yield f"inject {target['metadata']['uid']}", partial(api.update, target)


def _verify(api, issuer):
    key_pair, namespace = dig(issuer, "spec", "ca", "secretName"), issuer["metadata"].get("namespace")
    _report(api, issuer, Ready=not (key_pair and namespace) or bool(api.get("Secret", key_pair, namespace)))


def _issue(api, certificate):
    spec, namespace = certificate["spec"], certificate["metadata"]["namespace"]
    issuer = api.get(spec["issuerRef"].get("kind") or "Issuer", spec["issuerRef"]["name"], namespace)
    if not holds(issuer, "Ready"):
        _report(api, certificate, Ready=False, Issuing=True)
        return
    issued, key = _AUTHORITY.issue(spec.get("dnsNames") or [name_of(certificate)])
    files = {"ca.crt": _AUTHORITY.certificate, "tls.crt": issued, "tls.key": key}
    with ignoring(409):
        api.create(secret(spec["secretName"], namespace, files, type="kubernetes.io/tls"))
    _report(api, certificate, Ready=True)


def _report(api, obj, **states):
    generation = obj["metadata"]["generation"]
    conditions = [
        {"type": name, "status": str(state), "message": "", "observedGeneration": generation}
        for name, state in states.items()
    ]
    if dig(obj, "status", "conditions") != conditions:
        api.update(obj | {"status": {"conditions": conditions}}, "status")


def _bundle_for(api, annotations):
    if source := annotations.get("cert-manager.io/inject-ca-from"):
        namespace, name = source.split("/")
        name = dig(api.get("Certificate", name, namespace), "spec", "secretName")
    elif source := annotations.get("cert-manager.io/inject-ca-from-secret"):
        namespace, name = source.split("/")
    else:
        return None
    found = name and api.get("Secret", name, namespace)
    return found and base64.b64encode(files_of(found)["ca.crt"]).decode()
