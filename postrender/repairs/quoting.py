"""Quotes a weight or wave that is written as a bare integer, which no deployer accepts."""

from postrender.kube import dig
from postrender.kube.annotations import HOOK_WEIGHT, SYNC_WAVE
from postrender.repairs.model import Draft, Fix, Outcomes, annotate


def quote_weights(draft: Draft) -> Outcomes:
    return _quote(draft, HOOK_WEIGHT)


def quote_waves(draft: Draft) -> Outcomes:
    return _quote(draft, SYNC_WAVE)


def _quote(draft: Draft, key: str) -> Outcomes:
    for resource in (resource for resource in draft.release if key in resource.annotations):
        value = dig(resource.data, "metadata", "annotations", key)
        if type(value) is int and draft.may_edit(resource):
            yield Fix(resource, [annotate(resource, key, value, "an annotation must be a string")])
