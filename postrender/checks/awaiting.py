"""What fails or hangs only under a deployer that makes a dry run, and then awaits the health of each step."""

from collections.abc import Iterator

from postrender.checks.order import about
from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity
from postrender.judge import Judge, stalls
from postrender.kube import CRD, Resource, text


def fails_the_dry_run(judge: Judge, resource: Resource) -> bool:
    graph, kind = judge.graph, (resource.group, resource.kind)
    is_made_later = kind in graph.products.kinds or graph.policy.describe(*kind).get("definedAtRunTime")
    return bool(is_made_later) and kind not in graph.release.crds and judge.schedule.dry_runs(resource)


def awaited_health(judge: Judge) -> Iterator[Finding]:
    if judge.schedule.main.awaits == "health":
        yield from _unknown_kinds(judge)
        path = ("metadata", "annotations", judge.schedule.level_keys[0])
        for resource, severity, message in (*_early_claims(judge), *_stalled_objects(judge)):
            yield Finding("wave-hangs", severity, resource, message, path=path)


def _unknown_kinds(judge: Judge) -> Iterator[Finding]:
    graph, schedule = judge.graph, judge.schedule
    for resource in graph.release.custom:
        if fails_the_dry_run(judge, resource):
            message = "is of a kind whose CRD is made at run time, and the dry run looks it up before that"
            severity: Severity = "error" if resource.id.group_kind in graph.products.kinds else "warning"
            yield Finding("dry-run-unknown-kind", severity, resource, message, path=("kind",))
    # A controller with no discovery cache yet looks kinds up once for the dry run and the first step.
    # That gets no wave: a retry passes, and an awaited CRD has a race of its own.
    phase = next((phase for phase in schedule.phases if schedule.members(phase)), schedule.main)
    level = min(map(schedule.level, schedule.members(phase)), default=0)
    racing = {
        need.prerequisite: need
        for resource in graph.release.custom
        if _first_place(schedule, resource) == (schedule.phases.index(phase), level)
        for need in graph.needs_of(resource)
        if need.consequence == "unknown kind" and need.prerequisite.core_kind == CRD
    }
    for need in racing.values():
        yield about(need, phase, "crd-race", "note", "a controller's very first sync misses it")


def _early_claims(judge: Judge) -> Iterator[tuple[Resource, Severity, str]]:
    release, schedule = judge.graph.release, judge.schedule
    for claim in release.of_kind("PersistentVolumeClaim"):
        needs = (need for need in judge.graph.needs_on(claim) if need.consequence == "waits")
        users = [place for need in needs if (place := _first_place(schedule, need.dependent))]
        own = _first_place(schedule, claim)
        if not users or not own or own >= min(users) or text(claim.data, "spec", "volumeName"):
            continue
        storage = release.named("StorageClass", text(claim.data, "spec", "storageClassName"), claim)
        if not storage or text(storage.data, "volumeBindingMode") == "WaitForFirstConsumer":
            why = "is applied before its first pod, and with WaitForFirstConsumer storage it stays Pending"
            yield claim, "error" if storage else "warning", why


def _stalled_objects(judge: Judge) -> Iterator[tuple[Resource, Severity, str]]:
    graph, schedule = judge.graph, judge.schedule
    final = max(map(schedule.level, schedule.members(schedule.main)), default=0)
    for resource in (resource for resource in graph.release if not resource.is_passive):
        why, phases = stalls(graph, schedule, resource), schedule.course(resource).installed
        if why and any(schedule.awaits(resource, phase) for phase in phases):
            # Behind a later hook every object is awaited, and most do get healthy.
            if_no_pod: Severity = "warning" if schedule.level(resource) < final else "note"
            yield resource, "error" if resource.pod else if_no_pod, f"{why}, and the sync waits for it"


def _first_place(schedule: Schedule, resource: Resource) -> tuple[int, int] | None:
    phases = schedule.course(resource).installed
    return (schedule.phases.index(phases[0]), schedule.level(resource)) if phases else None
