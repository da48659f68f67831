"""What goes wrong under a deployer that knows no hooks, and sends objects in the order of the stream."""

from collections.abc import Iterator

from postrender.checks.order import about, that
from postrender.findings import Finding, Severity
from postrender.judge import Judge
from postrender.kube import CRD, Resource
from postrender.kube.annotations import ARGO_HOOK
from postrender.needs.graph import Graph
from postrender.needs.model import Need

_APPLYING = {"pre-install", "post-install", "pre-upgrade", "post-upgrade", "PreSync", "Sync", "PostSync"}


def misplaced_hooks(graph: Graph) -> list[Resource]:
    """Delete, test and rollback hooks, apart from passive ones that something else needs."""

    def is_misplaced(resource: Resource) -> bool:
        hooks = resource.helm_events or {*resource.annotation_items(ARGO_HOOK)} - {"Skip"}
        return bool(hooks) and not hooks & _APPLYING

    return [
        resource
        for resource in filter(is_misplaced, graph.release)
        if not resource.is_passive
        or resource.core_kind == "NetworkPolicy"
        or all(is_misplaced(need.dependent) for need in graph.needs_on(resource))
    ]


def wanted_order(need: Need) -> tuple[Resource, Resource] | None:
    """Which of two objects should be sent first."""
    if need.via:
        # Nothing waits for a webhook here, so the only safe place is ahead of its configuration.
        return None if need.via.core_kind == CRD else (need.dependent, need.via)
    return None if need.is_for_a_ca else (need.prerequisite, need.dependent)


def plain_apply(judge: Judge) -> Iterator[Finding]:
    schedule, phase = judge.schedule, judge.schedule.main
    if phase.pace != "as written":
        return
    for hook in misplaced_hooks(judge.graph):
        moment = "a test" if hook.helm_events == {"test"} else "a delete or rollback hook"
        message = f"is {moment}, but a plain apply creates it during the install"
        # The apply passes, whatever a clean-up then takes apart.
        severity: Severity = "warning" if hook.pod else "note"
        yield Finding("hook-applied-plainly", severity, hook, message)
    for need in judge.graph.needs:
        pair = None if judge.is_incidental(need) else wanted_order(need)
        if pair and schedule.precedes(pair[1], pair[0], phase) and judge.outcome(need, phase) == "met":
            yield about(need, phase, "apply-order", "note", f"{that(need)} comes later in the manifests")
