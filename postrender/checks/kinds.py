"""Kinds that a deployer looks up, in a dry run, before they are served."""

from collections.abc import Iterator

from postrender.checks.order import about
from postrender.findings import Finding, Severity
from postrender.judge import Judge
from postrender.kube import CRD, Resource


def fails_the_dry_run(judge: Judge, resource: Resource) -> bool:
    graph, kind = judge.graph, (resource.group, resource.kind)
    if kind in graph.release.crds or not judge.schedule.dry_runs(resource):
        return False
    return bool(graph.kinds.makers_of(*kind) or graph.policy.describe(*kind).get("definedAtRunTime"))


def unknown_kinds(judge: Judge) -> Iterator[Finding]:
    graph, schedule = judge.graph, judge.schedule
    if schedule.main.awaits != "health":
        return
    for resource in graph.release.custom:
        if fails_the_dry_run(judge, resource):
            message = "has a kind whose CRD is made only after the dry run"
            makers = graph.kinds.makers_of(resource.group, resource.kind)
            severity: Severity = "warning" if all(maker.is_guess for maker in makers) else "error"
            if makers and severity == "warning":
                message = f"has a kind that {makers[0].resource} may install only after the dry run"
            yield Finding("dry-run-unknown-kind", severity, resource, message, path=("kind",))
    # A controller with no discovery cache yet looks kinds up once for the dry run and the first step.
    # That gets no wave: a retry passes, and an awaited CRD has a race of its own.
    phase = next((phase for phase in schedule.phases if schedule.members(phase)), schedule.main)
    level = min(map(schedule.level, schedule.members(phase)), default=0)
    racing = {
        need.prerequisite: need
        for resource in graph.release.custom
        if schedule.first_place(resource) == (schedule.phases.index(phase), level)
        for need in graph.needs_of(resource)
        if need.consequence == "unknown kind" and need.prerequisite.core_kind == CRD
    }
    for need in racing.values():
        yield about(
            need,
            phase,
            "crd-race",
            "note",
            "a controller's first sync may miss the kind",
        )
