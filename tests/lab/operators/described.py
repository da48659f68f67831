"""An operator that stand_ins.yaml describes."""

from functools import partial

from tests.lab.api import ignoring
from tests.lab.objects import HOOK_FINALIZER, dig, name_of

_NOT_AN_OPERATORS = ("foregroundDeletion", "orphan", HOOK_FINALIZER)


def reconcile(kinds, crds, api):
    """`kinds` holds (API version, kind, description); `crds` are those that the operator creates."""
    for crd in crds:
        if not api.get(crd["kind"], name_of(crd)):
            yield f"make {name_of(crd)}", partial(api.create, crd)
    for api_version, kind, description in kinds:
        for resource in api.list(kind, api_version=api_version):
            metadata = resource["metadata"]
            finalizers = metadata.get("finalizers", [])
            if "deletionTimestamp" in metadata:
                others = [name for name in finalizers if name in _NOT_AN_OPERATORS]
                if others != finalizers:
                    yield f"release {metadata['uid']}", partial(set_finalizers, api, resource, others)
            elif str(dig(resource, "status", "observedGeneration")) != str(metadata["generation"]):
                yield f"adopt {metadata['uid']}", partial(_adopt, api, resource, description)


def set_finalizers(api, resource, finalizers):
    unchanged = {"resourceVersion": resource["metadata"]["resourceVersion"]}
    return api.patch(resource, {"metadata": unchanged | {"finalizers": finalizers}})


def _adopt(api, resource, description):
    finalizers = resource["metadata"].get("finalizers", [])
    if (finalizer := description.get("finalizer")) and finalizer not in finalizers:
        set_finalizers(api, resource, [*finalizers, finalizer])
    generation = resource["metadata"]["generation"]
    with ignoring(404):
        api.patch(resource, _healthy(description, generation), "status")
        return
    # With no status subresource, writing the status is itself a new generation.
    api.patch(resource, _healthy(description, generation + 1))


def _healthy(description, generation):
    conditions = [
        {"type": name, "status": "True", "reason": name, "message": "", "observedGeneration": generation}
        for name in ["Ready", *description.get("conditions", [])]
    ]
    observed = str(generation) if description.get("generation_as_text") else generation
    return {
        "status": {"observedGeneration": observed, "conditions": conditions} | description.get("status", {})
    }
