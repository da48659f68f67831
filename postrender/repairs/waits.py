"""Which pods get a wait container: hook Jobs on strong evidence, and any that declares a need."""

from postrender.errors import Declined
from postrender.kube import Resource
from postrender.needs.model import Need, Remote
from postrender.repairs.model import Draft, Outcomes, Refusal

_AWAITED = ("fails", "crashes")


def inject_fixed_waits(draft: Draft) -> Outcomes:
    """These come first, since such a Job gets a new name, which other waits then hold."""
    if jobs := [job for job in _waiting(draft) if _is_fixed(draft, job)]:
        from postrender.repairs.ordinary_jobs import with_waiters

        yield from with_waiters(draft, jobs)


def inject_waits(draft: Draft) -> Outcomes:
    for resource in (resource for resource in _waiting(draft) if not _is_fixed(draft, resource)):
        try:
            if not resource.pod:
                raise Declined("it has no pod, and what it needs is outside the chart")
            from postrender.repairs.wait_container import with_waiter

            yield with_waiter(draft, resource, *awaited(draft, resource))
        except Declined as why:
            yield Refusal(resource, "gets no wait container", why)


def awaited(draft: Draft, resource: Resource) -> tuple[list[Need], list[Remote]]:
    needs = [need for need in draft.graph.needs_of(resource) if resource.pod and _wants_wait(draft, need)]
    return needs, draft.remotes.get(resource, [])


def _waiting(draft: Draft) -> list[Resource]:
    keen = {need.dependent for need in draft.graph.needs if need.consequence in _AWAITED} | {*draft.remotes}
    near = (item for item in draft.release if item in keen and not (item.pod and item.pod.waiter))
    return [resource for resource in near if any(awaited(draft, resource)) and draft.may_edit(resource)]


def _is_fixed(draft: Draft, resource: Resource) -> bool:
    """An upgrade would try to change its pod."""
    return resource.core_kind in ("Job", "Pod") and not draft.is_hook(resource)


def _wants_wait(draft: Draft, need: Need) -> bool:
    """A stated need gets one. An inferred one does where it races, but in no test, rollback or uninstall."""
    if need.retries or need.consequence not in _AWAITED:
        return False
    job = need.dependent
    phases = ((judge, phase) for judge in draft.judges for phase in judge.schedule.course(job).created)
    if need.consequence == "fails":
        # A new name has its price, and a wave may be enough.
        return not _is_fixed(draft, job) or any(
            judge.outcome(need, phase) != "met" for judge, phase in phases
        )
    operations = {p.operation for own in (draft.authored, *draft.schedules) for p in own.course(job).created}
    if need.until == "exists" or not draft.is_hook(job) or operations & {"rollback", "uninstall", "test"}:
        return False
    return any(judge.outcome(need, phase) in ("race", "tie") for judge, phase in phases)
