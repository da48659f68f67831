"""Which pods get a wait container: hook Jobs on strong evidence, and any that declares a need."""

from postrender.needs.model import Need
from postrender.needs.waits import Unobservable
from postrender.records import grouped
from postrender.repairs.model import Declined, Draft, Outcomes, Refusal


def inject_waits(draft: Draft) -> Outcomes:
    remotes = grouped((remote.dependent, remote) for remote in draft.graph.remote)
    for resource in (resource for resource in draft.release if resource.pod or resource in remotes):
        if (resource.pod and resource.pod.waiter) or not draft.may_edit(resource):
            continue
        needs = [need for need in draft.graph.needs_of(resource) if _wants_wait(draft, need)]
        try:
            if resource.pod and (needs or resource in remotes):
                from postrender.repairs.wait_container import with_waiter

                yield with_waiter(draft, resource, needs, remotes.get(resource, []))
            elif resource in remotes:
                raise Declined("it has no pod, and what it needs is outside the stream")
        except (Declined, Unobservable) as why:
            yield Refusal(resource, "gets no wait container", why)


def _wants_wait(draft: Draft, need: Need) -> bool:
    """A stated need always gets one. An inferred one does where it races, but in no test and no uninstall."""
    if need.retries or need.consequence != "crashes":
        return need.consequence == "fails" and not need.retries
    job = need.dependent
    operations = {p.operation for own in (draft.authored, *draft.schedules) for p in own.course(job).created}
    if need.until == "exists" or not draft.is_hook(job) or operations & {"uninstall", "test"}:
        return False
    phases = ((judge, phase) for judge in draft.judges for phase in judge.schedule.course(job).created)
    return any(judge.outcome(need, phase) in ("race", "tie") for judge, phase in phases)
