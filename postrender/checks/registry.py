"""Every check."""

from collections.abc import Callable, Iterator

from postrender.checks import (
    assurances,
    awaiting,
    events,
    jobs,
    kinds,
    lifetimes,
    metadata,
    order,
    references,
    sidecars,
    webhooks,
)
from postrender.checks.plain import plain_apply
from postrender.findings import Finding
from postrender.judge import Forecast, Judge

_OF_A_SCHEDULE: list[Callable[[Judge], Iterator[Finding]]] = [
    kinds.unknown_kinds,
    awaiting.unbound_claims,
    awaiting.stalled_objects,
    webhooks.refused_deletions,
]
_WARNINGS_OF_A_SCHEDULE: list[Callable[[Judge], Iterator[Finding]]] = [
    plain_apply,
    awaiting.hidden_refusals,
    awaiting.unchecked_health,
    lifetimes.deferred_leftovers,
    lifetimes.spared_resources,
    events.lacking_events,
    jobs.expiring_jobs,
    jobs.early_upgrade_hooks,
    webhooks.placeholder_cas,
]
"""These find no errors, so a fix is not held against them."""
_OF_A_RELEASE: list[Callable[[Forecast], Iterator[Finding]]] = [
    metadata.unreadable_objects,
    metadata.order_values,
    metadata.unquoted_values,
    metadata.hook_names,
    metadata.stray_hook_annotations,
    metadata.duplicates,
    lifetimes.long_lived_hooks,
    webhooks.outlived_backends,
    webhooks.self_blocking,
    jobs.immutable_jobs,
    jobs.slow_retries,
    sidecars.endless_jobs,
    sidecars.blocked_init_containers,
    references.cycles,
    references.absent_objects,
    references.unawaited_remotes,
    assurances.missing_jobs,
]


def hazards(judge: Judge) -> list[Finding]:
    """What goes wrong in one deployer's order."""
    guarded = [finding for check in (order.unmet_needs, *_OF_A_SCHEDULE) for finding in check(judge)]
    milder = [finding for check in _WARNINGS_OF_A_SCHEDULE for finding in check(judge)]
    assert all(finding.severity != "error" for finding in milder), "the guard would miss this error"
    return [finding._replace(deployer=judge.schedule.name) for finding in guarded + milder]


def newly_failing(before: Judge, after: Judge) -> set[tuple[int, int]]:
    """The pairs of objects that have an error among the hazards only `after`, without the cost of words."""
    failing = order.failing_pairs(after, after.unmet) | _failing_checks(after)
    needs = [need for need in before.graph.needs if need.pair in failing] if failing else []
    fresh = failing - order.failing_pairs(before, before.unmet_among(needs))
    return fresh and fresh - _failing_checks(before)


def _failing_checks(judge: Judge) -> set[tuple[int, int]]:
    return {
        finding.pair for check in _OF_A_SCHEDULE for finding in check(judge) if finding.severity == "error"
    }


def findings(forecast: Forecast) -> list[Finding]:
    of_schedules = [finding for judge in forecast.judges for finding in hazards(judge)]
    return of_schedules + [finding for check in _OF_A_RELEASE for finding in check(forecast)]
