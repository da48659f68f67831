"""A plain apply: everything in the order of the stream, with no hooks and no waiting."""

from collections.abc import Iterator

from postrender.deployers.base import Stage, unmet
from postrender.findings import Finding
from postrender.kube.annotations import ARGO_HOOK
from postrender.kube.kinds import CRD
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need
from postrender.needs.waits import covers, waits_in

NAME = "kubectl"
_APPLYING = frozenset(
    {"pre-install", "post-install", "pre-upgrade", "post-upgrade", "PreSync", "Sync", "PostSync"}
)


class Kubectl:
    name = NAME

    def is_hook(self, resource: Resource) -> bool:
        return False

    def stages(self, release: Release) -> list[Stage]:
        return [
            Stage("install", "apply", None, release.resources),
            Stage("uninstall", "delete", None, release.resources),
        ]


def misplaced_hooks(graph: Graph) -> list[Resource]:
    """Delete, test and rollback hooks, apart from passive ones that something else needs."""

    def is_misplaced(resource: Resource) -> bool:
        hooks = resource.helm_events or {*resource.annotation_items(ARGO_HOOK)} - {"Skip"}
        return bool(hooks) and not hooks & _APPLYING

    return [
        resource
        for resource in filter(is_misplaced, graph.release)
        if not resource.is_passive
        or all(
            is_misplaced(need.dependent) or need.cause is Cause.NETWORK_POLICY
            for need in graph.needs_on(resource)
        )
    ]


def wanted_order(need: Need) -> tuple[Resource, Resource] | None:
    """Which of two objects should be sent first."""
    if need.via and need.via.core_kind != CRD:
        # Nothing waits for a webhook here, so the only safe place is ahead of its configuration.
        return need.dependent, need.via
    return None if need.cause in (Cause.WEBHOOK, Cause.CA) else (need.prerequisite, need.dependent)


def hazards(graph: Graph) -> Iterator[Finding]:
    for resource in misplaced_hooks(graph):
        message = "is a hook for another moment, but a plain apply creates it at install"
        yield Finding(
            "hook-applied-plainly", "error" if resource.pod else "note", resource, message, deployer=NAME
        )
    position = {resource.key: index for index, resource in enumerate(graph.release)}
    for need in graph.needs:
        order = wanted_order(need)
        is_late = order is not None and position[order[0].key] > position[order[1].key]
        if need.cause is Cause.KIND:
            yield unmet(NAME, need, "crd-not-ready", "error", "nothing waits for the operator to make it")
        elif need.cause is Cause.WEBHOOK and need.until != "exists" and (is_late or not order):
            yield unmet(NAME, need, "webhook-not-ready", "error", "it is sent without waiting for that")
        elif is_late and need.cause in (Cause.CRD, Cause.NAMESPACE):
            yield unmet(NAME, need, "apply-order", "error", "that comes later in the stream")
        elif is_late:
            yield unmet(NAME, need, "apply-order", "note", "that comes later in the stream")
        elif need.cause is Cause.CRD:
            yield unmet(NAME, need, "crd-race", "warning", "a first apply does not wait for it to be served")
        elif _calls_for_a_wait(need) and not covers(graph, waits_in(need.dependent), need):
            yield unmet(NAME, need, "not-awaited", "warning", "nothing waits for that")


def _calls_for_a_wait(need: Need) -> bool:
    return need.cause is Cause.DECLARED and need.until != "exists" and not need.patient
