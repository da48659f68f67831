"""One problem with one object. `checks.catalog` says what each rule means."""

from typing import Literal

from postrender.kube import Resource
from postrender.records import Record
from postrender.stream import Path

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


class Finding(Record):
    rule: str
    severity: Severity
    resource: Resource | None
    message: str
    path: Path = ()
    """The field of `resource` at fault."""
    other: Resource | None = None
    """The prerequisite, where the finding is an unmet need."""
    deployer: str = ""
    at_uninstall: bool = False
    fixable: bool = False
    cases: tuple[str, ...] = ()
    """Keys of `checks.wording.CASES`, where the rule's own words would be untrue."""
    advice: str = ""
    """The target or setting with which a render may repair it."""

    @property
    def pair(self) -> tuple[int, int]:
        return self.resource.key if self.resource else -1, self.other.key if self.other else -1
