"""Gates between Argo CD's waves, and the gate with which a release ends."""

from collections import defaultdict

from postrender.checks.assurances import lasting_offers
from postrender.deployers.schedule import Position
from postrender.errors import Declined
from postrender.judge import Judge, stalls
from postrender.kube import Resource
from postrender.needs.model import Need
from postrender.needs.waits import Wait, gated, gates_of
from postrender.repairs.added.jobs import JobPlan, job_objects, last_hook, refuse_interception, stand_in
from postrender.repairs.added.startable import require_startable
from postrender.repairs.model import Addition, Draft, Fix, Outcomes, Refusal
from postrender.repairs.wait_choice import choose_wait, first_possible


def gate_waves(draft: Draft, judge: Judge) -> Outcomes:
    """A gate joins the wave before the objects that it serves, and so needs no wave of its own."""
    schedule, main = judge.schedule, judge.schedule.main
    waves = sorted(set(map(schedule.level, schedule.members(main))))
    previous = dict(zip(waves[1:], waves, strict=False))
    by_wave: dict[int, list[Need]] = defaultdict(list)
    for need in (need for need in draft.graph.needs if need.is_for_admission and not need.dependent.role):
        resource = need.dependent
        involved = [need.prerequisite, need.via, need.address and need.address.resource]
        wave = previous.get(schedule.level(resource))
        if wave is None or schedule.course(resource).created != (main,) or not judge.lead(need, main):
            continue
        if need.is_for_a_run_time_kind and not judge.outlasts_health(need):
            continue
        if all(schedule.is_ahead(item, resource, main) for item in involved if item):
            by_wave[wave].append(need)
    client = stand_in(draft, "gate")
    awaited = [(schedule.level(gate), waits) for gate, waits in gates_of(draft.release)]
    for wave, needs in sorted(by_wave.items()):
        anchor = min((need.dependent for need in needs), key=lambda resource: resource.id)
        try:
            waits = {wait.words: wait for need in needs for wait in [choose_wait(draft.graph, need, client)]}
            earlier = {words for at, found in awaited if at <= wave for words in found}
            if fresh := [wait for words, wait in waits.items() if words not in earlier]:
                require_startable(draft)
                # The next wave may get through without it, so it never fails the sync.
                plan = JobPlan("gate", anchor, schedule.hook_at([main], wave), waits=fresh, fails=False)
                yield _fix(draft, plan, f"{needs[0].dependent} {needs[0]}")
                awaited.append((wave, set(waits)))
        except Declined as why:
            yield Refusal(anchor, "gets no Job that waits for what it needs", why)


def close_with_gate(draft: Draft) -> Outcomes:
    """For the sake of the next release, which should find this one's kinds and webhooks working."""
    settings, states, (judge,) = draft.settings, draft.graph.policy.states, draft.judges
    if not (settings["closingGate"] if states("closingGate") else states("closingGateOnTimeout")):
        return
    awaited = gated(draft.release)
    offers: list[tuple[Resource, Wait]] = []
    client = stand_in(draft, "gate")
    try:
        for owner, ways in lasting_offers(judge):
            if (wait := first_possible(draft.graph, ways, client)).words not in awaited:
                awaited.add(wait.words)
                offers.append((owner, wait))
        if offers:
            anchor = min((owner for owner, _ in offers), key=lambda resource: resource.id)
            position = _closing_position(judge, {owner.chart for owner, _ in offers})
            waits, fails = [wait for _, wait in offers], settings["closingGateOnTimeout"] == "fail"
            plan = JobPlan("gate", anchor, position, waits=waits, fails=fails, label="ready")
            yield _fix(draft, plan, f"the next release may need {anchor} as soon as this one is installed")
    except Declined as why:
        subject = offers[0][0] if offers else draft.release.resources[0]
        yield Refusal(subject, "gets no Job at the end of the release that waits until it works", why)


def _fix(draft: Draft, plan: JobPlan, reason: str) -> Fix:
    objects = job_objects(draft, plan)
    refuse_interception(draft, objects)
    return Fix(plan.anchor, (), [Addition(data, reason) for data in objects])


def _closing_position(judge: Judge, charts: set[str]) -> Position:
    schedule, graph, main = judge.schedule, judge.graph, judge.schedule.main
    if (phases := schedule.closing_phases()) != [main]:
        return last_hook(schedule, phases)
    for resource in schedule.members(main):
        is_foreign = (resource.is_long_running and resource.chart not in charts) or (
            resource.is_custom and not graph.described(resource)
        )
        if not schedule.awaits(resource, main) and (stalls(graph, schedule, resource) or is_foreign):
            raise Declined(f"such a Job would make {schedule.name} wait for {resource} too")
    return schedule.hook_at(phases, max(map(schedule.level, schedule.members(main)), default=0))
