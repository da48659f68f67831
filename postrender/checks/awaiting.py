"""What fails or hangs only under a deployer that awaits the health of each step."""

from collections.abc import Iterator

from postrender.findings import Finding, Severity
from postrender.judge import Judge, stalls
from postrender.kube import Resource, text


def awaited_health(judge: Judge) -> Iterator[Finding]:
    if judge.schedule.main.awaits == "health":
        path = ("metadata", "annotations", judge.schedule.level_keys[0])
        for resource, severity, message in (*_early_claims(judge), *_stalled_objects(judge)):
            yield Finding("wave-hangs", severity, resource, message, path=path)


def _early_claims(judge: Judge) -> Iterator[tuple[Resource, Severity, str]]:
    release, schedule = judge.graph.release, judge.schedule
    for claim in release.of_kind("PersistentVolumeClaim"):
        needs = (need for need in judge.graph.needs_on(claim) if need.consequence == "waits")
        users = [place for need in needs if (place := schedule.first_place(need.dependent))]
        own = schedule.first_place(claim)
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
