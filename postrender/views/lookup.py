"""Objects by the names that people type: `Kind/name` or `Kind/namespace/name`."""

from collections.abc import Iterable

from postrender.kube import Resource
from postrender.policy.types import nearest
from postrender.views.text import printable

OBJECT_NAME = r"[A-Za-z][A-Za-z0-9]*(?:/[^/]+){1,2}"


def named(resources: Iterable[Resource], name: str) -> list[Resource]:
    """Several where namespaces differ, or where a hook has the name of an ordinary object."""
    kind, _, rest = name.partition("/")
    of_kind = (resource for resource in resources if resource.kind.lower() == kind.lower())
    return [item for item in of_kind if rest in (item.name, f"{item.namespace}/{item.name}")]


def full_name(resource: Resource) -> str:
    return "/".join(filter(None, (resource.kind, resource.namespace, resource.name)))


def suggestion(resources: Iterable[Resource], name: str) -> str:
    """The end of a sentence that says `name` is unknown."""
    close = nearest(name, map(full_name if name.count("/") > 1 else str, resources))
    return f"; did you mean {printable(close)}?" if close else "."
