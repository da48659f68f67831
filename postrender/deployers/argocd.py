"""The order in which Argo CD syncs and deletes an Application."""

from functools import lru_cache

from postrender.deployers.base import Stage, Timing, in_steps, is_incidental, outlives_deletion
from postrender.kube import annotations as a
from postrender.kube.fields import dig, number, text
from postrender.kube.kinds import CRD, KIND_ORDER
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need

NAME = "Argo CD"
SYNC_PHASES = ("PreSync", "Sync", "PostSync")
DELETE_PHASES = ("PreDelete", "PostDelete")
HOISTED = frozenset({Cause.NAMESPACE, Cause.CRD})
"""Argo CD itself moves a Namespace or CRD in front of the first object that uses it."""

_RANKS = {kind: rank for rank, kind in enumerate(KIND_ORDER)}
_OVERRIDING = frozenset({*SYNC_PHASES, "SyncFail", "Skip"})
_FROM_HELM = {
    "pre-install": "PreSync",
    "pre-upgrade": "PreSync",
    "post-install": "PostSync",
    "post-upgrade": "PostSync",
    "pre-delete": "PreDelete",
    "post-delete": "PostDelete",
}


@lru_cache(maxsize=1024)
def _phases(own: str | None, helm: str | None) -> tuple[str, ...]:
    if own is None and helm in (None, "crd-install"):
        return ("Sync",)
    named = set(a.items(own or ""))
    inherited = {_FROM_HELM.get(event, "") for event in a.items(helm or "")}
    named |= inherited & {*DELETE_PHASES} if named & _OVERRIDING else inherited
    return tuple(phase for phase in (*SYNC_PHASES, *DELETE_PHASES) if phase in named)


def phases_of(resource: Resource) -> tuple[str, ...]:
    """In their order; none for an object that is never applied."""
    return _phases(resource.annotations.get(a.ARGO_HOOK), resource.annotations.get(a.HOOK))


def sync_phases(resource: Resource) -> list[str]:
    """Without those of a deletion."""
    return [phase for phase in phases_of(resource) if phase in SYNC_PHASES]


def is_hook(resource: Resource) -> bool:
    return (
        a.ARGO_HOOK in resource.annotations
        or resource.annotations.get(a.HOOK, "crd-install") != "crd-install"
    )


def is_removed_on_success(resource: Resource) -> bool:
    return is_hook(resource) and (
        "HookSucceeded" in resource.annotation_items(a.ARGO_DELETE_POLICY)
        or "hook-succeeded" in resource.annotation_items(a.HOOK_DELETE_POLICY)
    )


def survives_deletion(resource: Resource) -> bool:
    return (
        "keep" in resource.annotation_items(a.RESOURCE_POLICY)
        or resource.core_kind == CRD
        or "Delete=false" in resource.annotation_items(a.SYNC_OPTIONS)
    )


def sync_order(resource: Resource) -> tuple[int, int, str]:
    """Within a phase."""
    return resource.wave, _RANKS.get(resource.kind, len(_RANKS)), resource.name


def timing(need: Need, phase: str) -> Timing:
    other = need.prerequisite
    phases = phases_of(other)
    synced = sync_phases(other)
    outlasts_sync = need.dependent.is_long_running or phase in DELETE_PHASES
    if phase in DELETE_PHASES and phase in phases:
        return Timing.TOGETHER
    if not synced:
        return Timing.NEVER
    if not outlives_deletion(need):
        if phase == "PostDelete" and not survives_deletion(other):
            return Timing.GONE
        if outlasts_sync and is_removed_on_success(other) and not is_removed_on_success(need.dependent):
            return Timing.GONE
        if phase in DELETE_PHASES and is_removed_on_success(other):
            return Timing.GONE
    if phase in phases:
        return Timing.TOGETHER
    if phase in DELETE_PHASES or SYNC_PHASES.index(synced[0]) < SYNC_PHASES.index(phase):
        return Timing.EARLIER
    return Timing.LATER


def is_in_force(need: Need, phase: str) -> bool:
    """A webhook matters only to an object that a first sync sends after its configuration."""
    if not need.via or need.via.core_kind == CRD:
        return True
    phases = sync_phases(need.via)
    if not phases or phase not in SYNC_PHASES:
        return False
    place = SYNC_PHASES.index(phases[0]), sync_order(need.via)
    return place < (SYNC_PHASES.index(phase), sync_order(need.dependent))


