"""A hook's ServiceAccount, RBAC or NetworkPolicy that is not made afresh for every operation of that hook."""

from collections.abc import Iterator, Sequence

from postrender.deployers.schedule import Course, Phase, Schedule
from postrender.findings import Finding, listed
from postrender.judge import Judge
from postrender.kube import Resource
from postrender.kube.annotations import HELM_EVENTS, HOOK
from postrender.kube.kinds import ACCESS
from postrender.needs.graph import Graph


def lacks(
    graph: Graph, schedule: Schedule, others: Sequence[Schedule] = ()
) -> Iterator[tuple[Resource, list[str], str]]:
    """Each with the events that it lacks, and why; but only where it could have them without harm.

    `others` apply the same stream, and may delete in mid-operation what `schedule` leaves in place.
    """
    release = graph.release
    if not any(map(schedule.is_ordinary, release)):
        # Helm may send the hooks alone, and then a workload that shares the account cannot be seen.
        return
    for hook in (resource for resource in release.of_kind(*ACCESS) if resource.helm_events):
        course, users = schedule.course(hook), [need.dependent for need in graph.needs_on(hook)]
        jobs = [user for user in users if user.helm_events - hook.helm_events and not graph.is_skipped(user)]
        # Without such a policy the deployer finds it in its way; and deleting it would take a twin along.
        can_be_renewed = course.is_temporary or schedule.renews(hook)
        if not (jobs and can_be_renewed and len(release.by_id.get(hook.id, ())) == 1):
            continue
        users += release.fenced(hook) if hook.kind == "NetworkPolicy" else ()
        # Anything else may be running when the object is renewed, and would lose its token or rights.
        if not all(user.runs_once and schedule.is_hook(user) for user in users):
            continue
        phases = {phase for job in jobs for phase in schedule.course(job).created} - {*course.created}
        if not course.is_temporary and not any(_is_lost(other, hook, jobs) for other in others):
            phases = _before_its_first_making(schedule, course, phases)
        # `helm test --logs` fails on a test hook that is no pod.
        wanted = {p.name for p in phases if p.operation != "test" or course.before[p] != "earlier phase"}
        if events := [event for event in HELM_EVENTS if event in wanted]:
            yield hook, events, f"{jobs[0]} also needs it in {listed(events)}"


def _is_lost(schedule: Schedule, hook: Resource, jobs: list[Resource]) -> bool:
    phases = ((job, phase) for job in jobs for phase in schedule.course(job).created)
    return any(schedule.standing(hook, job, phase) == "gone" for job, phase in phases)


def _before_its_first_making(schedule: Schedule, course: Course, wanted: set[Phase]) -> set[Phase]:
    """Any other event would recreate a hook that lasts, and so void its tokens."""
    early = [p for p in schedule.phases if p in wanted and p.operation == "install"]
    return {phase for phase in early[:1] if course.before[phase] != "earlier phase"}


def lacking_events(judge: Judge) -> Iterator[Finding]:
    """Where an unmet need does not say so already."""
    said = {verdict.need.prerequisite for verdict in judge.unmet if verdict.outcome == "never"}
    for hook, _, reason in lacks(judge.graph, judge.schedule) if judge.schedule.again == "upgrade" else ():
        if hook not in said:
            path = ("metadata", "annotations", HOOK)
            yield Finding(
                "hook-events", "warning", hook, f"is a hook for too few events: {reason}", path=path
            )
