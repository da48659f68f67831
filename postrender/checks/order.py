"""Verdicts as findings: which rule, how grave, and in what words."""

from collections.abc import Iterator
from itertools import groupby

from postrender.deployers.schedule import Phase
from postrender.findings import Finding, Severity
from postrender.judge.verdicts import Judge, Verdict
from postrender.kube.kinds import BINDINGS, ROLES
from postrender.needs.model import Need


def unmet_needs(judge: Judge) -> Iterator[Finding]:
    """One for each need: an error of the removal, else its first error, else its first trouble."""
    for _, verdicts in groupby(judge.unmet, lambda verdict: id(verdict.need)):
        rated = [(_severity(judge, verdict), verdict) for verdict in verdicts]
        severity, verdict = min(rated, key=lambda item: (item[0] != "error", item[1].phase.does != "delete"))
        rule, but = _wording(judge, verdict)
        yield about(judge, verdict.need, verdict.phase, rule=rule, severity=severity, but=but)


def about(judge: Judge, need: Need, phase: Phase, *, rule: str, severity: Severity, but: str) -> Finding:
    return Finding(
        rule,
        severity,
        need.dependent,
        f"{need}, but {but}",
        path=need.path,
        other=need.prerequisite,
        deployer=judge.schedule.name,
        at_uninstall=phase.operation == "uninstall",
    )


def _severity(judge: Judge, verdict: Verdict) -> Severity:
    need, phase, outcome = verdict
    resource, other, is_hook = need.dependent, need.prerequisite, judge.schedule.is_hook
    if outcome == "deadlock" or phase.does == "delete":
        # Without a release, what is deleted, and when, is the user's choice.
        return "warning" if phase.pace == "as written" else "error"
    if need.is_for_admission:
        return "warning" if _may_be_served_in_time(judge, verdict) else "error"
    if (
        need.consequence == "impaired"
        and other.core_kind in ROLES | BINDINGS
        and is_hook(other)
        and not is_hook(resource)
    ):
        # It is meant for a hook that shares the account.
        return "note"
    if outcome == "tie" and not (is_hook(resource) and other.is_passive) and phase.pace != "in turn":
        # A pod or a controller tries again; a resource that is Degraded meanwhile fails the sync.
        is_retried = need.consequence in ("untended", "unserved") or (
            need.consequence == "waits" and resource.pod
        )
        return "note" if is_retried else "warning"
    may_pass = (
        outcome in ("tie", "race")
        or need.consequence in ("impaired", "untended")
        or (outcome == "never" and other.runs_once)
        or (
            outcome == "too late"
            and not phase.hooks
            and phase.awaits != "health"
            and need.consequence == "fails"
        )
    )
    return "error" if not may_pass else "note" if phase.operation == "test" else "warning"


def _may_be_served_in_time(judge: Judge, verdict: Verdict) -> bool:
    """A kind that is sent ahead, with some pause in between."""
    need, phase, outcome = verdict
    if outcome != "race" or need.consequence != "unknown kind":
        return False
    if phase.pace == "as written":
        return not need.is_for_a_run_time_kind
    return phase.awaits == "health" and judge.standing(need, phase) != "same step"


def _wording(judge: Judge, verdict: Verdict) -> tuple[str, str]:
    """The rule, and what follows "but"."""
    need, phase, outcome = verdict
    schedule, other = judge.schedule, need.prerequisite
    if phase.does == "delete":
        if phase.unit:
            return "operator-removed-first", f"{_levels(judge, verdict)}, so it is not deleted before that"
        return "operator-removed-first", "an uninstall removes that first, and the finalizer stays"
    if need.is_for_admission:
        return _admission(judge, verdict)
    if outcome == "gone":
        course = schedule.course(other)
        remover = next(own for own in course.phases if own.does == "delete")
        by = course.previous[phase] if course.before[phase] == "gone" else remover
        return "needs-deleted", f"{by.name} has removed it by then"
    if outcome == "never":
        return (
            "hook-events",
            f"that is not applied in or before {phase.name if phase.unit or phase.hooks else 'an install'}",
        )
    if outcome == "race":
        is_awaited = (
            need.probe
            and schedule.awaits(other, schedule.main)
            and judge.standing(need, phase) != "same step"
        )
        return (
            "not-awaited",
            "its Service may refuse connections at first" if is_awaited else "nothing waits for that",
        )
    if judge.standing(need, phase) == "later phase":
        rule = "needs-later-phase" if schedule.is_hook(other) else "hook-needs-ordinary"
        is_circular = not phase.hooks and phase.awaits != "nothing"
        return "waits-for-post-install" if is_circular else rule, _later_phase(judge, verdict)
    return _same_phase(judge, verdict)


def _admission(judge: Judge, verdict: Verdict) -> tuple[str, str]:
    need, phase, outcome = verdict
    rule = "webhook-not-ready" if need.via else "crd-not-ready"
    if _may_be_served_in_time(judge, verdict):
        if need.is_for_a_run_time_kind:
            return "crd-race", "only the pause between waves gives the operator time to make the CRD"
        return "crd-race", "a first apply does not wait for it to be served"
    if phase.pace == "as written" and not need.via:
        if need.is_for_a_run_time_kind:
            return rule, "nothing waits for the operator to make it"
        return _same_phase(judge, verdict)
    if phase.awaits == "health" and outcome not in ("gone", "never"):
        is_later = judge.standing(need, phase) == "later phase"
        return rule, _later_phase(judge, verdict) if is_later else _levels(judge, verdict)
    if phase.looks_up_kinds_first and not need.via:
        return rule, "every kind is looked up before anything is applied"
    sent = f"the {phase.name} hook" if outcome == "race" and phase.hooks else "it"
    return rule, f"{sent} is sent without waiting for that"


def _later_phase(judge: Judge, verdict: Verdict) -> str:
    need, phase, outcome = verdict
    later = judge.schedule.course(need.prerequisite).created[0].name
    if phase.awaits == "health":
        return f"that comes in {later}, after {phase.name} is healthy"
    if phase.hooks:
        return f"that is applied after {phase.name} hooks"
    return f"that is a {later} hook" + ", which starts only once the workloads are ready" * (
        outcome == "deadlock"
    )


def _same_phase(judge: Judge, verdict: Verdict) -> tuple[str, str]:
    need, phase, outcome = verdict
    is_hook, is_level = judge.schedule.is_hook, judge.standing(need, phase) == "same step"
    if not phase.unit:
        return "apply-order", "that comes later in the stream"
    if outcome == "tie" and (
        phase.pace == "in turn" or (is_hook(need.dependent) and need.prerequisite.is_passive)
    ):
        return "hook-order-tie", "that has no lower weight"
    if phase.pace == "in turn":
        by = "name, at the same weight," if is_level else "weight"
        return "hook-order", f"by {by} that comes after it in {phase.name}"
    among_hooks = is_hook(need.dependent) and is_hook(need.prerequisite)
    return "wave-race" if is_level else "hook-order" if among_hooks else "wave-order", _levels(judge, verdict)


def _levels(judge: Judge, verdict: Verdict) -> str:
    unit, level = verdict.phase.unit, judge.schedule.level
    own, other = level(verdict.need.dependent), level(verdict.need.prerequisite)
    return f"both are in {unit} {own}" if own == other else f"that is in {unit} {other}, after {unit} {own}"
