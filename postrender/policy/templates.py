"""Templates in `kinds`, such as `{spec.target.name|metadata.name}-tls` or `{--secret-name}`."""

import re
from collections.abc import Iterator

from postrender.kube.fields import text, walk
from postrender.kube.resource import Resource
from postrender.stream import Path

_PLACEHOLDER = re.compile(r"\{([^{}]*)\}")


def expand(template: str, resource: Resource) -> list[tuple[str, Path]]:
    """Each value of the template, with the field that it came from; none if a field is absent."""
    results: list[tuple[str, Path]] = [("", ())]
    for index, part in enumerate(_PLACEHOLDER.split(template)):
        values = _first_present(part, resource) if index % 2 else [(part, ())]
        results = [(start + value, at or path) for start, at in results for value, path in values]
    return results


def expand_one(template: str, resource: Resource) -> str:
    return next((value for value, _ in expand(template, resource)), "")


def _first_present(alternatives: str, resource: Resource) -> list[tuple[str, Path]]:
    for alternative in map(str.strip, alternatives.split("|")):
        if alternative.startswith("="):
            return [(alternative[1:], ())]
        if alternative.startswith("-"):
            values = list(_flag_values(alternative, resource))
        elif alternative.startswith("env:"):
            values = list(_variable_values(alternative.removeprefix("env:"), resource))
        else:
            found = walk(resource.data, tuple(alternative.split(".")))
            values = [(value, path) for path, value in found if value and isinstance(value, str)]
        if values:
            return values
    return []


def _flag_values(flag: str, resource: Resource) -> Iterator[tuple[str, Path]]:
    for container in resource.pod.containers if resource.pod else []:
        words = container.words
        for word, following in zip(words, [*words[1:], ""], strict=False):
            value = (
                following if word == flag else word.partition("=")[2] if word.startswith(flag + "=") else ""
            )
            if value and "$(" not in value:
                yield value, (*container.path, "args")


def _variable_values(name: str, resource: Resource) -> Iterator[tuple[str, Path]]:
    for container in resource.pod.containers if resource.pod else []:
        for path, variable in walk(container.data, ("env", "*"), container.path):
            if text(variable, "name") == name and text(variable, "value"):
                yield text(variable, "value"), path
