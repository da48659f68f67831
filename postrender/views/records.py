"""Findings as plain data. The field names are public: they are what `--format json` and `--report` print."""

import json
import os
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from postrender.checks.wording import words_for
from postrender.findings import Finding
from postrender.kube import Data, Resource
from postrender.stream import Stream


def object_record(resource: Resource | None) -> Data:
    group, kind, namespace, name = resource.id if resource else ("", "", "", "")
    return {"group": group, "kind": kind, "name": name, "namespace": namespace}


def finding_records(findings: Iterable[Finding], stream: Stream) -> list[Data]:
    return [_record(finding, stream) for finding in findings]


def as_json(records: Sequence[Data]) -> str:
    return json.dumps({"findings": records}, indent=2) + "\n"


def location(record: Data) -> tuple[PurePath, int | None]:
    """Where a code host should show it. A piped stream is no file of the repository; its template is."""
    if record["file"] == "stdin" and record["source"]:
        return PurePath(record["source"]), None
    path = PurePath(record["file"])
    if path.is_absolute() and path.is_relative_to(os.getcwd()):
        path = path.relative_to(os.getcwd())
    return path, record["line"]


def _record(finding: Finding, stream: Stream) -> Data:
    resource, rule = finding.resource, words_for(finding)
    place = resource.place if resource else None
    subject = f"{resource} {finding.message}" if resource else finding.message
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "object": object_record(resource),
        "message": f"Under {finding.deployer}, {subject}" if finding.deployer else subject,
        "fixable": finding.fixable,
        "outcome": rule.outcome,
        "symptom": rule.symptom,
        "remedy": rule.remedy,
        "file": place.origin.file if place else None,
        "line": stream.documents[place.document].line_of(place.path + finding.path) if place else None,
        "source": place.origin.source if place else None,
        # Only a summary has these, and that is never printed as data.
        **({"alike": finding_records(finding.alike, stream)} if finding.alike else {}),
    }
