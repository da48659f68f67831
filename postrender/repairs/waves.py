"""Pulls prerequisites into earlier sync waves where Argo CD would otherwise reject, fail or hang."""

from collections.abc import Iterator, Mapping

from postrender.checks.kinds import fails_the_dry_run
from postrender.judge import Judge
from postrender.kube import Resource
from postrender.kube.annotations import NO_DELETE, SKIP_DRY_RUN, SPARED, SYNC_WAVE
from postrender.repairs.constraints import explain
from postrender.repairs.model import Amendment, Draft, Fix, Outcomes, Refusal, add_sync_options, annotate

_CONVERTED = "it is a Sync hook now, and its weight must not decide its wave"


def skip_dry_runs(draft: Draft, judge: Judge) -> Outcomes:
    for resource in draft.release.custom:
        if fails_the_dry_run(judge, resource) and draft.may_edit(resource):
            reason = "its CRD is made at run time, after the dry run"
            yield Fix(resource, [add_sync_options(resource, [SKIP_DRY_RUN], reason)])


def order_waves(draft: Draft, judge: Judge) -> Outcomes:
    steps = (verdict for verdict in judge.unmet if verdict.phase.unit and verdict.standing != "earlier step")
    if not (
        any(steps) or any(map(judge.is_for_the_removal, draft.graph.needs)) or judge.refusals.shared_waves()
    ):
        return
    from postrender.repairs import conversions
    from postrender.repairs.wave_problem import WHAT, WaveProblem

    found = list(conversions.conversions(draft, judge))
    yield from (item for item in found if isinstance(item, Refusal))
    planned = [item for item in found if not isinstance(item, Refusal)]
    while True:
        amendments = [amendment for conversion in planned for amendment in conversion.amendments]
        converted = draft.after([Fix(planned[0].seed, amendments)]) if planned else draft
        problem = WaveProblem(converted, converted.judges[draft.judges.index(judge)], planned, judge.schedule)
        solution, refusals = problem.solve()
        failed = next((item for item in planned if item.phase in solution.given_up), None)
        if not failed:
            break
        yield Refusal(failed.seed, conversions.WHAT, explain(draft, solution.given_up[failed.phase]))
        planned.remove(failed)
    by_key = draft.release.by_key
    yield from refusals
    for key, conflict in solution.given_up.items():
        if isinstance(key, int):
            yield Refusal(by_key[key], WHAT, explain(draft, conflict))
    for key in sorted({*solution.reasons, *problem.converted}):
        moved = by_key.get(key)
        if moved and (solution.levels[key] != moved.wave or SYNC_WAVE not in moved.annotations):
            reason = solution.reasons.get(key, _CONVERTED)
            amendments.append(annotate(moved, SYNC_WAVE, solution.levels[key], reason))
    amendments += _spared(draft, judge, solution.levels)
    if amendments:
        yield Fix(amendments[0].resource, amendments)


def _spared(draft: Draft, judge: Judge, waves: Mapping[int, int]) -> Iterator[Amendment]:
    """An operator that moves ahead for the install's sake is deleted later, and would run every finalizer."""
    graph, course = judge.graph, judge.schedule.course
    reasons: dict[Resource, str] = {}
    for resource, operator in graph.risky_finalizers:
        if operator.wave >= resource.wave and waves[operator.key] < waves[resource.key]:
            reason = f"{operator} now outlasts {resource}, and would run a finalizer that may destroy data"
            homes = (item for item in graph.release.of_kind("Namespace") if item.name == resource.namespace)
            reasons |= {
                item: reason
                for item in (resource, *homes)
                if course(item).is_removed and draft.may_edit(item)
            }
    for item, reason in reasons.items():
        yield add_sync_options(item, [NO_DELETE], reason)
        yield annotate(item, SPARED, "true", reason)
