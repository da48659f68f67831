"""Gives a hook's prerequisites a lower weight, without changing the order in which the author's Jobs run."""

from collections.abc import Iterator

from postrender.deployers.argocd import why_it_may_hang
from postrender.deployers.helm import Helm
from postrender.kube.annotations import HELM_EVENTS, HOOK_WEIGHT, SYNC_WAVE
from postrender.kube.kinds import CRD
from postrender.kube.resource import Resource
from postrender.needs.model import Cause, Need
from postrender.repairs.model import Fix, Outcomes, Situation, Touch, annotate, declined
from postrender.repairs.ordering import constraint_for, explain
from postrender.repairs.solver import Constraint, solve

_INERT = frozenset(
    {
        CRD,
        "Namespace",
        "Service",
        "PersistentVolumeClaim",
        "PersistentVolume",
        "StorageClass",
        "PriorityClass",
        "RuntimeClass",
    }
)
_WHAT = "hook weights are left as they are"


def order_hooks(situation: Situation) -> Outcomes:
    release, helm = situation.release, _helm(situation)
    constraints, refused = [], set()
    for need in situation.graph.needs:
        if not _orders_hooks(helm, need):
            continue
        hook, other = need.dependent, need.prerequisite
        if _acts(hook) and _acts(other) and helm.hook_order(other) > helm.hook_order(hook):
            refused.add(hook.key)
            yield declined(
                hook, _WHAT, f"it needs {other}, and the order of the author's hooks is never changed"
            )
        elif other.weight < hook.weight or not situation.graph.is_skipped(hook):
            constraints.append(constraint_for(need, 1, other.weight < hook.weight))
    start = {hook.key: hook.weight for hook in release if hook.helm_events}
    constraints = [
        item for item in constraints if item.later not in refused or start[item.earlier] < start[item.later]
    ]
    if all(start[item.earlier] < start[item.later] for item in constraints):
        return
    solution = solve(start, [*constraints, *present_order(situation)], pinned_hooks(situation))
    for key, conflict in solution.given_up.items():
        assert isinstance(key, int)
        yield declined(release.by_key[key], _WHAT, explain(situation, conflict))
    touches = []
    for key, reason in sorted(solution.reasons.items()):
        hook = release.by_key[key]
        touches.append(annotate(hook, HOOK_WEIGHT, solution.levels[key], reason))
        touches += _stay_in_wave(situation, hook, solution.levels)
    if touches:
        yield Fix(touches[0].resource, touches)


def _helm(situation: Situation) -> Helm:
    return situation.target.helm or Helm(4, waits=False)


def _orders_hooks(helm: Helm, need: Need) -> bool:
    shared = need.dependent.helm_events & need.prerequisite.helm_events
    if not shared or need.cause in (Cause.BACKEND, Cause.CA) or (need.patient and need.until != "exists"):
        return False
    if need.cause in (Cause.OPERATOR, Cause.WEBHOOK) and need.until == "exists":
        return False
    return not need.via or any(helm.precedes(need.via, need.dependent, event) for event in shared)


def _acts(hook: Resource) -> bool:
    """It may do, or rely on, something that the stream does not show, so it keeps its turn."""
    return not hook.is_passive and hook.core_kind not in _INERT


def pinned_hooks(situation: Situation) -> set[int]:
    return {
        hook.key
        for hook in situation.release
        if hook.helm_events and (not situation.may_edit(hook) or situation.graph.ruling(hook, "hookWeight"))
    }


def present_order(situation: Situation) -> Iterator[Constraint]:
    """Whatever precedes a hook that acts goes on preceding it. At equal weight, names already see to that."""
    for event in HELM_EVENTS:
        following = None
        for hook in reversed(_helm(situation).hooks(situation.release, event)):
            if following:
                gap = int(hook.weight < following.weight)
                yield Constraint(hook.key, following.key, gap, f"it stays ahead of {following}")
            following = hook if _acts(hook) else following


def _stay_in_wave(situation: Situation, hook: Resource, weights: dict[int, int]) -> Iterator[Touch]:
    """Argo CD takes the weight for a wave and awaits every hook, but a claim binds only with its pod."""
    awaited = hook.core_kind == "PersistentVolumeClaim" or why_it_may_hang(hook)
    if situation.target.argocd and awaited and SYNC_WAVE not in hook.annotations:
        users = [need.dependent for need in situation.graph.needs_on(hook) if need.dependent.key in weights]
        waves = [user.wave if SYNC_WAVE in user.annotations else weights[user.key] for user in users]
        if waves and min(waves) > weights[hook.key]:
            yield annotate(hook, SYNC_WAVE, min(waves), "Argo CD would wait for it ahead of its first user")
