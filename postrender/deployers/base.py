"""What the models have in common."""

from enum import Enum
from typing import NamedTuple, Protocol

from postrender.findings import Finding, Severity
from postrender.kube.kinds import CRD
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.model import Cause, Need

STOPS_A_POD = frozenset(
    {Cause.ACCOUNT, Cause.CONFIG, Cause.CLAIM, Cause.CLASS, Cause.PRODUCT, Cause.ADDRESS, Cause.DECLARED}
)


class Timing(Enum):
    """Where a prerequisite stands when its dependent's phase comes."""

    EARLIER = "earlier"
    TOGETHER = "in the same phase"
    LATER = "later"
    GONE = "already deleted"
    NEVER = "not applied"


class Stage(NamedTuple):
    """Objects that a deployer handles in one go, in its order."""

    operation: str
    """install, upgrade, sync, uninstall, rollback or test."""
    phase: str
    step: int | None
    """The hook weight or sync wave."""
    resources: list[Resource]


class Deployer(Protocol):
    @property
    def name(self) -> str: ...

    def is_hook(self, resource: Resource) -> bool: ...

    def stages(self, release: Release) -> list[Stage]: ...


def unmet(deployer: str, need: Need, rule: str, severity: Severity, but: str) -> Finding:
    return Finding(
        rule, severity, need.dependent, f"{need}, but {but}", need.path, need.prerequisite, deployer
    )


def outlives_deletion(need: Need) -> bool:
    """What a Job did stays when the Job goes, and no delete policy removes a CRD."""
    return need.prerequisite.runs_once or need.prerequisite.core_kind == CRD


def is_incidental(need: Need, prerequisite_is_hook: bool) -> bool:
    """An ordinary NetworkPolicy isolates nothing while it is absent, so a hook does well without it."""
    return need.cause is Cause.NETWORK_POLICY and not prerequisite_is_hook


def gravity(need: Need) -> Severity:
    """A pod starts without its RBAC or NetworkPolicy, and may never miss them."""
    if need.cause is Cause.RBAC and need.prerequisite.is_helm_hook and not need.dependent.is_helm_hook:
        # It is meant for a hook that shares the account.
        return "note"
    return "warning" if need.cause in (Cause.RBAC, Cause.NETWORK_POLICY, Cause.REFERENCE) else "error"


def in_steps(operation: str, phase: str, ordered: list[tuple[int, Resource]]) -> list[Stage]:
    stages: list[Stage] = []
    for step, resource in ordered:
        if not stages or stages[-1].step != step:
            stages.append(Stage(operation, phase, step, []))
        stages[-1].resources.append(resource)
    return stages
