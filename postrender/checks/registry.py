"""Every check."""

from collections.abc import Callable, Iterator

from postrender.checks import (
    assurances,
    awaiting,
    events,
    jobs,
    lifetimes,
    metadata,
    order,
    plain,
    references,
)
from postrender.findings import Finding
from postrender.judge import Forecast, Judge

_OF_A_SCHEDULE: list[Callable[[Judge], Iterator[Finding]]] = [
    order.unmet_needs,
    plain.plain_apply,
    awaiting.awaited_health,
    lifetimes.deferred_leftovers,
    events.lacking_events,
    jobs.unwanted_runs,
]
_OF_A_RELEASE: list[Callable[[Forecast], Iterator[Finding]]] = [
    metadata.unreadable_objects,
    metadata.order_values,
    metadata.hook_names,
    metadata.stray_hook_annotations,
    metadata.duplicates,
    lifetimes.long_lived_hooks,
    lifetimes.webhook_lifetimes,
    jobs.unfit_jobs,
    references.cycles,
    references.absent_objects,
    references.unawaited_remotes,
    assurances.missing_jobs,
]


def hazards(judge: Judge) -> list[Finding]:
    """What goes wrong in one deployer's order."""
    name = judge.schedule.name
    return [finding._replace(deployer=name) for check in _OF_A_SCHEDULE for finding in check(judge)]


def findings(forecast: Forecast) -> list[Finding]:
    of_schedules = [finding for judge in forecast.judges for finding in hazards(judge)]
    return of_schedules + [finding for check in _OF_A_RELEASE for finding in check(forecast)]
