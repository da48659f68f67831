"""Every check."""

from collections.abc import Callable, Iterator

from postrender.checks import (
    assurances,
    attempts,
    awaiting,
    events,
    lifetimes,
    metadata,
    order,
    plain,
    references,
)
from postrender.findings import Finding
from postrender.judge.forecast import Forecast
from postrender.judge.verdicts import Judge

_OF_A_SCHEDULE: list[Callable[[Judge], Iterator[Finding]]] = [
    plain.hooks_applied_plainly,
    order.unmet_needs,
    plain.late_documents,
    awaiting.unknown_kinds,
    awaiting.early_claims,
    awaiting.stalled_steps,
    lifetimes.deferred_leftovers,
    events.lacking_events,
]
_OF_A_RELEASE: list[Callable[[Forecast], Iterator[Finding]]] = [
    metadata.unreadable_objects,
    metadata.order_values,
    metadata.hook_names,
    metadata.stray_hook_annotations,
    metadata.duplicates,
    lifetimes.long_lived_hooks,
    lifetimes.webhook_lifetimes,
    lifetimes.jobs,
    references.cycles,
    references.absent_objects,
    references.unawaited_remotes,
    attempts.late_retries,
    assurances.missing_gates,
    assurances.ungated_webhooks,
    assurances.missing_teardown,
]


def hazards(forecast: Forecast) -> list[Finding]:
    """What goes wrong in the order of some deployer."""
    return [finding for judge in forecast.judges for check in _OF_A_SCHEDULE for finding in check(judge)]


def findings(forecast: Forecast) -> list[Finding]:
    return hazards(forecast) + [finding for check in _OF_A_RELEASE for finding in check(forecast)]
