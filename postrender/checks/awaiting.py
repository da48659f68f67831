"""What fails or hangs only under a deployer that makes a dry run, and then awaits the health of each step."""

from collections.abc import Iterator

from postrender.checks.order import about
from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity
from postrender.judge.health import stalls
from postrender.judge.verdicts import Judge
from postrender.kube.fields import text
from postrender.kube.kinds import CRD
from postrender.kube.resource import Resource


def fails_the_dry_run(judge: Judge, resource: Resource) -> bool:
    graph, kind = judge.graph, (resource.group, resource.kind)
    is_made_later = kind in graph.products.kinds or graph.policy.describe(*kind).get("definedAtRunTime")
    return bool(is_made_later) and kind not in graph.release.crds and judge.schedule.dry_runs(resource)


def unknown_kinds(judge: Judge) -> Iterator[Finding]:
    graph, schedule = judge.graph, judge.schedule
    if not graph.release.custom or schedule.main.awaits != "health":
        return
    for resource in graph.release.custom:
        if fails_the_dry_run(judge, resource):
            message = "is of a kind whose CRD is made at run time, and the dry run looks it up before that"
            severity: Severity = "error" if resource.id[:2] in graph.products.kinds else "warning"
            yield Finding(
                "dry-run-unknown-kind", severity, resource, message, path=("kind",), deployer=schedule.name
            )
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
        but = "a controller's very first sync misses it"
        yield about(judge, need, phase, rule="crd-race", severity="note", but=but)


def early_claims(judge: Judge) -> Iterator[Finding]:
    release, schedule = judge.graph.release, judge.schedule
    for claim in release.of_kind("PersistentVolumeClaim") if schedule.main.awaits == "health" else ():
        needs = (need for need in judge.graph.needs_on(claim) if need.consequence == "waits")
        users = [place for need in needs if (place := _first_place(schedule, need.dependent))]
        own = _first_place(schedule, claim)
        if not users or not own or own >= min(users) or text(claim.data, "spec", "volumeName"):
            continue
        storage = release.named("StorageClass", text(claim.data, "spec", "storageClassName"), claim)
        if not storage or text(storage.data, "volumeBindingMode") == "WaitForFirstConsumer":
            message = (
                "is applied before its first pod, and with WaitForFirstConsumer storage it stays Pending"
            )
            yield _hangs(schedule, claim, "error" if storage else "warning", message)


def stalled_steps(judge: Judge) -> Iterator[Finding]:
    graph, schedule = judge.graph, judge.schedule
    if schedule.main.awaits != "health":
        return
    final = max(map(schedule.level, schedule.members(schedule.main)), default=0)
    for resource in graph.release:
        if (why := stalls(graph, schedule, resource)) and any(
            schedule.awaits(resource, phase) for phase in schedule.course(resource).installed
        ):
            # Behind a later hook every object is awaited, and most do get healthy.
            severity: Severity = (
                "error" if resource.pod else "warning" if schedule.level(resource) < final else "note"
            )
            yield _hangs(schedule, resource, severity, f"{why}, and the sync waits for it")


def _hangs(schedule: Schedule, resource: Resource, severity: Severity, message: str) -> Finding:
    path = ("metadata", "annotations", schedule.level_keys[0])
    return Finding("wave-hangs", severity, resource, message, path=path, deployer=schedule.name)


def _first_place(schedule: Schedule, resource: Resource) -> tuple[int, int] | None:
    phases = schedule.course(resource).installed
    return (schedule.phases.index(phases[0]), schedule.level(resource)) if phases else None
