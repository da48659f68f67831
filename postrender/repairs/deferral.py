"""Custom resources that plain Helm cannot install become hooks that follow a gate."""

from postrender.deployers.helm import MANIFEST, is_ordinary
from postrender.deployers.helm_hazards import HelmJudge
from postrender.kube import annotations as a
from postrender.kube.resource import Resource
from postrender.kube.webhooks import lacks_ca
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need
from postrender.needs.waits import Wait, api_wait
from postrender.repairs.added.jobs import JobPlan, helm_hook, job_objects, last_helm_hook, stand_in
from postrender.repairs.added.names import generated_name
from postrender.repairs.added.script import FORCE_VARIABLE
from postrender.repairs.model import Addition, Declined, Fix, Outcomes, Situation, Touch, annotate, declined
from postrender.repairs.reach import choose_wait
from postrender.repairs.turns import AFTER_APPLY, GATED, take_turns

_NEVER_DELETED = "never"
"""Helm knows no such policy, but naming any removes the default, which recreates a hook on each upgrade."""


def defer(situation: Situation) -> Outcomes:
    """One fix for the release, since a single object that Helm cannot install fails all of it."""
    assert situation.target.helm
    judge = HelmJudge(situation.target.helm, situation.graph)
    blocked: dict[Resource, list[Need]] = {}
    for resource in situation.release.custom:
        is_late_hook = "post-install" in resource.helm_events
        if situation.graph.is_skipped(resource) or not (is_late_hook or is_ordinary(resource)):
            continue
        event = "post-install" if is_late_hook else MANIFEST
        needs = [need for need in situation.graph.needs_of(resource) if need.cause in GATED]
        unmet = [need for need in needs if judge.judge(need, event)]
        if unmet and (is_late_hook or situation.settings["deferral"]):
            blocked[resource] = unmet
    if blocked:
        first = min(blocked, key=lambda resource: resource.id)
        try:
            yield _gate_and_defer(situation, first, blocked)
        except Declined as why:
            yield declined(first, "is not deferred, nor is any other custom resource", why)


def _gate_and_defer(situation: Situation, anchor: Resource, blocked: dict[Resource, list[Need]]) -> Fix:
    graph, settings = situation.graph, situation.settings
    deferred = [resource for resource in blocked if not resource.is_helm_hook]
    _check(situation, deferred)
    turns = take_turns(situation, list(blocked))
    client, mark = stand_in(situation, "gate"), _mark(situation, anchor, blocked)
    touches = [annotate(hook, a.HOOK_WEIGHT, weight, why) for hook, weight, why in turns.moved]
    additions: list[Addition] = []
    for number, (weight, members) in enumerate(turns.gates, 1):
        needs = [need for resource in members for need in _awaited(situation, resource)]
        waits = {wait[:2]: wait for need in needs for wait in _waits(graph, need, client)}
        schedule = helm_hook(AFTER_APPLY, weight)
        plan = JobPlan("gate", anchor, schedule, [*waits.values()], settings["waitSeconds"])
        reason = f"{needs[0].dependent} {needs[0]}"
        additions += [
            Addition(data, reason) for data in job_objects(situation, plan._replace(label=f"gate{number}"))
        ]
    for resource in deferred:
        touches += _as_hook(resource, turns.weights[resource.key], mark, f"it {blocked[resource][0]}")
    if deferred:
        additions += _keeper(situation, anchor, deferred)
    return Fix(anchor, touches, additions)


def _mark(situation: Situation, anchor: Resource, blocked: dict[Resource, list[Need]]) -> str:
    """Tells this release's deferred objects from those of the same name that another has taken over."""
    own = [r for r in situation.release if is_ordinary(r) and r not in blocked and not r.role]
    return generated_name(
        situation.release, min(own, key=lambda r: (not r.pod, r.id), default=anchor), "release"
    )


def _awaited(situation: Situation, resource: Resource) -> list[Need]:
    """As a post-install hook, the object meets every webhook of the release, not only those ahead of it."""
    return [
        need
        for need in situation.graph.needs_of(resource)
        if need.cause in GATED and need.until != "exists" and not need.prerequisite.in_crds_folder
    ]


def _waits(graph: Graph, need: Need, client: Resource) -> list[Wait]:
    waits = [choose_wait(graph, need, client)]
    if need.via and lacks_ca(need.via):
        waits.append(api_wait(graph, "bundle", need.via.id))
    return waits


def _check(situation: Situation, deferred: list[Resource]) -> None:
    graph = situation.graph
    if deferred and "deferral" in situation.limits.without:
        raise Declined("this version of the deployer cannot make a hook of a post-rendered object")
    for resource in deferred:
        situation.require_editable(resource)
        if not resource.has_name:
            raise Declined(f"{resource} has no fixed name")
        if cycle := graph.cycles.get(resource.key):
            raise Declined(f"the needs form a cycle: {cycle}")
    if not deferred or not situation.target.helm or not situation.target.helm.waits:
        return
    keys = {resource.key for resource in deferred}
    way_out = "and the deployer waits for it before any post-install hook; split the release in two"
    for resource in deferred:
        for need in graph.needs_on(resource):
            if need.dependent.key not in keys and is_ordinary(need.dependent) and need.cause is not Cause.CA:
                raise Declined(f"{need.dependent} needs {resource} to become ready, {way_out}")
    for absent in graph.absent:
        if absent.is_content and absent.dependent.pod and is_ordinary(absent.dependent):
            raise Declined(
                f"{absent.dependent} needs {absent.target}, which a custom resource may make, {way_out}"
            )


def _as_hook(resource: Resource, weight: int, mark: str, reason: str) -> list[Touch]:
    marks = {
        a.HOOK: ",".join(AFTER_APPLY),
        a.HOOK_WEIGHT: str(weight),
        a.HOOK_DELETE_POLICY: _NEVER_DELETED,
        a.DEFERRED: mark,
    }
    return [annotate(resource, key, value, reason) for key, value in marks.items()]


def _keeper(situation: Situation, anchor: Resource, deferred: list[Resource]) -> list[Addition]:
    """An upgrade deletes what has left the manifest, unless the live object says to keep it.

    Nor does `--force-conflicts` reach a hook, so the Job also clears what would conflict.
    """
    ordered = sorted(deferred, key=lambda resource: resource.id)
    waits = [api_wait(situation.graph, "keep", r.id, r.version, r.written_namespace) for r in ordered]
    # A second visit gives up our claim on the annotation, where the chart is about to set another value.
    waits += [wait._replace(verb="keep=again") for r, wait in zip(ordered, waits, strict=True) if r.is_kept]
    events = ("pre-upgrade", "pre-rollback")
    # After the author's hooks, which may be what repairs a broken operator.
    plan = JobPlan(
        "keep", anchor, last_helm_hook(situation, events), waits, situation.settings["waitSeconds"]
    )
    if situation.settings["forceConflicts"]:
        plan = plan._replace(variables={FORCE_VARIABLE: "true"})
    reason = "keeps Helm from deleting objects on the upgrade that first defers them"
    return [Addition(data, reason) for data in job_objects(situation, plan)]
