"""Jobs that delete custom resources while their operator still runs, and named leftovers after it."""

import re
from collections.abc import Iterator

from postrender.checks.assurances import removed_operators
from postrender.deployers.schedule import Position, Schedule
from postrender.digraph import components
from postrender.judge import Judge
from postrender.kube import ObjectId, Resource
from postrender.kube.annotations import DEFERRED
from postrender.needs.graph import Graph
from postrender.needs.waits import EVERY_NAMESPACE, Unobservable, Wait, api_wait
from postrender.records import grouped
from postrender.repairs.added.jobs import JobPlan, job_objects, last_hook, may_lack_rbac, refuse_interception
from postrender.repairs.added.script import (
    IMAGE_VARIABLE,
    MARK_VARIABLE,
    PROPAGATION_VARIABLE,
    STAMP_VARIABLE,
)
from postrender.repairs.model import Addition, Declined, Draft, Fix, Outcomes, Refusal
from postrender.repairs.pruning import release_mark, stamp_of, strays

_Operated = dict[tuple[str, str], Resource]
_PLAIN_WORD = re.compile(r"[\w.:/-]+")


def tear_down(draft: Draft, judge: Judge) -> Outcomes:
    schedule, release = judge.schedule, draft.release
    present = {job.role for job in release.of_kind("Job")}
    doomed = [resource for resource in release.custom if _is_ours_to_delete(judge, resource)]
    operated = removed_operators(judge)
    if (doomed or operated) and "teardown" not in present and not draft.settings["resourcePolicy"]:
        anchor = min([*operated.values()] or doomed, key=lambda resource: resource.id)
        reason = f"it deletes {doomed[0]} while the operator still runs" if doomed else ""
        reason = reason or f"it keeps {anchor} running until its custom resources are gone"
        plans = _teardown(draft, schedule, anchor, doomed, operated)
        yield from _fix(draft, "teardown", anchor, plans, reason)
    if draft.settings["leftovers"] and "leftovers" not in present:
        anchor = min((item for item in release if not item.role), key=lambda item: item.id)
        reason = "it deletes the objects that the setting `leftovers` names"
        yield from _fix(draft, "leftovers", anchor, _leftovers(draft, schedule, anchor), reason)


def _fix(draft: Draft, role: str, anchor: Resource, plans: Iterator[JobPlan], reason: str) -> Outcomes:
    try:
        additions = [Addition(data, reason) for plan in plans for data in job_objects(draft, plan)]
    except (Declined, Unobservable) as why:
        yield Refusal(anchor, f"gets no {role} Job for the uninstall", why)
        return
    if additions:
        yield Fix(anchor, (), additions)


def _plan(draft: Draft, role: str, anchor: Resource, position: Position, mark: str) -> JobPlan:
    settings = draft.settings
    variables = {MARK_VARIABLE: mark, PROPAGATION_VARIABLE: settings["deletionPropagation"].title()}
    seconds, fails = settings["teardownSeconds"], settings["teardownOnTimeout"] == "fail"
    return JobPlan(role, anchor, position, seconds=seconds, fails=fails, variables=variables)


def _teardown(
    draft: Draft, schedule: Schedule, anchor: Resource, doomed: list[Resource], operated: _Operated
) -> Iterator[JobPlan]:
    """Whatever may refuse the uninstall comes before anything is deleted, by us or by the author's hooks."""
    graph, release = draft.graph, draft.release
    marks = [resource.annotations[DEFERRED] for resource in release.custom if resource.is_deferred]
    (phase,) = schedule.hook_phases("before", "uninstall")
    # After the author's hooks, which find the objects in place as they would without us.
    mark = (
        min(filter(_is_plain, marks), default="true") if marks else release_mark(draft, schedule, (), anchor)
    )
    plan = _plan(draft, "teardown", anchor, last_hook(schedule, [phase]), mark)
    plan = plan._replace(lender=_lender(draft, anchor))
    served = list(served_kinds(graph, operated))
    opening = list(_owner(graph, schedule, anchor, doomed))
    if image := image_of(anchor) if any(not wait.is_in_a_namespace for wait in served) else "":
        opening.append(api_wait(graph, "alone", ObjectId("apps", "Deployment", EVERY_NAMESPACE, "")))
        plan = plan._replace(variables={**plan.variables, IMAGE_VARIABLE: image})
    left = [] if marks else list(_left_behind(graph, schedule, operated))
    if left:
        plan = plan._replace(variables={**plan.variables, STAMP_VARIABLE: stamp_of(())})
    # What our objects owned goes after them, and may need the operator as well.
    closing = [*left, *(wait._replace(verb="settled", is_guess=True) for wait in served if doomed or left)]
    check = served
    theirs = [schedule.level(hook) for hook in schedule.members(phase)]
    if served and (theirs or not doomed):
        first = schedule.hook_at([phase], min([0, *theirs]) - 2)
        guard = plan._replace(position=first, waits=opening + served + closing * (not doomed), label="guard")
        if not doomed:
            refuse_interception(draft, job_objects(draft, guard))
        yield guard
        check = []
    if doomed:
        yield plan._replace(waits=[*opening, *check, *_deletions(graph, doomed), *closing])


