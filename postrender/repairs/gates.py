"""Gates between Argo CD's waves, and the gate with which a release ends."""

from collections import defaultdict
from collections.abc import Iterator

from postrender.deployers import argocd
from postrender.deployers.argocd import phases_of
from postrender.deployers.argocd_hazards import last_unawaited_wave, stalls
from postrender.findings import Finding
from postrender.kube.resource import Resource
from postrender.kube.webhooks import fail_closed_webhooks
from postrender.needs.model import Cause, Need
from postrender.needs.waits import Unobservable, Wait, api_wait, gates_of, kind_wait
from postrender.needs.webhooks import address_of
from postrender.repairs.added.jobs import (
    JobPlan,
    Schedule,
    job_objects,
    last_helm_hook,
    refuse_interception,
    stand_in,
    sync_hook,
)
from postrender.repairs.model import Addition, Declined, Fix, Outcomes, Situation, declined
from postrender.repairs.reach import choose_wait


def gate_waves(situation: Situation) -> Outcomes:
    """A gate joins the wave before the objects that it serves, and so needs no wave of its own."""
    waves = sorted({resource.wave for resource in situation.release if "Sync" in phases_of(resource)})
    previous = dict(zip(waves[1:], waves, strict=False))
    by_wave: dict[int, list[Need]] = defaultdict(list)
    for need in situation.graph.needs:
        wanted = need.cause in (Cause.KIND, Cause.WEBHOOK) and need.until != "exists"
        wave = previous.get(need.dependent.wave)
        if wanted and wave is not None and phases_of(need.dependent) == ("Sync",) and not need.dependent.role:
            involved = [need.prerequisite, need.via, need.address and need.address.resource]
            if argocd.is_in_force(need, "Sync") and all(
                _is_there_by(item, wave) for item in involved if item
            ):
                by_wave[wave].append(need)
    client = stand_in(situation, "gate")
    awaited = [(gate.wave, waits) for gate, waits in gates_of(situation.release)]
    for wave, needs in sorted(by_wave.items()):
        anchor = min((need.dependent for need in needs), key=lambda resource: resource.id)
        try:
            waits = {
                wait[:2]: wait for need in needs for wait in [choose_wait(situation.graph, need, client)]
            }
            earlier = {words for at, found in awaited if at <= wave for words in found}
            if fresh := [wait for words, wait in waits.items() if words not in earlier]:
                plan = JobPlan("gate", anchor, sync_hook(wave), fresh, situation.settings["waitSeconds"])
                yield _fix(situation, plan, f"{needs[0].dependent} {needs[0]}")
                awaited.append((wave, set(waits)))
        except Declined as why:
            yield declined(anchor, "gets no gate", why)


def close_with_gate(situation: Situation) -> Outcomes:
    """For the sake of the next release, which should find this one's kinds and webhooks working."""
    settings, policy = situation.settings, situation.graph.policy
    is_wanted = (
        settings["closingGate"] if policy.states("closingGate") else policy.states("closingGateOnTimeout")
    )
    awaited = {words for _, waits in gates_of(situation.release) for words in waits}
    offers: list[tuple[Resource, Wait]] = []
    try:
        for owner, wait in _offers(situation):
            if wait[:2] not in awaited:
                awaited.add(wait[:2])
                offers.append((owner, wait))
        if not offers:
            return
        anchor = min((owner for owner, _ in offers), key=lambda resource: resource.id)
        reason = f"the next release may rely on {anchor} at once"
        if not is_wanted:
            yield _no_gate(anchor, reason)
            return
        schedule = _closing_schedule(situation, {owner.chart for owner, _ in offers})
        fails = settings["closingGateOnTimeout"] == "fail"
        waits = [wait for _, wait in offers]
        yield _fix(
            situation,
            JobPlan("gate", anchor, schedule, waits, settings["waitSeconds"], fails, "ready"),
            reason,
        )
    except (Declined, Unobservable) as why:
        subject = offers[0][0] if offers else situation.release.resources[0]
        if is_wanted:
            yield declined(subject, "the release does not end with a gate", why)
        yield _no_gate(subject, "the next release may rely on this one at once")


def _no_gate(subject: Resource, reason: str) -> Finding:
    return Finding("no-gate", "note", subject, f"has no gate: {reason}")


def _fix(situation: Situation, plan: JobPlan, reason: str) -> Fix:
    objects = job_objects(situation, plan)
    refuse_interception(situation, objects)
    return Fix(plan.anchor, (), [Addition(data, reason) for data in objects], _no_gate(plan.anchor, reason))


def _is_there_by(resource: Resource, wave: int) -> bool:
    phases = phases_of(resource)
    return "PreSync" in phases or ("Sync" in phases and resource.wave <= wave)


def _offers(situation: Situation) -> Iterator[tuple[Resource, Wait]]:
    graph, release = situation.graph, situation.release

    def lasts(resource: Resource) -> bool:
        """It is in place when the gate runs, and it is ours to wait for."""
        if situation.target.argocd:
            there = bool({*phases_of(resource)} & {"PreSync", "Sync"})
        else:
            there = not resource.is_helm_hook or bool(resource.helm_events & {"pre-install", "post-install"})
        return there and not argocd.is_removed_on_success(resource) and not graph.is_skipped(resource)

    for (group, kind), maker in graph.products.kinds.items():
        if lasts(maker):
            yield maker, kind_wait(graph, group, kind)
    client = stand_in(situation, "gate")
    for webhook in fail_closed_webhooks(release):
        configuration, endpoint = webhook.configuration, webhook.endpoint
        backends = release.backends(endpoint.service) if endpoint else []
        backend = next((item for item in backends if lasts(item) and not item.is_scaled_to_zero), None)
        if endpoint and backend and lasts(configuration):
            need = Need(client, backend, until="ready", cause=Cause.WEBHOOK, reason="", via=configuration)
            yield backend, choose_wait(graph, need._replace(address=address_of(endpoint)), client)
            # A supplier that is a Job has finished before the gate starts.
            if any(
                lasts(item) and not item.runs_once for item in graph.ca_suppliers.get(configuration.key, [])
            ):
                yield backend, api_wait(graph, "bundle", configuration.id)


def _closing_schedule(situation: Situation, charts: set[str]) -> Schedule:
    release, graph = situation.release, situation.graph
    if not situation.target.argocd:
        return last_helm_hook(situation, ("post-install", "post-upgrade"))
    synced = [resource for resource in release if "Sync" in phases_of(resource)]
    last = max((resource.wave for resource in synced), default=0)
    for resource in synced if last_unawaited_wave(release) is not None else ():
        is_foreign = (resource.is_long_running and resource.chart not in charts) or (
            resource.is_custom and not graph.policy.describe(resource.group, resource.kind)
        )
        if resource.wave == last and (stalls(graph, resource) or is_foreign):
            raise Declined(
                f"a hook in the last wave would make Argo CD wait for {resource}, which it does not now"
            )
    return sync_hook(last)
