"""An Application's plugin parameters. Whoever can edit an Application writes them, so none is trusted."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from postrender.errors import PostrenderError

SHAPES = {
    "valueFiles": "array",
    "values": "string",
    "set": "map",
    "setString": "map",
    "releaseName": "string",
    "skipCrds": "string",
    "policyFiles": "array",
    "repoURL": "string",
    "chart": "string",
    "version": "string",
}
_TYPES = {"string": str, "array": list, "map": dict}
_CHART_NAME = r"\w[\w.-]*(/\w[\w.-]*)*"


class BadParameter(PostrenderError):
    def __init__(self, name: str, problem: str) -> None:
        super().__init__(f"spec.source.plugin.parameters, {name}: {problem}")


@dataclass(frozen=True)
class RemoteChart:
    repository: str
    name: str
    version: str


@dataclass(frozen=True)
class Parameters:
    value_files: Sequence[str]
    values: str
    set_values: Sequence[str]
    set_strings: Sequence[str]
    release_name: str
    skip_crds: bool
    policy_files: Sequence[str]
    remote_chart: RemoteChart | None


def parse_parameters(text: str) -> Parameters:
    """Reads the value of ARGOCD_APP_PARAMETERS."""
    given = _by_name(text)
    if given.get("skipCrds", "false") not in ("true", "false"):
        raise BadParameter("skipCrds", 'write "true" or "false".')
    return Parameters(
        value_files=given.get("valueFiles", ()),
        values=given.get("values", ""),
        set_values=assignments(given.get("set", {})),
        set_strings=assignments(given.get("setString", {})),
        release_name=given.get("releaseName", ""),
        skip_crds=given.get("skipCrds") == "true",
        policy_files=given.get("policyFiles", ()),
        remote_chart=_remote_chart(given),
    )


def _by_name(text: str) -> dict[str, Any]:
    try:
        entries = json.loads(text or "null") or []
    except (ValueError, RecursionError):
        entries = None
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise PostrenderError("ARGOCD_APP_PARAMETERS is not the JSON list of parameters that Argo CD sets.")
    given: dict[str, Any] = {}
    for entry in entries:
        name = str(entry.get("name"))
        if name in given:
            raise BadParameter(name, "it is given twice. Merge the two entries.")
        given[name] = _value(name, entry)
    return {name: value for name, value in given.items() if value}


def _value(name: str, entry: Mapping[str, Any]) -> Any:
    if name not in SHAPES:
        nearest = get_close_matches(name, SHAPES, n=1)
        hint = f"Did you mean {nearest[0]}?" if nearest else f"The parameters are {', '.join(SHAPES)}."
        raise BadParameter(name, f"there is no such parameter. {hint}")
    shape = SHAPES[name]
    value = entry.get(shape) or _TYPES[shape]()
    if not isinstance(value, _TYPES[shape]) or any(entry.get(other) for other in _TYPES if other != shape):
        raise BadParameter(name, f"give its value under `{shape}:`.")
    texts = [*value, *value.values()] if isinstance(value, dict) else [value] if shape == "string" else value
    if not all(isinstance(text, str) and not re.search("[\0\ud800-\udfff]", text) for text in texts):
        raise BadParameter(name, "every value must be text. Quote numbers and booleans.")
    return value


def assignments(values: Mapping[str, str]) -> list[str]:
    """As in Argo CD's Helm source, a comma is part of the value except in a `{list}`."""
    return [
        f"{key}={value if re.fullmatch(r'(?s)[{].*[}]', value) else _escape_commas(value)}"
        for key, value in sorted(values.items())
    ]


def _escape_commas(value: str) -> str:
    return re.sub(r"(?<!\\),", r"\\,", value)


def _remote_chart(given: Mapping[str, Any]) -> RemoteChart | None:
    names = ("repoURL", "chart", "version")
    if not any(name in given for name in names):
        return None
    for name in names:
        if name not in given:
            raise BadParameter(name, "it is missing. A remote chart takes repoURL, chart and version.")
    if not re.fullmatch(r"(https?|oci)://\S+", given["repoURL"]):
        raise BadParameter("repoURL", "it must start with https://, http:// or oci://.")
    if not re.fullmatch(_CHART_NAME, given["chart"], re.ASCII):
        raise BadParameter("chart", "it must be the name of a chart in that repository.")
    return RemoteChart(*(given[name] for name in names))
