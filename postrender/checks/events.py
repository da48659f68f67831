"""A hook's ServiceAccount, RBAC or NetworkPolicy that is not made afresh in every phase of that hook."""

from collections.abc import Iterator
from typing import NamedTuple

from postrender.deployers.schedule import Schedule
from postrender.findings import Finding
from postrender.judge.verdicts import Judge
from postrender.kube.annotations import HELM_EVENTS, HOOK
from postrender.kube.fields import mapping
from postrender.kube.kinds import ACCESS
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph


class Lack(NamedTuple):
    resource: Resource
    events: list[str]
    reason: str


def lacks(graph: Graph, schedule: Schedule) -> Iterator[Lack]:
    """Only where the object could have the events without harm."""
    release = graph.release
    if not any(map(schedule.is_ordinary, release)):
        # Helm may send the hooks alone, and then a workload that shares the account cannot be seen.
        return
    for resource in release.of_kind(*ACCESS):
        if not resource.helm_events:
            continue
        course, users = schedule.course(resource), [need.dependent for need in graph.needs_on(resource)]
        jobs = [
            user for user in users if user.helm_events - resource.helm_events and not graph.is_skipped(user)
        ]
        # Without such a policy the deployer finds it in its way; and deleting it would take a twin along.
        can_be_renewed = (course.is_temporary or schedule.renews(resource)) and len(
            release.by_id.get(resource.id, ())
        ) == 1
        if not jobs or not can_be_renewed:
            continue
        if resource.kind == "NetworkPolicy":
            users += release.selected(resource.namespace, mapping(resource.data, "spec", "podSelector"))
        # Anything else may be running when the object is renewed, and would lose its token or rights.
        if not all(user.runs_once and schedule.is_hook(user) for user in users):
            continue
        wanted = {
            phase.name
            for job in jobs
            for phase in schedule.course(job).created
            # `helm test --logs` fails on a test hook that is no pod.
            if phase not in course.created
            and (phase.operation != "test" or course.before[phase] != "earlier phase")
        }
        if events := [event for event in HELM_EVENTS if event in wanted]:
            yield Lack(resource, events, f"{jobs[0]} needs it, and also runs in {', '.join(events)}")


def lacking_events(judge: Judge) -> Iterator[Finding]:
    """Where an unmet need does not say so already."""
    if any(phase.pace == "in turn" for phase in judge.schedule.phases):
        said = {verdict.need.prerequisite for verdict in judge.unmet if verdict.outcome == "never"}
        for resource, _, reason in lacks(judge.graph, judge.schedule):
            if resource not in said:
                path, name = ("metadata", "annotations", HOOK), judge.schedule.name
                yield Finding(
                    "hook-events", "warning", resource, f"lacks an event: {reason}", path=path, deployer=name
                )
