"""Findings as a SARIF 2.1.0 log."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from urllib.parse import quote

from postrender import __version__
from postrender.checks.catalog import Rule
from postrender.kube import Data
from postrender.views.records import location
from postrender.views.text import printable

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def sarif(records: Sequence[Data], rules: Mapping[str, Rule]) -> str:
    seen: Counter[str] = Counter()
    driver = {"name": "postrender", "version": __version__, "rules": [_rule(*pair) for pair in rules.items()]}
    run = {"tool": {"driver": driver}, "results": [_result(record, list(rules), seen) for record in records]}
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str, rule: Rule) -> Data:
    return {
        "id": name,
        "shortDescription": _message(rule.outcome),
        "fullDescription": _message(f"{rule.outcome} The error shown: {rule.symptom}."),
        "help": _message(rule.remedy),
    }


def _result(record: Data, rules: list[str], seen: Counter[str]) -> Data:
    path, line = location(record)
    uri = Path(path).as_uri() if path.is_absolute() else quote(path.as_posix(), errors="surrogateescape")
    region = {"region": {"startLine": line}} if line else {}
    place: Data = {"physicalLocation": {"artifactLocation": {"uri": uri}, **region}}
    subject = record["object"]
    if subject["kind"]:
        full_name = "/".join(filter(None, (subject["kind"], subject["namespace"], subject["name"])))
        logical = {"name": subject["name"], "fullyQualifiedName": full_name, "kind": "resource"}
        place["logicalLocations"] = [logical]
    # Lines and wording stay out of it, so that an alert survives edits around it and new releases of ours.
    identity = json.dumps([record["rule"], record["severity"], uri, subject], sort_keys=True)
    seen[identity] += 1
    fingerprint = f"{sha256(identity.encode()).hexdigest()[:32]}:{seen[identity]}"
    return {
        "ruleId": record["rule"],
        "ruleIndex": rules.index(record["rule"]),
        "level": record["severity"],
        "message": _message(printable(record["message"])),
        "locations": [place],
        "partialFingerprints": {"postrender/v1": fingerprint},
        "properties": {key: record[key] for key in ("fixable", "source") if record[key] is not None},
    }


def _message(text: str) -> Data:
    """SARIF takes braces for placeholders, and `[text](target)` for a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}
