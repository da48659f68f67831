"""Runs the mechanisms until none has anything left to do, so that a second pass changes nothing."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from postrender.deployers.targets import Target
from postrender.errors import PostrenderError
from postrender.findings import Finding
from postrender.kube.resource import Resource
from postrender.repairs.backoff import default_backoff
from postrender.repairs.copies import copy_for_hooks
from postrender.repairs.deferral import defer
from postrender.repairs.events import extend_events
from postrender.repairs.gates import close_with_gate, gate_waves
from postrender.repairs.guard import without_harm
from postrender.repairs.model import Fix, Mechanism, Situation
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


def _has_hooks(target: Target) -> bool:
    return target.sees_hooks and not target.is_plain


def _has_waves(target: Target) -> bool:
    return target.argocd is not None


def _has_helm_jobs(target: Target) -> bool:
    return target.adds_jobs and target.helm is not None


# The setting that switches each on, and the targets that it serves.
_MECHANISMS: list[tuple[str, Mechanism, Callable[[Target], bool]]] = [
    (RULES, apply_rules, lambda target: True),
    ("hookWeights", extend_events, _has_hooks),
    ("hookWeights", order_hooks, _has_hooks),
    ("syncWaves", skip_dry_runs, _has_waves),
    ("syncWaves", order_waves, _has_waves),
    ("hookCopies", copy_for_hooks, _has_hooks),
    ("gates", defer, _has_helm_jobs),
    ("waits", inject_waits, lambda target: True),
    ("backoffLimit", default_backoff, _has_hooks),
    ("gates", gate_waves, lambda target: target.adds_jobs and _has_waves(target)),
    ("gates", close_with_gate, lambda target: target.adds_jobs),
    ("teardown", tear_down, _has_helm_jobs),
]


class Step(NamedTuple):
    edit: Edit | None
    """None where the whole object is added or dropped."""
    mechanism: str
    reason: str


class Plan(NamedTuple):
    outcome: Situation
    steps: dict[int, list[Step]]
    """By the key of the object."""
    dropped: list[Resource]
    order: Sequence[int] | None
    declined: list[Finding]
    notices: list[Finding]


def plan(situation: Situation, stream: Stream) -> Plan:
    steps: dict[int, list[Step]] = defaultdict(list)
    situation, touches = apply_patches(situation, stream)
    for touch in touches:
        steps[touch.resource.key].append(Step(touch.edit, "patch", touch.reason))
    mechanisms = [
        (name, mechanism)
        for name, mechanism, serves in _MECHANISMS
        if serves(situation.target) and (name == RULES or situation.settings[name])
    ]
    dropped: list[Resource] = []
    if situation.target.is_plain:
        situation, dropped = drop_misplaced_hooks(situation)
        for hook in dropped:
            steps[hook.key] = [Step(None, "kubectl", "a plain apply would create this hook at install")]
    declined: dict[int, list[Finding]] = {}
    notices: list[Finding] = []
    idle = 0
    for turn in range(_MOST_ROUNDS * len(mechanisms)):
        name, mechanism = mechanisms[turn % len(mechanisms)]
        outcomes = list(mechanism(situation))
        fixes = [outcome for outcome in outcomes if isinstance(outcome, Fix)]
        following, fixes, refusals = without_harm(situation, fixes, trusted=name == RULES)
        declined[turn % len(mechanisms)] = [item for item in outcomes if isinstance(item, Finding)] + refusals
        _record(steps, name, fixes, situation.next_key)
        notices += [fix.notice for fix in fixes if fix.notice]
        situation, idle = following, 0 if fixes else idle + 1
        if idle == len(mechanisms):
            break
    else:
        raise PostrenderError(
            "the plan does not settle, which is a fault of postrender.\n"
            f"Please report it, and meanwhile switch off a mechanism such as `{name}` in a policy's settings."
        )
    order = None
    if situation.target.is_plain:
        situation, order = sort_documents(situation, len(stream.documents))
    return Plan(
        situation, steps, dropped, order, [item for found in declined.values() for item in found], notices
    )


def _record(steps: dict[int, list[Step]], mechanism: str, fixes: list[Fix], next_key: int) -> None:
    for fix in fixes:
        for touch in fix.touches:
            steps[touch.resource.key].append(Step(touch.edit, mechanism, touch.reason))
    for key, addition in enumerate((addition for fix in fixes for addition in fix.additions), next_key):
        steps[key].append(Step(None, mechanism, addition.reason))
