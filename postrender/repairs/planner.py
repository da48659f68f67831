"""Runs the repairs until none has anything left to do, so that a second pass changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from postrender.deployers.schedule import Unit
from postrender.deployers.targets import Target
from postrender.errors import PostrenderError
from postrender.judge import Judge
from postrender.kube.resource import Resource
from postrender.repairs.backoff import default_backoff
from postrender.repairs.copies import copy_for_hooks
from postrender.repairs.deferral import defer
from postrender.repairs.events import extend_events
from postrender.repairs.gates import close_with_gate, gate_waves
from postrender.repairs.guard import without_harm
from postrender.repairs.model import Draft, Fix, Outcomes, Refusal
from postrender.repairs.patches import apply_patches
from postrender.repairs.plain import drop_misplaced_hooks, sort_documents
from postrender.repairs.rules import apply_rules
from postrender.repairs.teardown import tear_down
from postrender.repairs.waits import inject_waits
from postrender.repairs.waves import order_waves, skip_dry_runs
from postrender.repairs.weights import order_hooks
from postrender.stream import Edit, Stream

RULES = "rules"
_MOST_ROUNDS = 12


_Repair = Callable[[Draft], Outcomes]


def _by(unit: Unit, repair: Callable[[Draft, Judge], Outcomes]) -> _Repair:
    """A repair that makes sense only under a deployer that orders by weights, or by waves."""
    return lambda draft: (outcome for judge in draft.judges_by(unit) for outcome in repair(draft, judge))


def _any(target: Target) -> bool:
    return True


def _has_hooks(target: Target) -> bool:
    return target.sees_hooks and not target.is_plain


def _adds_jobs(target: Target) -> bool:
    return target.adds_jobs


# The setting that switches each on, and the targets that it serves.
_REPAIRS: list[tuple[str, _Repair, Callable[[Target], bool]]] = [
    (RULES, apply_rules, _any),
    ("hookWeights", extend_events, _has_hooks),
    ("hookWeights", order_hooks, _has_hooks),
    ("syncWaves", _by("wave", skip_dry_runs), _any),
    ("syncWaves", _by("wave", order_waves), _any),
    ("hookCopies", copy_for_hooks, _has_hooks),
    ("gates", _by("weight", defer), _adds_jobs),
    ("waits", inject_waits, _any),
    ("backoffLimit", default_backoff, _has_hooks),
    ("gates", _by("wave", gate_waves), _adds_jobs),
    ("gates", close_with_gate, _adds_jobs),
    ("teardown", _by("weight", tear_down), _adds_jobs),
]


class Step(NamedTuple):
    edit: Edit | None
    """None where the whole object is added or dropped."""
    mechanism: str
    reason: str


class Plan(NamedTuple):
    outcome: Draft
    steps: dict[int, list[Step]]
    """By the key of the object."""
    dropped: list[Resource]
    order: Sequence[int] | None
    refusals: list[Refusal]


def plan(draft: Draft, stream: Stream) -> Plan:
    steps: dict[int, list[Step]] = defaultdict(list)
    draft, amendments = apply_patches(draft, stream)
    for amendment in amendments:
        steps[amendment.resource.key].append(Step(amendment.edit, "patch", amendment.reason))
    repairs = [
        (name, repair)
        for name, repair, serves in _REPAIRS
        if serves(draft.target) and (name == RULES or draft.settings[name])
    ]
    dropped: list[Resource] = []
    if draft.target.is_plain:
        draft, dropped = drop_misplaced_hooks(draft)
        for hook in dropped:
            steps[hook.key] = [Step(None, "kubectl", "a plain apply would create this hook at install")]
    refusals: dict[_Repair, list[Refusal]] = {}
    idle = 0
    for name, repair in repairs * _MOST_ROUNDS:
        outcomes = list(repair(draft))
        fixes = [outcome for outcome in outcomes if isinstance(outcome, Fix)]
        following, fixes, taken_back = without_harm(draft, fixes, trusted=name == RULES)
        refusals[repair] = [outcome for outcome in outcomes if isinstance(outcome, Refusal)] + taken_back
        _record(steps, name, fixes, draft.next_key)
        draft, idle = following, 0 if fixes else idle + 1
        if idle == len(repairs):
            break
    else:
        raise PostrenderError(
            "the plan does not settle, which is a fault of postrender.\n"
            f"Please report it, and meanwhile switch off a mechanism such as `{name}` in a policy's settings."
        )
    order = None
    if draft.target.is_plain:
        draft, order = sort_documents(draft, len(stream.documents))
    standing = [refusal for found in refusals.values() for refusal in found]
    return Plan(outcome=draft, steps=steps, dropped=dropped, order=order, refusals=standing)


def _record(steps: dict[int, list[Step]], mechanism: str, fixes: list[Fix], next_key: int) -> None:
    for fix in fixes:
        for amendment in fix.amendments:
            steps[amendment.resource.key].append(Step(amendment.edit, mechanism, amendment.reason))
    for key, addition in enumerate((addition for fix in fixes for addition in fix.additions), next_key):
        steps[key].append(Step(None, mechanism, addition.reason))
