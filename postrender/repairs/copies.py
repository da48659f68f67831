"""Hook copies: what a pre-install or post-delete hook needs, at a moment when the original is not there."""

from functools import partial

from postrender.deployers.schedule import Course, Phase, Schedule
from postrender.kube import Data, Resource
from postrender.kube import annotations as a
from postrender.needs.model import Need
from postrender.needs.waits import Unobservable
from postrender.repairs.model import Addition, Declined, Draft, Fix, Outcomes, Refusal

_APPLY_OPTIONS = ("ServerSideApply=true", "Replace=true")


def copy_for_hooks(draft: Draft) -> Outcomes:
    hooks = (hook for hook in draft.release.workloads if _may_use_copies(draft, hook))
    jobs = [job for job in hooks if any(_is_missing(draft, job, need) for need in draft.graph.needs_of(job))]
    if not jobs:
        return
    from postrender.repairs.copying import Copying

    copying = Copying(draft, "hook", "copy")
    for job in jobs:
        try:
            copying.add(job, partial(_is_missing, draft, job))
        except Declined as why:
            yield Refusal(job, "gets no copies of what it needs", why)
    if copying.users:
        from postrender.repairs.sweeping import sweep

        copies, additions = [], []
        for original, users in copying.users.items():
            copy = copying.copy_of(original, _marks(draft, original, users, copying.leads[original]))
            copies.append((copy, users))
            additions.append(
                Addition(copy, f"{users[0]} needs this copy, because {original} is not there when it runs")
            )
        first = next(iter(copying.users.values()))[0]
        try:
            additions += sweep(draft, copies)
        except (Declined, Unobservable) as why:
            yield Refusal(first, "may leave the copies made for it behind under Argo CD", why)
        yield Fix(first, copying.amendments, additions)


def gets_copies(draft: Draft, hook: Resource) -> bool:
    from postrender.repairs.copying import Copying

    try:
        Copying(draft, "hook", "copy").add(hook, partial(_is_missing, draft, hook))
    except Declined:
        return False
    return True


def _may_use_copies(draft: Draft, hook: Resource) -> bool:
    """It ends, or is deleted, no later than they are."""
    if not draft.is_hook(hook) or not draft.may_edit(hook) or hook.role:
        return False
    courses = (schedule.course(hook) for schedule in draft.schedules)
    return hook.runs_once or all(item.is_temporary and not _is_for_an_uninstall(item) for item in courses)


def _is_for_an_uninstall(course: Course) -> bool:
    return any(phase.operation == "uninstall" for phase in course.created)


def _is_missing(draft: Draft, hook: Resource, need: Need) -> bool:
    """When `hook` runs. An author's hook may gain an event."""
    if need.via or need.prerequisite.core_kind in ("Namespace", "NetworkPolicy"):
        return False
    own = need if need.dependent is hook else need._replace(dependent=hook)
    return any(
        judge.standing(own, phase) in ("later phase", "gone")
        for judge in draft.judges
        for phase in judge.schedule.course(hook).created
        if _is_for_a_copy(judge.schedule, phase, hook)
        if not (phase.pace == "in turn" and judge.schedule.is_hook(need.prerequisite))
    )


def _is_for_a_copy(schedule: Schedule, phase: Phase, hook: Resource) -> bool:
    """Where steps await health, a Job moves to the original instead. What nobody awaits stops nothing."""
    if hook.runs_once:
        return phase.awaits != "health"
    return bool(phase.hooks) and schedule.awaits(hook, phase)


def _marks(draft: Draft, original: Resource, jobs: list[Resource], lead: int) -> Data:
    events = {event for job in jobs for event in job.helm_events}
    marks = {
        a.HOOK: ",".join(event for event in a.HELM_EVENTS if event in events),
        a.HOOK_WEIGHT: str(min(job.weight for job in jobs) - 1),
        a.HOOK_DELETE_POLICY: "before-hook-creation,hook-succeeded,hook-failed",
    }
    for schedule in draft.schedules:
        marks = schedule.marks_ahead_of(jobs, marks)
    marks |= {key: str(int(marks[key]) - lead + 1) for key in (a.HOOK_WEIGHT, a.SYNC_WAVE) if key in marks}
    marks[a.FOR] = original.stored_name
    # Without these, Argo CD cannot apply a large object.
    options = [item for item in original.annotation_items(a.SYNC_OPTIONS) if item in _APPLY_OPTIONS]
    if options and draft.judges_by("wave"):
        marks[a.SYNC_OPTIONS] = ",".join(options)
    return marks
