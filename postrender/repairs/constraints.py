"""Between the solver's numbers and the release's objects; shared by weights and waves."""

from postrender.kube import CRD, Resource
from postrender.needs.model import Need
from postrender.repairs.model import Draft
from postrender.repairs.solver import Conflict, Constraint, Firmness

_STORAGE = {"PersistentVolumeClaim", "PersistentVolume", "StorageClass"}
_INERT = _STORAGE | {CRD, "Namespace", "Service", "PriorityClass", "RuntimeClass"}


def is_inert(resource: Resource) -> bool:
    """It does nothing until something uses it."""
    return resource.is_passive or resource.core_kind in _INERT


def constraint_for(need: Need, gap: int, holds: bool) -> Constraint:
    """A need that already holds is never given up; one that does not goes with its dependent's others."""
    firmness = Firmness.FIXED if holds else Firmness.NEED
    dependent = need.dependent
    reason = f"{dependent} {need}"
    earlier, later = need.prerequisite.key, dependent.key
    return Constraint(earlier, later, gap, reason, firmness=firmness, group=later)


def explain(draft: Draft, conflict: Conflict) -> str:
    objects = [draft.release.by_key[key] for key in conflict.nodes if key >= 0]
    if not conflict.pinned:
        return "these objects need each other in a circle: " + " -> ".join(map(str, objects))
    if why := draft.why_untouchable(objects[0]):
        return f"{why}, and it would have to move"
    return f"{objects[0]} would have to move, but a policy fixes its place or it cannot become healthy"
