"""The merged policy as one policy file, with where each part was written."""

from postrender.policy import Policy
from postrender.policy.format import API_VERSION
from postrender.policy.model import Part
from postrender.stream import dump
from postrender.views.text import printable


def merged_policy(policy: Policy) -> str:
    lines = [f"apiVersion: {API_VERSION}", "kind: Policy", "settings:"]
    for key, part in policy.setting_parts.items():
        lines += _attributed(dump({key: part.value}), part)
    for key, parts in (("kinds", policy.kinds), ("rules", policy.rules)):
        lines.append(f"{key}:" if parts else f"{key}: []")
        for part in parts:
            lines += _attributed(dump([part.value]), part)
    return "\n".join(lines) + "\n"


def _attributed(text: str, part: Part) -> list[str]:
    first, *rest = text.removesuffix("\n").split("\n")
    return [f"  {first}  # {printable(part.where)}", *(line and f"  {line}" for line in rest)]
