"""Keeps the values of Secrets out of everything but the rewritten stream."""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from postrender.kube.fields import Data, dig, mappings, text, text_map
from postrender.kube.resource import Resource
from postrender.stream import Path

HIDDEN = "(hidden)"
_OUR_ANNOTATIONS = ("helm.sh/", "argocd.argoproj.io/", "postrender/")
_PUBLIC_FIELDS = ("apiVersion", "kind", "type", "immutable")
_PUBLIC_METADATA = ("name", "namespace", "labels")


def shown_value(resource: Resource, path: Path, value: Any) -> Any:
    return _hidden(value, value, path) if resource.kind == "Secret" else masked(value)


def shown_data(resource: Resource) -> Any:
    return masked(resource.data)


def contains_secret(value: Any) -> bool:
    return any(_secrets_in(value))


def masked(value: Any, old: Any = None) -> Any:
    """`value` with the content of each Secret in it hidden, saying where that differs from `old`."""
    if _is_secret(value) or _is_secret(old):
        return _hidden(value, value if old is None else old, ())
    if isinstance(value, dict):
        return {key: masked(item, dig(old, key)) for key, item in value.items()}
    return [masked(item) for item in value] if isinstance(value, list) else value


def secret_values(value: Any) -> set[str]:
    """The values of each Secret in `value`, as written and decoded."""
    values = set()
    for secret in _secrets_in(value):
        values |= {*text_map(secret, "stringData").values()}
        for encoded in text_map(secret, "data").values():
            values.add(encoded)
            with suppress(ValueError):
                values.add(b64decode(encoded).decode())
    return {item.strip() for item in values}


def _is_secret(value: Any) -> bool:
    """A mere reference has a kind too, but no metadata."""
    return text(value, "kind") == "SecretList" or (
        text(value, "kind") == "Secret" and not value.keys().isdisjoint(("metadata", "data", "stringData"))
    )


def _secrets_in(value: Any) -> Iterator[Data]:
    if _is_secret(value):
        yield from (value, *mappings(value, "items"))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _secrets_in(item)


def _hidden(value: Any, old: Any, path: Path) -> Any:
    if value is None or _is_public(path):
        return value
    if isinstance(value, dict):
        return {key: _hidden(item, dig(old, key), (*path, key)) for key, item in value.items()}
    return HIDDEN if value == old else "(hidden, new)"


def _is_public(path: Path) -> bool:
    """Other annotations may repeat the data, as kubectl's last-applied-configuration does."""
    if path[:2] == ("metadata", "annotations"):
        return len(path) == 3 and str(path[2]).startswith(_OUR_ANNOTATIONS)
    if len(path) > 1:
        return path[0] == "metadata" and path[1] in _PUBLIC_METADATA
    return bool(path) and path[0] in _PUBLIC_FIELDS
