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
    plain_apply,
    kinds.unknown_kinds,
    awaiting.unbound_claims,
    awaiting.stalled_objects,
    awaiting.unchecked_health,
    lifetimes.deferred_leftovers,
    events.lacking_events,
    jobs.expiring_jobs,
    jobs.early_upgrade_hooks,
    webhooks.refused_deletions,
    webhooks.placeholder_cas,
]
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
    found = (finding for check in (order.unmet_needs, *_OF_A_SCHEDULE) for finding in check(judge))
    return [finding._replace(deployer=judge.schedule.name) for finding in found]


def failing_pairs(judge: Judge) -> set[tuple[int, int]]:
    """Of the errors among the hazards, without the cost of their words."""
    found = (finding for check in _OF_A_SCHEDULE for finding in check(judge))
    return order.failing_pairs(judge) | {finding.pair for finding in found if finding.severity == "error"}


def findings(forecast: Forecast) -> list[Finding]:
    of_schedules = [finding for judge in forecast.judges for finding in hazards(judge)]
    return of_schedules + [finding for check in _OF_A_RELEASE for finding in check(forecast)]
