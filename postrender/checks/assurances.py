"""What only an added Job makes sure of, mostly for the sake of other releases."""

from collections.abc import Iterator

from postrender.checks.order import about
from postrender.findings import Finding
from postrender.judge.forecast import Forecast
from postrender.judge.verdicts import Judge
from postrender.kube.resource import Resource
from postrender.needs.surface import Offer, finalizing_operators, offers
from postrender.needs.waits import gates_of


def lasting_offers(judge: Judge) -> list[Offer]:
    """Those that are in place when a closing gate would run, and are ours to wait for."""
    schedule = judge.schedule

    def lasts(resource: Resource) -> bool:
        course = schedule.course(resource)
        is_there = course.installed and schedule.phases.index(course.installed[0]) <= closing
        return bool(is_there) and not course.is_temporary and not judge.graph.is_skipped(resource)

    closing = schedule.phases.index(schedule.closing_phases()[0])
    return list(offers(judge.graph, lasts))


def removed_operators(judge: Judge) -> dict[tuple[str, str], Resource]:
    """By kind, the operators that the uninstall takes from whatever resources bear their finalizer."""
    schedule = judge.schedule
    return {
        kind: operator
        for kind, operator in finalizing_operators(judge.graph)
        if schedule.is_ordinary(operator) and schedule.course(operator).is_removed
    }


def missing_gates(forecast: Forecast) -> Iterator[Finding]:
    for judge in forecast.judges if forecast.target.adds_jobs else ():
        awaited = {words for _, waits in gates_of(forecast.release) for words in waits}
        found = lasting_offers(judge)
        if owners := [owner for owner, ways in found if not any(wait[:2] in awaited for wait in ways)]:
            subject = min((offer.owner for offer in found), key=lambda owner: owner.id)
            first = min(owners, key=lambda owner: owner.id)
            yield Finding(
                "no-gate", "note", subject, f"has no gate: the next release may rely on {first} at once"
            )


def ungated_webhooks(forecast: Forecast) -> Iterator[Finding]:
    """A backend is healthy a moment before its Service accepts connections."""
    for judge in forecast.judges_by("wave") if forecast.target.adds_jobs else ():
        main = judge.schedule.main
        for need in (
            need for need in forecast.graph.needs if need.via and need.address and not need.dependent.role
        ):
            is_next = (
                judge.schedule.is_ordinary(need.dependent) and judge.standing(need, main) == "earlier step"
            )
            if is_next and judge.lead(need, main) and not judge.is_waited_for(need, main):
                yield about(
                    judge, need, main, rule="no-gate", severity="note", but="no gate tries the webhook first"
                )


def missing_teardown(forecast: Forecast) -> Iterator[Finding]:
    release = forecast.release
    if not forecast.target.adds_jobs or forecast.settings["resourcePolicy"]:
        return
    if any(job.role == "teardown" for job in release.of_kind("Job")):
        return
    for judge in forecast.judges_by("weight"):
        operators = [
            operator
            for (_, kind), operator in removed_operators(judge).items()
            if not release.deletes_by_hook(kind)
        ]
        if operators:
            message = "is removed by an uninstall without a wait for the resources that it finalizes"
            yield Finding("no-teardown", "note", min(operators, key=lambda operator: operator.id), message)
