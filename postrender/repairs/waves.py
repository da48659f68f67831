"""Pulls prerequisites into earlier sync waves where Argo CD would otherwise reject, fail or hang."""

from postrender.deployers.argocd_hazards import lacks_dry_run_option, last_unawaited_wave
from postrender.findings import Finding
from postrender.kube.annotations import SKIP_DRY_RUN, SYNC_OPTIONS, SYNC_WAVE
from postrender.repairs import conversions
from postrender.repairs.conversions import Conversion
from postrender.repairs.model import Fix, Outcomes, Situation, annotate, declined
from postrender.repairs.ordering import explain
from postrender.repairs.wave_problem import WHAT, WaveProblem


def skip_dry_runs(situation: Situation) -> Outcomes:
    for resource in situation.release.custom:
        if lacks_dry_run_option(situation.graph, resource) and situation.may_edit(resource):
            options = ",".join([*resource.annotation_items(SYNC_OPTIONS), SKIP_DRY_RUN])
            yield Fix(
                resource, [annotate(resource, SYNC_OPTIONS, options, "the kind's CRD is made at run time")]
            )


def order_waves(situation: Situation) -> Outcomes:
    found = list(conversions.conversions(situation))
    yield from (item for item in found if isinstance(item, Finding))
    planned = [item for item in found if isinstance(item, Conversion)]
    last = last_unawaited_wave(situation.release)
    while True:
        touches = [touch for conversion in planned for touch in conversion.touches]
        problem = WaveProblem(
            situation.after([Fix(planned[0].seed, touches)]) if planned else situation, planned, last
        )
        solution = problem.solve()
        failed = next((item for item in planned if item.phase in solution.given_up), None)
        if not failed:
            break
        yield declined(failed.seed, conversions.WHAT, explain(situation, solution.given_up[failed.phase]))
        planned.remove(failed)
    by_key = situation.release.by_key
    yield from problem.refusals
    for key, conflict in solution.given_up.items():
        if isinstance(key, int):
            yield declined(by_key[key], WHAT, explain(situation, conflict))
    for key in sorted({*solution.reasons, *problem.converted}):
        if key >= 0 and (
            solution.levels[key] != by_key[key].wave or SYNC_WAVE not in by_key[key].annotations
        ):
            reason = solution.reasons.get(
                key, "it is a Sync hook now, and its weight must not decide its wave"
            )
            touches.append(annotate(by_key[key], SYNC_WAVE, solution.levels[key], reason))
    if touches:
        yield Fix(touches[0].resource, touches)
