"""An ordinary Job with a TTL becomes a Sync hook, which Argo CD does not create again when it has gone."""

from postrender.judge import Judge, health_of, stalls
from postrender.kube import Resource
from postrender.kube.annotations import ARGO_DELETE_POLICY, ARGO_HOOK
from postrender.needs.mesh import mesh_marker
from postrender.repairs.model import Declined, Draft, Fix, Outcomes, Refusal, annotate

_WHAT = "is not made a Sync hook"
_REASON = "it deletes itself, and Argo CD would create it again and again unless it is a hook"


def hook_expiring_jobs(draft: Draft, judge: Judge) -> Outcomes:
    schedule = judge.schedule
    jobs = [job for job in draft.release.of_kind("Job") if job.expires and schedule.is_ordinary(job)]
    jobs = [job for job in jobs if draft.may_edit(job) and not job.role]
    if not jobs:
        return
    has_company = any(schedule.is_ordinary(other) and not other.expires for other in draft.release)
    obstacle = _newly_awaited(draft, judge, jobs)
    for job in jobs:
        try:
            if not has_company:
                raise Declined("the Application would hold only hooks, so no change would start a sync")
            if obstacle and not schedule.awaits(job, schedule.main):
                raise Declined(obstacle)
            _check(judge, job)
        except Declined as why:
            yield Refusal(job, _WHAT, why)
        else:
            yield _fix(job)


def _fix(job: Resource) -> Fix:
    policies = dict.fromkeys([*job.annotation_items(ARGO_DELETE_POLICY), "BeforeHookCreation"])
    marks = {ARGO_HOOK: "Sync", ARGO_DELETE_POLICY: ",".join(policies)}
    return Fix(job, [annotate(job, key, value, _REASON) for key, value in marks.items()])


def _check(judge: Judge, job: Resource) -> None:
    for need in judge.graph.needs_on(job):
        if need.dependent.is_long_running and need.consequence == "fails":
            why = f"each new pod of {need.dependent} looks for it, and a deleted hook does not come back"
            raise Declined(f"{why}. Drop its TTL")
    if not judge.schedule.awaits(job, judge.schedule.main) and (doubt := _may_not_finish(judge, job)):
        raise Declined(f"it {doubt}, and the sync would wait for it")


def _newly_awaited(draft: Draft, judge: Judge, jobs: list[Resource]) -> str | None:
    """A hook in the last of several waves makes the sync wait for all of that wave."""
    before, main = judge.schedule, judge.schedule.main
    hooked = draft.after([_fix(job) for job in jobs])
    after, keys = hooked.schedules[draft.judges.index(judge)], {job.key for job in jobs}
    for other in (other for other in before.members(main) if other.key not in keys):
        is_new = not before.awaits(other, main) and after.awaits(hooked.release.by_key[other.key], main)
        if is_new and (why := _may_not_finish(judge, other)):
            return f"the sync would then wait for {other}, which {why}. Give the Job an earlier wave"
    return None


def _may_not_finish(judge: Judge, resource: Resource) -> str | None:
    graph, schedule = judge.graph, judge.schedule
    if resource.runs_once and (marker := mesh_marker(graph, resource)):
        return f"has a sidecar that may never end ({marker})"
    if resource.is_custom and not health_of(graph, resource):
        return "is of a kind whose health no policy describes"
    if resource.key in graph.cycles:
        return "waits for itself"
    for need in (need for need in graph.needs_of(resource) if need.stops_the_dependent):
        if judge.standing(need, schedule.main) in ("later phase", "never"):
            return f"needs {need.prerequisite}"
    return stalls(graph, schedule, resource)
