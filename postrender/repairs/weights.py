"""Gives a hook's prerequisites a lower weight, without changing the order in which the author's Jobs run."""

from collections.abc import Iterator

from postrender.deployers.schedule import Phase, Schedule
from postrender.kube import Resource
from postrender.kube.annotations import HOOK_WEIGHT, SYNC_WAVE
from postrender.needs.model import Need
from postrender.repairs.constraints import constraint_for, explain, is_inert
from postrender.repairs.model import Amendment, Draft, Fix, Outcomes, Refusal, annotate
from postrender.repairs.solver import Constraint, solve

_WHAT = "is not put in order by hook weights"


def order_hooks(draft: Draft) -> Outcomes:
    release, schedule = draft.release, draft.authored
    constraints, refused = [], set()
    for need in draft.graph.needs:
        if not (phase := _shared_phase(schedule, need)):
            continue
        hook, other = need.dependent, need.prerequisite
        if _acts(hook) and _acts(other) and schedule.turn(other, phase) > schedule.turn(hook, phase):
            refused.add(hook.key)
            why = f"it needs {other}, but postrender never reorders the chart's own Jobs"
            yield Refusal(hook, _WHAT, why)
        elif other.weight < hook.weight or not draft.graph.is_skipped(hook):
            constraints.append(constraint_for(need, 1, other.weight < hook.weight))
    start = {hook.key: hook.weight for hook in release if hook.helm_events}
    constraints = [c for c in constraints if c.later not in refused or start[c.earlier] < start[c.later]]
    if all(start[item.earlier] < start[item.later] for item in constraints):
        return
    solution = solve(start, [*constraints, *present_order(schedule)], pinned_hooks(draft))
    for key, conflict in solution.given_up.items():
        assert isinstance(key, int)
        yield Refusal(release.by_key[key], _WHAT, explain(draft, conflict))
    amendments = []
    for key, reason in sorted(solution.reasons.items()):
        hook = release.by_key[key]
        amendments.append(annotate(hook, HOOK_WEIGHT, solution.levels[key], reason))
        amendments += _stay_in_wave(draft, hook, solution.levels)
    if amendments:
        yield Fix(amendments[0].resource, amendments)


def _shared_phase(schedule: Schedule, need: Need) -> Phase | None:
    """One in which both are hooks, and their order counts."""
    if not need.dependent.helm_events & need.prerequisite.helm_events or need.consequence == "unserved":
        return None
    if need.retries if need.until != "exists" else (need.consequence == "untended" or need.via):
        return None
    theirs = schedule.course(need.prerequisite).created
    shared = (phase for phase in schedule.course(need.dependent).created if phase in theirs)
    return next((p for p in shared if not need.via or schedule.precedes(need.via, need.dependent, p)), None)


def _acts(hook: Resource) -> bool:
    """It may do, or rely on, something that the stream does not show, so it keeps its turn."""
    return not is_inert(hook)


def pinned_hooks(draft: Draft) -> set[int]:
    hooks = (hook for hook in draft.release if hook.helm_events)
    return {hook.key for hook in hooks if not draft.may_edit(hook) or draft.graph.ruling(hook, "hookWeight")}


def present_order(schedule: Schedule) -> Iterator[Constraint]:
    """Whatever precedes a hook that acts goes on preceding it. At equal weight, names already see to that."""
    for phase in (phase for phase in schedule.phases if phase.pace == "in turn"):
        following = None
        for hook in reversed(schedule.in_order(phase)):
            if following:
                gap = int(hook.weight < following.weight)
                yield Constraint(hook.key, following.key, gap, f"it stays ahead of {following}")
            following = hook if _acts(hook) else following


def _stay_in_wave(draft: Draft, hook: Resource, weights: dict[int, int]) -> Iterator[Amendment]:
    """Argo CD takes the weight for a wave and awaits every hook, but a claim binds only with its pod."""
    is_claim = hook.core_kind == "PersistentVolumeClaim"
    hangs = any(is_claim or judge.schedule.stall(hook) for judge in draft.judges_by("wave"))
    if hangs and SYNC_WAVE not in hook.annotations:
        users = [need.dependent for need in draft.graph.needs_on(hook) if need.dependent.key in weights]
        waves = [user.wave if SYNC_WAVE in user.annotations else weights[user.key] for user in users]
        if waves and min(waves) > weights[hook.key]:
            yield annotate(hook, SYNC_WAVE, min(waves), "Argo CD would wait for it before anything uses it")
