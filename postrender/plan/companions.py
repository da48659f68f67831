"""A workload that moves to an earlier wave does not go alone.

Argo CD will now wait for it, so whatever it may need without saying so has to be there too.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Set

from postrender.deployers import argocd
from postrender.deployers.argocd import phases_of
from postrender.deployers.argocd_hazards import stalls
from postrender.deployers.base import Timing
from postrender.digraph import reachable
from postrender.kube.fields import number
from postrender.kube.kinds import CRD
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.graph import Graph
from postrender.needs.model import Cause
from postrender.plan.solver import Constraint, Solution

_STAY = frozenset({"PersistentVolumeClaim", "CronJob", "PodDisruptionBudget", CRD, "Namespace"})
_SHORT_TTL = 60


class Companions:
    def __init__(
        self, graph: Graph, start: dict[int, int], pinned: Set[int], new_node: Callable[[int], int]
    ) -> None:
        self._graph, self._start, self._pinned, self._new_node = graph, start, pinned, new_node
        self._synced = [resource for resource in graph.release if "Sync" in phases_of(resource)]
        self._charts: dict[str, list[Resource]] = defaultdict(list)
        for resource in self._synced:
            self._charts[resource.chart].append(resource)
        self._unknown: dict[int, set[ObjectId]] = defaultdict(set)
        for absent in graph.absent:
            if absent.target.kind in ("Secret", "ConfigMap") and not absent.pulls_images:
                self._unknown[absent.dependent.key].add(absent.target)
        self._dependents = {
            r.key: [need.dependent.key for need in graph.needs_on(r) if not need.via] for r in self._synced
        }
        self._stuck = reachable((r.key for r in self._synced if self._cannot_finish(r)), self._dependents)
        self._hubs: dict[int, list[int]] = defaultdict(list)
        self._shared: dict[int, int] = {}

    def constraints(self, solution: Solution) -> list[Constraint]:
        """For the workloads that `solution` moves and that have no company yet; none once all have."""
        levels, start = solution.levels, self._start
        groups: dict[tuple[int, int, str], list[Resource]] = defaultdict(list)
        for workload in self._synced:
            key = workload.key
            if (
                workload.pod
                and levels[key] < start[key]
                and all(levels[hub] > levels[key] for hub in self._hubs[key])
            ):
                groups[levels[key], start[key], workload.chart].append(workload)
        leaving: dict[int, list[Constraint]] = defaultdict(list)
        for constraint in solution.kept if groups else ():
            leaving[constraint.earlier].append(constraint)
        found: list[Constraint] = []
        # One level at a time: those who come along for it need no company of their own.
        lowest = min((level for level, _, _ in groups), default=0)
        for group in sorted(group for group in groups if group[0] == lowest):
            for constraint in list(self._accompany(groups[group], group[1], leaving)):
                leaving[constraint.earlier].append(constraint)
                found.append(constraint)
        return found

    def _accompany(
        self, movers: list[Resource], wave: int, leaving: dict[int, list[Constraint]]
    ) -> Iterator[Constraint]:
        hub = self._new_node(wave)
        for mover in movers:
            self._hubs[mover.key].append(hub)
            yield Constraint(hub, mover.key, 0, "")
        if wave not in self._shared:
            self._shared[wave] = self._new_node(wave)
            for resource in self._graph.release.of_kind(CRD, "Namespace"):
                if "Sync" in phases_of(resource) and self._start[resource.key] <= wave:
                    reason = f"{movers[0]} moves, and every CRD and Namespace goes no later"
                    yield Constraint(resource.key, self._shared[wave], 0, reason)
        yield Constraint(self._shared[wave], hub, 0, "")

        unknown = {identity for mover in movers for identity in self._unknown[mover.key]}
        chart = self._charts[movers[0].chart]
        # A sibling that reads something of unknown origin may be waiting for a custom resource to make it.
        waiting = reachable((r.key for r in chart if self._unknown[r.key] - unknown), self._dependents)
        behind = _strictly_after([mover.key for mover in movers], leaving)
        candidates = list(filter(self._may_be_needed, chart))
        candidates += filter(self._may_make_secrets, self._synced) if unknown else ()
        for resource in candidates:
            key = resource.key
            stays = key in behind or key in waiting or key in self._stuck or self._start[key] > wave
            if not stays and not (key in self._pinned and (resource.pod or resource.is_custom)):
                self._hubs[key].append(hub)
                yield Constraint(key, hub, 0, f"{movers[0]} moves, and may need it")

    def _may_be_needed(self, resource: Resource) -> bool:
        """Any other custom resource may have a health check, which an earlier wave would switch on."""
        if resource.is_custom:
            return bool(self._graph.policy.describe(*resource.id[:2]).get("supportsPods"))
        return resource.core_kind not in _STAY

    def _may_make_secrets(self, resource: Resource) -> bool:
        return resource.runs_once or (
            resource.is_custom and not self._graph.policy.describe(*resource.id[:2])
        )

    def _cannot_finish(self, resource: Resource) -> bool:
        """It would hold up, or fail, a wave that Argo CD waits for."""
        ttl = number(resource.data, "spec", "ttlSecondsAfterFinished") if resource.expires else None
        if stalls(self._graph, resource) or (
            ttl is not None and ttl < _SHORT_TTL and not argocd.is_hook(resource)
        ):
            return True
        return lacks_a_need(self._graph, resource, set(Cause) - {Cause.RBAC})


def lacks_a_need(graph: Graph, resource: Resource, causes: Set[Cause]) -> bool:
    """Something that it needs, for one of these causes, will not be there during the Sync phase."""
    return resource.key in graph.cycles or any(
        need.cause in causes
        and argocd.timing(need, "Sync") in (Timing.LATER, Timing.NEVER)
        and (need.cause is Cause.CA or argocd.wave_gap(graph, need, "Sync") is not None)
        for need in graph.needs_of(resource)
    )


def _strictly_after(nodes: list[int], leaving: dict[int, list[Constraint]]) -> set[int]:
    seen = {(node, False) for node in nodes}
    work = list(seen)
    while work:
        node, strict = work.pop()
        for constraint in leaving.get(node, ()):
            if (step := (constraint.later, strict or constraint.gap > 0)) not in seen:
                seen.add(step)
                work.append(step)
    return {node for node, strict in seen if strict}
