"""Gatekeeper: each ConstraintTemplate becomes a CRD, which goes when the template goes."""

from functools import partial

from tests.lab.api import ignoring
from tests.lab.objects import dig, manifest, name_of

GROUP = "constraints.gatekeeper.sh"
_MADE_HERE = {"gatekeeper.sh/constraint": "yes"}


def reconcile(api):
    made = {
        name_of(crd): crd for crd in api.list("CustomResourceDefinition", labels="gatekeeper.sh/constraint")
    }
    orphans = dict(made)
    for template in api.list("ConstraintTemplate"):
        crd = _crd(template["spec"]["crd"]["spec"]["names"]["kind"])
        orphans.pop(name_of(crd), None)
        if name_of(crd) not in made or not dig(template, "status", "created"):
            yield f"make {name_of(template)}", partial(_make, api, template, crd)
    for name, orphan in orphans.items():
        yield f"remove {name}", partial(api.delete, orphan)


def _make(api, template, crd):
    with ignoring(409):
        api.create(crd)
    api.update(template | {"status": {"created": True}}, "status")


def _crd(kind):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": GROUP,
        "scope": "Cluster",
        "names": {"kind": kind, "plural": kind.lower()},
        "versions": [
            {"name": version, "served": True, "storage": version == "v1beta1", "schema": schema}
            for version in ("v1beta1", "v1alpha1")
        ],
    }
    name = f"{kind.lower()}.{GROUP}"
    return manifest(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        name,
        metadata={"labels": _MADE_HERE},
        spec=spec,
    )
