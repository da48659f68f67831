"""Gives a hook's ServiceAccount, RBAC and NetworkPolicy the events of the hook that uses them."""

from postrender.checks.events import lacks
from postrender.kube.annotations import HOOK
from postrender.repairs.model import Draft, Fix, Outcomes, annotate


def extend_events(draft: Draft) -> Outcomes:
    for resource, events, reason in lacks(draft.graph, draft.authored, draft.schedules):
        if draft.may_edit(resource):
            written = resource.annotations[HOOK].strip()
            value = (", " if ", " in written else ",").join([written, *events])
            yield Fix(resource, [annotate(resource, HOOK, value, reason)])
