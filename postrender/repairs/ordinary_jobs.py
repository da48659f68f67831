"""Waits for ordinary Jobs and Pods. An upgrade cannot change their pod, so their name tells what is in it."""

from collections.abc import Callable

from postrender.digraph import components
from postrender.kube import Data, Resource
from postrender.kube import annotations as a
from postrender.needs.graph import Graph
from postrender.needs.model import Need
from postrender.needs.waits import Unobservable
from postrender.repairs.added.names import generated_name
from postrender.repairs.model import Addition, Amendment, Declined, Draft, Fix, Outcomes, Refusal, annotate
from postrender.repairs.wait_container import Guest, checked_guest
from postrender.repairs.waits import awaited
from postrender.stream import Edit, apply_edits, edits_between

_NAME = ("metadata", "name")


def with_waiters(draft: Draft, jobs: list[Resource]) -> Outcomes:
    """Each in the light of those that it needs, since its wait holds their new names."""
    edges = {job.key: [need.prerequisite.key for need in draft.graph.needs_of(job)] for job in jobs}
    for key in (key for members in components(edges, edges) for key in members if key in edges):
        job = draft.release.by_key[key]
        try:
            fix = _with_waiter(draft, job)
        except (Declined, Unobservable) as why:
            yield Refusal(job, "gets no wait container", why)
        else:
            yield fix
            if any(key in others for others in edges.values()):
                draft = draft.after([fix._replace(additions=())])


def _with_waiter(draft: Draft, job: Resource) -> Fix:
    if waiters := awaiting_by_name(draft.graph, job):
        raise Declined(f"it would need a new name, and {waiters[0].dependent} waits for this one")
    guest, reason = checked_guest(draft, job, *awaited(draft, job))
    marked = apply_edits(job.data, [annotate(job, a.RENAMED, job.name, reason).edit] * job.has_name)
    renamed, access = named_by_content(draft, marked, guest, keeps_name=not job.has_name)
    amendments = [Amendment(job, edit, reason) for edit in edits_between(job.data, renamed.data)]
    return Fix(job, amendments, [Addition(data, f"lets {renamed} read what it waits for") for data in access])


def awaiting_by_name(graph: Graph, job: Resource) -> list[Need]:
    """The needs on a Job that an author's init container waits for, by a command that names it."""
    return [
        need
        for need in graph.needs_on(job)
        if "initContainers" in need.path and need.consequence == "fails" and not need.is_guess
    ]


def named_by_content(
    draft: Draft, data: Data, guest: Callable[[Resource], Guest], keeps_name: bool
) -> tuple[Resource, list[Data]]:
    """The Job with its wait container, which may hold the Job's own name, and the RBAC for that."""

    def hosting(data: Data) -> tuple[Resource, list[Data]]:
        edits, access = guest(draft.release.resource(-1, data, None))
        return draft.release.resource(-1, apply_edits(data, edits), None), access

    job, access = hosting(data)
    if keeps_name:
        return job, access
    # Two characters are left for the index that a pod's host name may take.
    name = generated_name(draft.release, job, "run", content=job.data["spec"], spare=2)
    return hosting(apply_edits(data, [Edit("set", _NAME, name)]))