def _left_behind(graph: Graph, schedule: Schedule, operated: _Operated) -> Iterator[Wait]:
    """When the last deferred resource left the chart, nothing pruned it. Its CRD is about to take it along.

    The deployer can grant this, since it has given the operator the same right.
    """
    release = graph.release
    for wait in strays(graph, schedule) if operated and release.crds else ():
        assert wait.target
        kind = wait.target.group_kind
        if kind in operated and schedule.removes(release.crds[kind]) and not release.deletes_by_hook(kind[1]):
            is_within_reach = graph.operators.namespaces(operated[kind], *kind) is None
            if is_within_reach and graph.operators.may(operated[kind], *kind, {"delete"}):
                yield wait


def _is_plain(word: str) -> bool:
    """The kubelet expands nothing in it."""
    return bool(_PLAIN_WORD.fullmatch(word))


def image_of(operator: Resource) -> str:
    """Without its tag or digest."""
    images = [item.image for item in operator.pod.containers if not item.init] if operator.pod else []
    return next(filter(_is_plain, (re.sub(r"(?::[^/@]*)?(?:@.*)?$", "", image) for image in images)), "")


def _lender(draft: Draft, anchor: Resource) -> Resource | None:
    is_near = anchor.pod and anchor.namespace == draft.release.namespace.name
    return anchor if is_near and may_lack_rbac(draft.release) else None


def _owner(graph: Graph, schedule: Schedule, anchor: Resource, doomed: list[Resource]) -> Iterator[Wait]:
    """No hook is told the release's name, but Helm writes it on every ordinary object."""
    witnesses = [r for r in schedule.members(schedule.main) if r.has_name and r.core_kind != "Secret"]
    condemned = set(doomed)
    if witnesses:
        best = min(witnesses, key=lambda r: (r is not anchor, r in condemned, not r.is_server, r.id))
        yield api_wait(graph, "owner", best.id, best.version, best.written_namespace)


def _is_ours_to_delete(judge: Judge, resource: Resource) -> bool:
    """Helm would have deleted it, and now either does not, or does so after its operator.

    A finalizer may destroy data, so it gets to run only if a policy knows it or the author has written it.
    """
    graph, schedule = judge.graph, judge.schedule
    owned = (schedule.is_ordinary(resource) or resource.is_deferred) and resource.has_name
    if not owned or resource.is_kept or graph.is_skipped(resource):
        return False
    if (wish := graph.ruled(resource, "teardown")) is not None:
        return bool(wish)
    loses_it = any(schedule.course(r).is_removed for r in graph.operators.of(*resource.id.group_kind))
    is_known = bool(graph.described(resource)) or resource.has_finalizers
    is_stranded = is_known and graph.operators.finalizes(resource) and loses_it
    return resource.is_deferred or (is_stranded and not graph.release.deletes_by_hook(resource.kind))


def served_kinds(graph: Graph, operated: _Operated) -> Iterator[Wait]:
    """Waits until no object of another release relies on the operator."""
    for (group, kind), operator in operated.items():
        if not graph.release.deletes_by_hook(kind):
            namespaces = graph.operators.namespaces(operator, group, kind)
            for namespace in [EVERY_NAMESPACE] if namespaces is None else namespaces:
                yield api_wait(graph, "drained", ObjectId(group, kind, namespace, ""))


def _deletions(graph: Graph, doomed: list[Resource]) -> Iterator[Wait]:
    """Dependents are gone before what they need is deleted."""
    users = {r.key: [need.dependent.key for need in graph.needs_on(r) if not need.via] for r in graph.release}
    keys = {resource.key for resource in doomed}
    depth: dict[int, int] = {}
    for members in components(users, users):
        above = (depth[user] + (user in keys) for key in members for user in users[key] if user in depth)
        depth |= dict.fromkeys(members, max(above, default=0))
    rounds = grouped((depth[resource.key], resource) for resource in sorted(doomed, key=lambda item: item.id))
    for _, resources in sorted(rounds.items()):
        awaited = [resource for resource in resources if _is_awaited(graph, resource)]
        for verb, group in (("delete", resources), ("gone", awaited)):
            yield from (api_wait(graph, verb, r.id, r.version, r.written_namespace) for r in group)


def _is_awaited(graph: Graph, resource: Resource) -> bool:
    """An operator of another release finishes its work whenever it likes, as it does for plain Helm."""
    is_served_here = any(need.consequence == "untended" or need.via for need in graph.needs_of(resource))
    return is_served_here or bool(graph.ruled(resource, "teardown"))


def _leftovers(draft: Draft, schedule: Schedule, anchor: Resource) -> Iterator[JobPlan]:
    waits = []
    for verb in ("delete", "gone"):
        for entry in draft.settings["leftovers"]:
            written = entry.get("namespace", "")
            target = draft.release.identify(entry["kind"], written, entry["name"], entry.get("group"))
            waits.append(api_wait(draft.graph, verb, target, entry.get("version", ""), written))
    position = last_hook(schedule, schedule.hook_phases("after", "uninstall"))
    yield _plan(draft, "leftovers", anchor, position, "*")._replace(waits=waits)
