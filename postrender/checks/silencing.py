"""Findings that the user has accepted, with a reason, on the object or in a policy."""

from collections.abc import Iterator

from postrender.checks.catalog import RULES
from postrender.checks.templates import idle_templates
from postrender.findings import Finding
from postrender.judge import Forecast
from postrender.kube import Resource
from postrender.kube.annotations import IGNORE
from postrender.policy import Policy
from postrender.policy.types import nearest

_AT = ("metadata", "annotations", IGNORE)


def _annotated(resource: Resource) -> list[tuple[str, str]]:
    items = (item.partition(":") for item in resource.annotations.get(IGNORE, "").split(";") if item.strip())
    return [(rule.strip(), reason.strip()) for rule, _, reason in items]


def is_silenced(forecast: Forecast, finding: Finding) -> bool:
    if not (resource := finding.resource):
        return False
    rules = forecast.graph.rules.get(resource.key, [])
    return any(rule == finding.rule and reason for rule, reason in _annotated(resource)) or any(
        entry["rule"] == finding.rule for rule in rules for entry in rule.value.get("ignore", [])
    )


def _unknown(name: str) -> str:
    return f"silences {name[:40]!r}, which is no rule; did you mean {nearest(name[:40], RULES)}?"


def unknown_rules(policy: Policy) -> list[str]:
    entries = [(rule, entry["rule"]) for rule in policy.own_rules for entry in rule.value.get("ignore", [])]
    return [f"{rule.title} {_unknown(name)}" for rule, name in entries if name not in RULES]


def without_effect(forecast: Forecast) -> Iterator[Finding]:
    matched = {id(rule) for rules in forecast.graph.rules.values() for rule in rules}
    for rule in forecast.graph.policy.own_rules:
        if not rule.built_in and id(rule) not in matched:
            yield Finding("no-effect", "warning", None, f"{rule.title} matches nothing")
    yield from idle_templates(forecast.graph.policy, forecast.release)
    for message in unknown_rules(forecast.graph.policy):
        yield Finding("no-effect", "warning", None, message)
    for resource in forecast.release:
        for name, reason in _annotated(resource):
            if name not in RULES or not reason:
                lacks_why = f'silences {name} without a reason; write "{name}: why"'
                message = lacks_why if name in RULES else _unknown(name)
                yield Finding("no-effect", "warning", resource, message, path=_AT)