def health_of(graph: Graph, resource: Resource) -> str | None:
    """The policy's word for a custom resource. Without one, only a wave of its own is known to be safe."""
    return graph.policy.describe(resource.group, resource.kind).get("health") if resource.is_custom else None


def wave_gap(graph: Graph, need: Need, phase: str, is_awaited: bool = True) -> int | None:
    """How many waves the prerequisite must be ahead, within one phase; None if any order will do.

    It is 1 only where sharing a wave fails the sync or the deletion. `is_awaited` is about the dependent.
    """
    resource, other, cause = need.dependent, need.prerequisite, need.cause
    if cause in HOISTED or is_incidental(need, is_hook(other)) or not is_in_force(need, phase):
        return None
    health = health_of(graph, resource)
    if cause is Cause.OPERATOR:
        return _operator_gap(graph, need, health)
    if cause in (Cause.BACKEND, Cause.CA):
        return 0 if resource.core_kind == "APIService" else None
    if cause in (Cause.PRODUCT, Cause.REFERENCE) and health and need.until != "exists":
        return int(health == "strict" and is_awaited)
    if cause is Cause.WEBHOOK and need.until == "exists":
        return None
    if cause is Cause.CLAIM:
        return 0
    if is_hook(resource) and is_hook(other) and other.is_passive and not other.role:
        return 1
    if need.patient:
        return 0
    if cause is Cause.PRODUCT:
        # The kubelet waits for a Secret or a claim by itself.
        is_unknown = other.is_custom and not health_of(graph, other)
        return int(is_unknown or not resource.pod or (is_hook(resource) and is_hook(other)))
    if cause is Cause.ADDRESS:
        one_attempt = number(resource.data, "spec", "backoffLimit") == 0 or resource.core_kind == "Pod"
        return int(need.until == "ready" and one_attempt and not (resource.pod and resource.pod.waiter))
    if cause is Cause.CLASS:
        # A controller retries a refused pod; nobody retries a bare one.
        return int(resource.core_kind == "Pod" and other.core_kind in ("PriorityClass", "RuntimeClass"))
    return int(need.until != "exists" or (cause is Cause.DECLARED and not resource.pod))


def needs_its_operator_to_go(graph: Graph, resource: Resource) -> bool:
    return not is_hook(resource) and not survives_deletion(resource) and graph.operators.finalizes(resource)


def _operator_gap(graph: Graph, need: Need, health: str | None) -> int | None:
    resource, wants_it_ready = need.dependent, need.until == "ready"
    if needs_its_operator_to_go(graph, resource) or (wants_it_ready and not health):
        return 1
    if health == "none":
        # Argo CD calls it done at once, so what relies on its effect has only the pause between waves.
        is_relied_on = any(other.until != "exists" for other in graph.needs_on(resource))
        return 1 if wants_it_ready and is_relied_on else None
    return 0 if health or "ready" in graph.policy.describe(resource.group, resource.kind) else None


def why_it_may_hang(resource: Resource) -> str | None:
    """For an object whose health waits on something that no wave supplies."""
    kind = resource.core_kind
    if kind == "Ingress" or (kind == "Service" and text(resource.data, "spec", "type") == "LoadBalancer"):
        return "is healthy only once it has an address"
    if kind == "HorizontalPodAutoscaler":
        return "is Degraded until it has metrics"
    if (kind, True) in (
        ("Deployment", dig(resource.data, "spec", "paused")),
        ("Job", dig(resource.data, "spec", "suspend")),
    ):
        return "is suspended, and so never healthy"
    return None


class ArgoCd:
    name = NAME

    def is_hook(self, resource: Resource) -> bool:
        return is_hook(resource)

    def stages(self, release: Release) -> list[Stage]:
        ordered = sorted(release, key=sync_order)
        members = {
            phase: [resource for resource in ordered if phase in phases_of(resource)]
            for phase in (*SYNC_PHASES, *DELETE_PHASES)
        }
        stages = []
        for phase in SYNC_PHASES:
            stages += in_steps("sync", phase, [(resource.wave, resource) for resource in members[phase]])
        left = [
            (resource.wave, resource)
            for resource in reversed(ordered)
            if sync_phases(resource)
            and not survives_deletion(resource)
            and not is_removed_on_success(resource)
        ]
        before, after = (Stage("uninstall", phase, None, members[phase]) for phase in DELETE_PHASES)
        return [
            stage
            for stage in (*stages, before, *in_steps("uninstall", "delete", left), after)
            if stage.resources
        ]
