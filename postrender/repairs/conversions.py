"""Hooks that Argo CD must run in the Sync phase, among the ordinary objects."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from postrender.deployers import argocd
from postrender.deployers.argocd import phases_of, sync_order, sync_phases
from postrender.deployers.argocd_hazards import stalls
from postrender.deployers.base import STOPS_A_POD, Timing
from postrender.digraph import reachable
from postrender.findings import Finding
from postrender.kube.annotations import ARGO_HOOK
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need
from postrender.needs.unseen import Unseen
from postrender.repairs.model import Declined, Situation, Touch, annotate, declined
from postrender.repairs.solver import Constraint, Firmness

WHAT = "is not made a Sync hook"


class Conversion(NamedTuple):
    phase: str
    seed: Resource
    hooks: list[Resource]
    """In the order in which they run."""
    touches: list[Touch]


def conversions(situation: Situation) -> Iterator[Conversion | Finding]:
    for phase, needs in (
        ("PreSync", _needs_of_early_jobs(situation)),
        ("PostSync", _needs_for_late_hooks(situation)),
    ):
        seeds = {
            (need.dependent if phase == "PreSync" else need.prerequisite): need for need in reversed(needs)
        }
        if seeds:
            try:
                yield _convert(situation, phase, seeds)
            except Declined as why:
                yield declined(min(seeds, key=sync_order), WHAT, why)


def _is_too_late(graph: Graph, need: Need, phase: str) -> bool:
    return (
        phase in phases_of(need.dependent)
        and argocd.timing(need, phase) is Timing.LATER
        and argocd.wave_gap(graph, need, phase) is not None
    )


def _needs_of_early_jobs(situation: Situation) -> list[Need]:
    graph = situation.graph
    return [
        need
        for need in graph.needs
        if need.dependent.runs_once and not graph.is_skipped(need.dependent)
        if _is_too_late(graph, need, "PreSync") and "Sync" in phases_of(need.prerequisite)
    ]


def _needs_for_late_hooks(situation: Situation) -> list[Need]:
    graph = situation.graph
    return [
        need
        for need in graph.needs
        if need.cause in STOPS_A_POD and (need.prerequisite.runs_once or need.prerequisite.is_passive)
        if _is_too_late(graph, need, "Sync")
    ]


def _convert(situation: Situation, phase: str, seeds: dict[Resource, Need]) -> Conversion:
    reasons = {hook: f"{need.dependent} {need}" for hook, need in seeds.items()}
    jobs = sorted((hook for hook in seeds if not hook.is_passive), key=sync_order)
    members = sorted((hook for hook in situation.release if phase in phases_of(hook)), key=sync_order)
    for hook in members if jobs else ():
        if (
            phase == "PreSync"
            and not hook.is_passive
            and (hook.wave, hook.name) > (jobs[0].wave, jobs[0].name)
        ):
            reasons.setdefault(hook, f"it runs after {jobs[0]}, which becomes a Sync hook")
        if (
            phase == "PostSync"
            and (hook.wave, hook.name) < (jobs[-1].wave, jobs[-1].name)
            and not hook.is_passive
        ):
            reasons.setdefault(hook, f"it runs before {jobs[-1]}, which becomes a Sync hook")
    for hook in list(reasons):
        for need in situation.graph.needs_of(hook):
            other = need.prerequisite
            follows = phase == "PostSync" or other.core_kind == "PersistentVolumeClaim"
            if follows and sync_phases(other) == [phase]:
                reasons.setdefault(other, f"{hook} {need}")
    if phase == "PreSync":
        _keep_upgrade_hooks_ahead(situation.graph, list(reasons))
    touches = []
    for hook in sorted(reasons, key=sync_order):
        situation.require_editable(hook)
        if sync_phases(hook) != [phase]:
            raise Declined(f"{hook} runs in several phases, which share one wave; split it in two")
        kept = [name for name in hook.annotation_items(ARGO_HOOK) if name != phase]
        touches.append(annotate(hook, ARGO_HOOK, ",".join(["Sync", *kept]), reasons[hook]))
    return Conversion(phase, min(seeds, key=sync_order), [touch.resource for touch in touches], touches)


def _keep_upgrade_hooks_ahead(graph: Graph, hooks: list[Resource]) -> None:
    """Such a hook prepares a workload for its change, and as a Sync hook it would come after that."""
    unseen = Unseen(graph)
    likely = [need for hook in hooks if hook.pod for need in unseen.of(hook)]
    ahead = _needed_by(graph, hooks, likely)
    for need in (*graph.needs, *graph.mentions, *likely):
        hook, other = need.dependent, need.prerequisite
        is_for_upgrades = "pre-upgrade" in hook.helm_events and "pre-install" not in hook.helm_events
        talks = need.cause in (Cause.ADDRESS, Cause.MENTION) and (other.is_server or other.is_custom)
        if is_for_upgrades and talks and hook in hooks and other.key in ahead and not other.is_any_hook:
            raise Declined(
                f"{hook} is for upgrades only, and would run after {other} has changed; "
                "switch it off for the first sync"
            )


def constraints_of(graph: Graph, conversion: Conversion, held: dict[int, int]) -> Iterator[Constraint]:
    """`graph` is of the release with the conversion made; `held` has the waves that keep their order."""

    def constraint(earlier: Resource, later: Resource, gap: int, reason: str) -> Constraint:
        return Constraint(earlier.key, later.key, gap, reason, Firmness.CONVERSION, conversion.phase)

    chain = [
        hook for hook in conversion.hooks if not hook.is_passive and hook.core_kind != "PersistentVolumeClaim"
    ]
    for earlier, later in pairwise(chain):
        yield constraint(earlier, later, int(earlier.wave < later.wave), f"it stays ahead of {later}")
    if conversion.phase != "PreSync":
        return
    unseen = Unseen(graph)
    likely = [n for hook in chain if hook.pod for n in unseen.of(hook) if "Sync" in phases_of(n.prerequisite)]
    for need in likely:
        reason = f"{need.dependent} moves, and may need it ({need.reason})"
        yield constraint(need.prerequisite, need.dependent, int(need.until == "ready"), reason)
    needed = _needed_by(graph, [*chain, *unseen.network_agents], likely)
    floor = max((held[key] for key in needed if key in held), default=None)
    for other in graph.release:
        # Sharing the last wave with a hook would also make Argo CD wait for what may never be healthy.
        is_support = other.is_custom and graph.policy.describe(*other.id[:2]).get("supportsPods")
        follows = other.pod or (other.is_custom and not is_support) or stalls(graph, other)
        is_later_work = follows and other.key in held and other.key not in needed
        if is_later_work and (floor is None or held[other.key] >= floor):
            yield constraint(chain[-1], other, 1, f"it ran before {other}, as a PreSync hook")


def _needed_by(graph: Graph, hooks: list[Resource], likely: list[Need]) -> set[int]:
    """With a database go the data stores that it names, and the other workloads of its subchart."""
    own_charts = {hook.chart for hook in hooks}
    charts: dict[str, int] = {}
    edges = defaultdict(list)
    for need in (*graph.needs, *likely):
        if argocd.is_in_force(need, "Sync"):
            edges[need.dependent.key].append(need.prerequisite.key)
    for mention in graph.mentions:
        if mention.until == "ready" and not mention.dependent.runs_once:
            edges[mention.dependent.key].append(mention.prerequisite.key)
    for workload in graph.release.workloads:
        if workload.chart not in own_charts and workload.is_long_running:
            chart = charts.setdefault(workload.chart, -1 - len(charts))
            edges[workload.key].append(chart)
            edges[chart].append(workload.key)
    return reachable((hook.key for hook in hooks), edges)
