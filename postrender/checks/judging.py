"""Gathers the findings of all rules, for the input or for the output of a plan."""

from collections.abc import Callable, Iterable, Iterator

from postrender.checks import images, lifetimes, metadata, references, silencing
from postrender.deployers.argocd import phases_of, sync_phases
from postrender.findings import SEVERITIES, Finding
from postrender.repairs.model import Situation
from postrender.repairs.planner import Plan
from postrender.stream import Stream

_CHECKS: list[Callable[[Situation], Iterator[Finding]]] = [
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
]
_MOST_NAMED = 4


def findings_after(before: Situation, plan: Plan, stream: Stream) -> list[Finding]:
    dropped = [
        Finding(
            "hook-dropped", "warning", hook, "is left out, since a plain apply would create it at install"
        )
        for hook in plan.dropped
    ]
    return _presented(before, [*_judge(plan.outcome), *dropped, *_general(before, plan, stream)])


def findings_before(before: Situation, plan: Plan, stream: Stream) -> list[Finding]:
    left = _judge(plan.outcome)
    remaining = {_identity(finding) for finding in left}
    stops = {
        (item.deployer, _ends_a_release(item)): item for item in reversed(left) if item.severity == "error"
    }
    found = [item if _identity(item) in remaining else _repaired(item, stops) for item in _judge(before)]
    said = {(finding.rule, key) for finding in found for key in finding.pair}
    for notice in plan.notices:
        if (notice.rule, notice.pair[0]) not in said and (
            original := before.release.by_key.get(notice.pair[0])
        ):
            found.append(notice._replace(resource=original, fixable=True))
    return _presented(before, [*found, *_general(before, plan, stream)])


def _repaired(finding: Finding, stops: dict[tuple[str, bool], Finding]) -> Finding:
    """An error is fixable only if the deployer then finishes that install, or that uninstall."""
    moment = _ends_a_release(finding)
    stop = stops.get((finding.deployer, moment)) or stops.get(("", moment))
    if finding.severity != "error" or not stop:
        return finding._replace(fixable=True)
    cause = f"its need for {stop.other}" if stop.other else stop.rule
    return finding._replace(
        message=f"{finding.message}; once that is repaired, {stop.resource} still fails on {cause}"
    )


def _ends_a_release(finding: Finding) -> bool:
    if finding.rule in ("operator-removed-first", "webhook-outlives-backend"):
        return True
    hook = finding.resource
    if hook and finding.rule == "needs-deleted" and "post-delete" in hook.helm_events:
        return True
    return bool(hook and phases_of(hook) and not sync_phases(hook))


def _judge(situation: Situation) -> list[Finding]:
    return [*situation.hazards, *(finding for check in _CHECKS for finding in check(situation))]


def _general(before: Situation, plan: Plan, stream: Stream) -> list[Finding]:
    return [
        *plan.declined,
        *images.added_image(plan.outcome),
        *metadata.unreadable_documents(stream),
        *silencing.without_effect(before),
    ]


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.rule, finding.deployer, finding.pair


def _presented(before: Situation, findings: Iterable[Finding]) -> list[Finding]:
    """Without the silenced ones, and with one finding where an object has the same trouble several times."""
    groups: dict[tuple[object, ...], dict[object, Finding]] = {}
    for finding in findings:
        if not silencing.is_silenced(before, finding):
            own = (
                None
                if finding.other
                else finding.message.partition(" in ")[0]
                if finding.path
                else finding.message
            )
            key = (finding.pair[0], finding.rule, finding.severity, finding.fixable, finding.deployer, own)
            groups.setdefault(key, {}).setdefault(finding.other, finding)
    merged: dict[tuple[object, ...], Finding] = {}
    for group, members in groups.items():
        finding = _summary(list(members.values()))
        if twin := merged.get(same := (*group[:4], finding.message)):
            finding = twin._replace(deployer=f"{twin.deployer} and {finding.deployer}")
        merged[same] = finding
    return sorted(
        merged.values(), key=lambda item: (SEVERITIES.index(item.severity), item.pair[0], item.rule)
    )


def _summary(findings: list[Finding]) -> Finding:
    first, *rest = findings
    if not rest:
        return first
    names = ", ".join(str(finding.other) for finding in rest[:_MOST_NAMED])
    more = f" and {len(rest) - _MOST_NAMED} more" if len(rest) > _MOST_NAMED else ""
    return first._replace(message=f"{first.message}; likewise {names}{more}")
