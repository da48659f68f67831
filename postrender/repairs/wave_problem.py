"""The constraints on a release's sync waves, and their solution."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from postrender.deployers import argocd
from postrender.deployers.argocd import HOISTED, SYNC_PHASES, is_hook, phases_of
from postrender.deployers.argocd_hazards import is_awaited
from postrender.deployers.base import STOPS_A_POD, Timing
from postrender.findings import Finding
from postrender.kube.annotations import HOOK_WEIGHT, SYNC_WAVE
from postrender.kube.kinds import CRD
from postrender.kube.resource import Resource
from postrender.needs.ingress import awaits_traffic
from postrender.needs.model import Cause, Need
from postrender.needs.unseen import Unseen
from postrender.repairs import conversions
from postrender.repairs.companions import Companions, lacks_a_need
from postrender.repairs.conversions import Conversion
from postrender.repairs.model import Situation, declined
from postrender.repairs.ordering import constraint_for
from postrender.repairs.solver import Conflict, Constraint, Firmness, Solution, solve

WHAT = "sync waves are left as they are"


class WaveProblem:
    """Nodes are the keys of the objects; negative nodes stand for a place between them."""

    def __init__(self, situation: Situation, planned: list[Conversion], last_unawaited: int | None) -> None:
        self._situation, self._graph, self._planned = situation, situation.graph, planned
        self.converted = {hook.key: conversion.phase for conversion in planned for hook in conversion.hooks}
        self.refusals: list[Finding] = []
        self._members = {
            phase: [r for r in situation.release if phase in phases_of(r)] for phase in SYNC_PHASES
        }
        top = max([0, *(r.wave for r in self._members["Sync"] if r.key not in self.converted)])
        self._start = {r.key: top if r.key in self.converted else r.wave for r in situation.release}
        self._awaited_as_it_is = {r.key for r in situation.release if is_awaited(r, last_unawaited)}
        self._awaited: set[int] = set()
        self._orders_deletion = True
        self._demanded = {
            need.prerequisite.key
            for need in self._graph.needs
            if need.cause is Cause.DECLARED or need.dependent.key in self.converted
        }

    def solve(self) -> Solution:
        """A sync that passes is not put at risk for the sake of the deletion."""
        solution = self._settle()
        if self._awaits_crds(solution):
            refusals, self._orders_deletion = self.refusals, False
            modest = self._settle()
            if not self._awaits_crds(modest):
                return modest
            self.refusals = refusals
        return solution

    def _awaits_crds(self, solution: Solution) -> bool:
        """Argo CD sees new CRDs late, and a sync that awaits several then fails once or stands still."""
        crds = (crd.key for crd in self._graph.release.of_kind(CRD))
        moved = sum(key in solution.reasons and key not in self._awaited_as_it_is for key in crds)
        return bool(moved > self._situation.settings["mostAwaitedCrds"])

    def _settle(self) -> Solution:
        """Argo CD waits for what moves, and an object that may be Degraded then needs more."""
        strict = {r.key for r in self._graph.release.custom if argocd.health_of(self._graph, r) == "strict"}
        self._awaited = set(self._awaited_as_it_is)
        while True:
            solution = self._solve()
            if not (moved := (strict - self._awaited) & solution.reasons.keys()):
                return solution
            self._awaited |= moved

    def _solve(self) -> Solution:
        self.refusals = []
        constraints = list(self._needs())
        for conversion in self._planned:
            held = {r.key: r.wave for r in self._members["Sync"] if self._is_held(r)}
            constraints += conversions.constraints_of(self._graph, conversion, held)
        if all(item.firmness in (Firmness.FIXED, Firmness.PREFERENCE) for item in constraints):
            return Solution(self._start, {}, {}, constraints)
        constraints += [*self._authored_order(), *self._unseen()]
        pinned = {resource.key for resource in self._situation.release if self._is_pinned(resource)}
        given_up: dict[Hashable, Conflict] = {}
        while True:
            companions = Companions(self._graph, self._start, pinned, self._new_node)
            solution = solve(self._start, constraints, pinned)
            while not solution.given_up and (company := companions.constraints(solution)):
                solution = solve(self._start, solution.kept + company, pinned)
            if not solution.given_up:
                return solution._replace(given_up=given_up)
            given_up |= solution.given_up
            constraints = [c for c in constraints if c.firmness is Firmness.FIXED or c.group not in given_up]

    def _new_node(self, wave: int) -> int:
        node = -len(self._start) - 1
        self._start[node] = wave
        return node

    def _is_pinned(self, resource: Resource) -> bool:
        """In an earlier wave, Argo CD would wait for ever for what cannot become healthy there."""
        is_synced_pod = resource.pod and "Sync" in phases_of(resource)
        return bool(
            not self._situation.may_edit(resource)
            or self._graph.ruling(resource, "syncWave")
            or (resource.pod and argocd.why_it_may_hang(resource))
            or awaits_traffic(self._graph, resource)
            or (argocd.health_of(self._graph, resource) == "unsteady" and resource.key not in self._demanded)
            or (is_synced_pod and lacks_a_need(self._graph, resource, STOPS_A_POD))
        )

    def _is_held(self, resource: Resource) -> bool:
        """It keeps its place after earlier authored waves. A passive object has none unless given one."""
        placed = not is_hook(resource) and (
            SYNC_WAVE in resource.annotations or HOOK_WEIGHT in resource.annotations
        )
        return resource.key not in self.converted and (placed or not resource.is_passive)

    def _authored_order(self) -> Iterator[Constraint]:
        for members in self._members.values():
            waves: dict[int, list[Resource]] = defaultdict(list)
            for resource in members:
                if resource.key not in self.converted:
                    waves[resource.wave].append(resource)
            previous = None
            for wave in sorted(waves):
                border = self._new_node(wave)
                for resource in waves[wave]:
                    yield Constraint(
                        resource.key, border, 0, f"authored wave {wave} stays ahead of later waves"
                    )
                    if previous and self._is_held(resource):
                        yield Constraint(previous, resource.key, 1, "")
                if previous:
                    yield Constraint(previous, border, 1, "")
                previous = border

    def _unseen(self) -> Iterator[Constraint]:
        """What was there in time for a pod or an operator's resource still is."""
        unseen, synced = Unseen(self._graph), self._members["Sync"]
        pairs = [
            (need.prerequisite, workload, need.reason)
            for workload in synced
            if workload.pod
            for need in unseen.settings_of(workload)
        ]
        on_host = {r.key for r in synced if r.pod and r.pod.spec.get("hostNetwork") is True}
        for agent in unseen.network_agents:
            awaited = (
                r for r in synced if r.pod or (r.is_custom and argocd.health_of(self._graph, r) != "none")
            )
            pairs += [(agent, r, "it gives pods their network") for r in awaited if r.key not in on_host]
        for first, second, why in pairs:
            if "Sync" in phases_of(first) and self._start[first.key] <= self._start[second.key]:
                yield Constraint(first.key, second.key, 0, f"{second} moves, and may need it ({why})")

    def _needs(self) -> Iterator[Constraint]:
        by_dependent: dict[int, list[Constraint]] = defaultdict(list)
        refused: set[int] = set()
        for index, need in enumerate([*self._graph.needs, *self._graph.mentions]):
            for phase in argocd.sync_phases(need.dependent):
                gap = None if need.is_mention else self._gap(need, phase)
                if phase in phases_of(need.prerequisite):
                    constraint = self._keep(need, index) if gap is None else self._require(need, gap)
                    by_dependent[need.dependent.key] += [constraint] if constraint else []
                    if constraint and constraint.firmness is Firmness.NEED and (why := self._objection(need)):
                        refused.add(need.dependent.key)
                        self.refusals.append(declined(need.dependent, WHAT, why))
                elif gap is not None and need.via and argocd.timing(need, phase) is not Timing.EARLIER:
                    # Its CA comes in a later phase, and no wave for the backend alone would let it in.
                    refused.add(need.dependent.key)
        for key, constraints in by_dependent.items():
            is_left = key in refused or self._graph.is_skipped(self._graph.release.by_key[key])
            yield from (item for item in constraints if not is_left or item.firmness is not Firmness.NEED)

    def _gap(self, need: Need, phase: str) -> int | None:
        gap = argocd.wave_gap(self._graph, need, phase, need.dependent.key in self._awaited)
        other = need.prerequisite
        follows = other.is_passive or need.until != "exists"
        return 1 if gap == 0 and self.converted.get(need.dependent.key) == "PreSync" and follows else gap

    def _require(self, need: Need, gap: int) -> Constraint:
        keys = need.dependent.key, need.prerequisite.key
        constraint = constraint_for(need, gap, self._start[keys[1]] + gap <= self._start[keys[0]])
        if phase := self.converted.get(keys[0]) or self.converted.get(keys[1]):
            return constraint._replace(firmness=Firmness.CONVERSION, group=phase)
        return constraint

    def _keep(self, need: Need, index: int) -> Constraint | None:
        """A need that asks for no wave of its own still takes its prerequisite along where it can."""
        other = need.prerequisite
        if self._start[other.key] > self._start[need.dependent.key] or not argocd.is_in_force(need, "Sync"):
            return None
        constraint = constraint_for(need, 0, True)
        if need.cause in HOISTED or need.cause in (Cause.BACKEND, Cause.CA):
            return constraint
        if self._is_pinned(other) or argocd.why_it_may_hang(other) or need.dependent.key in self.converted:
            return None
        reason = f"{need.dependent} moves, and may need it ({need.reason})"
        return constraint._replace(reason=reason, firmness=Firmness.PREFERENCE, group=("preference", index))

    def _objection(self, need: Need) -> str | None:
        resource, other = need.dependent, need.prerequisite
        is_for_deletion = need.cause is Cause.OPERATOR and argocd.needs_its_operator_to_go(
            self._graph, resource
        )
        if is_for_deletion and not self._orders_deletion:
            return (
                f"{other} would take its CRDs into an earlier wave, where a first sync may fail or stall on "
                "them; install the CRDs apart, or raise the setting `mostAwaitedCrds`"
            )
        if other.wave > resource.wave and self._is_held(other):
            return f"it needs {other}, which the chart puts in a later wave, and authored order is kept"
        return None
