"""Whether an object matches a policy's `match`."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from postrender.kube import Data, Resource, walk
from postrender.kube.annotations import ARGO_HOOK
from postrender.kube.fields import as_text


def is_pattern(text: str) -> bool:
    return "*" in text or "?" in text or "[" in text


def fits(value: str, pattern: str) -> bool:
    if value == pattern or not is_pattern(pattern):
        return value == pattern
    # Compiling the built-in patterns would be a tenth of a small run, and most fail on a literal part.
    has_literals = "?" in pattern or "[" in pattern or all(part in value for part in pattern.split("*"))
    return has_literals and fnmatchcase(value, pattern)


def any_fits(values: Iterable[str], patterns: list[str]) -> bool:
    return any(fits(value, pattern) for value in values for pattern in patterns)


def fits_kind(kind: str, patterns: list[str]) -> bool:
    return any(fits(kind.lower(), pattern.lower()) for pattern in patterns)


def applies(rule: Data, resource: Resource) -> bool:
    exclude = rule.get("exclude")
    return matches(rule.get("match", {}), resource) and not (exclude and matches(exclude, resource))


def matches(match: Data, resource: Resource) -> bool:
    return all(_field_matches(key, wanted, resource) for key, wanted in match.items())


def _field_matches(key: str, wanted: list[str] | dict[str, str], resource: Resource) -> bool:
    if isinstance(wanted, dict) and key == "fields":
        return all(any_fits(_values(resource, path), [pattern]) for path, pattern in wanted.items())
    if isinstance(wanted, dict):
        have = resource.labels if key == "labels" else resource.annotations
        return all(name in have and fits(have[name], pattern) for name, pattern in wanted.items())
    if key == "kind":
        return fits_kind(resource.kind, wanted)
    if key == "hook":
        hooks = [*resource.helm_events, *resource.annotation_items(ARGO_HOOK)]
        return ("true" if hooks else "false") in wanted or any_fits(hooks, wanted)
    containers = resource.pod.containers if resource.pod else []
    if key == "image":
        return any_fits((container.image for container in containers), wanted)
    if key == "command":
        return any_fits((" ".join(container.words) for container in containers), wanted)
    return any_fits([resource.given_name if key == "name" else getattr(resource, key)], wanted)


def _values(resource: Resource, path: str) -> list[str]:
    found = (value for _, value in walk(resource.data, tuple(path.split("."))))
    return [as_text(value) for value in found if isinstance(value, (str, int, float))]
