"""Custom resources that plain Helm cannot install become hooks that follow a gate."""

from collections import defaultdict

from postrender.deployers.helm import MANIFEST, is_ordinary
from postrender.deployers.helm_hazards import HelmJudge
from postrender.digraph import components, reachable
from postrender.kube import annotations as a
from postrender.kube.resource import Resource
from postrender.kube.webhooks import lacks_ca
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need
from postrender.needs.waits import Wait, api_wait
from postrender.plan.added.jobs import JobPlan, helm_hook, job_objects, stand_in
from postrender.plan.model import Addition, Declined, Fix, Outcomes, Situation, Touch, annotate, declined
from postrender.plan.reach import choose_wait

AFTER_APPLY = ("post-install", "post-upgrade", "post-rollback")
_GATED = frozenset({Cause.CRD, Cause.KIND, Cause.WEBHOOK})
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
        needs = [need for need in situation.graph.needs_of(resource) if need.cause in _GATED]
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
    turns = _turns(graph, blocked)
    client = stand_in(situation, "gate")
    # Each turn takes a weight; a gate takes two more.
    span = len(set(turns.values())) + 2 * len({gate for gate, _ in turns.values()})
    weight = _first_weight(situation, list(blocked), span)
    touches: list[Touch] = []
    additions: list[Addition] = []
    by_turn: dict[int, dict[int, list[Resource]]] = defaultdict(lambda: defaultdict(list))
    for resource, (gate, depth) in sorted(turns.items(), key=lambda item: item[1]):
        by_turn[gate][depth].append(resource)
    for number, depths in enumerate(by_turn.values(), 1):
        needs = [
            need for group in depths.values() for resource in group for need in _awaited(situation, resource)
        ]
        waits = {wait[:2]: wait for need in needs for wait in _waits(graph, need, client)}
        plan = JobPlan(
            "gate", anchor, helm_hook(AFTER_APPLY, weight + 1), [*waits.values()], settings["waitSeconds"]
        )
        reason = f"{needs[0].dependent} {needs[0]}"
        additions += [
            Addition(data, reason) for data in job_objects(situation, plan._replace(label=f"gate{number}"))
        ]
        weight += 2
        for group in depths.values():
            touches += [
                t for r in group if not r.is_helm_hook for t in _as_hook(r, weight, f"it {blocked[r][0]}")
            ]
            weight += 1
    if deferred:
        additions += _keeper(situation, anchor, deferred)
    return Fix(anchor, touches, additions)


def _awaited(situation: Situation, resource: Resource) -> list[Need]:
    """As a post-install hook, the object meets every webhook of the release, not only those ahead of it."""
    return [
        need
        for need in situation.graph.needs_of(resource)
        if need.cause in _GATED and need.until != "exists" and not need.prerequisite.in_crds_folder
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
        is_content = absent.target.kind in ("Secret", "ConfigMap") and not absent.pulls_images
        if is_content and absent.dependent.pod and is_ordinary(absent.dependent):
            raise Declined(
                f"{absent.dependent} needs {absent.target}, which a custom resource may make, {way_out}"
            )


def _edges(graph: Graph) -> dict[int, list[Need]]:
    """What must work for an object to work. Built-in objects were sent before any webhook was in force."""
    return {
        resource.key: [need for need in graph.needs_of(resource) if resource.is_custom or not need.via]
        for resource in graph.release
    }


def _turns(graph: Graph, blocked: dict[Resource, list[Need]]) -> dict[Resource, tuple[int, int]]:
    """Each object's gate, and its depth behind that gate. A gate comes after all that it waits for."""
    needs = _edges(graph)
    turn: dict[int, tuple[int, int]] = {}
    by_key = graph.release.by_key
    for members in components(needs, {key: [n.prerequisite.key for n in out] for key, out in needs.items()}):
        latest = (-1, 0)
        for need in (need for key in members for need in needs[key] if need.prerequisite.key in turn):
            gate, depth = turn[need.prerequisite.key]
            is_gated = need.cause in _GATED and need.until != "exists" and need.dependent in blocked
            latest = max(
                latest, (gate + 1, 0) if is_gated else (gate, depth + (need.prerequisite in blocked))
            )
        if any(by_key[key] in blocked for key in members):
            latest = max(latest, (0, 0))
        turn |= dict.fromkeys(members, latest)
    return {resource: turn[resource.key] for resource in blocked}


def _first_weight(situation: Situation, blocked: list[Resource], span: int) -> int:
    """Ahead of the author's hooks, as ordinary objects are, but after those that the objects need."""
    release = situation.release
    edges = {key: [need.prerequisite.key for need in out] for key, out in _edges(situation.graph).items()}
    hooks = [hook for hook in release if hook.helm_events & {*AFTER_APPLY}]
    needed = reachable((resource.key for resource in blocked), edges) - {resource.key for resource in blocked}
    if weights := [hook.weight for hook in hooks if hook.key in needed and not hook.is_passive]:
        return max(weights) + 1
    return min([0, *(hook.weight for hook in hooks)]) - span


def _as_hook(resource: Resource, weight: int, reason: str) -> list[Touch]:
    marks = {
        a.HOOK: ",".join(AFTER_APPLY),
        a.HOOK_WEIGHT: str(weight),
        a.HOOK_DELETE_POLICY: _NEVER_DELETED,
        a.DEFERRED: "true",
    }
    return [annotate(resource, key, value, reason) for key, value in marks.items()]


def _keeper(situation: Situation, anchor: Resource, deferred: list[Resource]) -> list[Addition]:
    """An upgrade deletes what has left the manifest, unless the live object says to keep it."""
    waits = [api_wait(situation.graph, "keep", r.id, r.version, r.written_namespace) for r in deferred]
    events = ("pre-upgrade", "pre-rollback")
    # After the author's hooks, which may be what repairs a broken operator.
    weight = max([0, *(hook.weight for hook in situation.release if hook.helm_events & {*events})]) + 2
    plan = JobPlan("keep", anchor, helm_hook(events, weight), waits, situation.settings["waitSeconds"])
    reason = "keeps Helm from deleting objects on the upgrade that first defers them"
    return [Addition(data, reason) for data in job_objects(situation, plan)]
