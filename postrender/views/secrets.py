"""Keeps the values of Secrets out of everything but the rewritten stream."""

from typing import Any

from postrender.kube.fields import Data, mapping
from postrender.kube.resource import Resource
from postrender.stream import Path

HIDDEN = "(hidden)"
_OUR_ANNOTATIONS = ("helm.sh/", "argocd.argoproj.io/", "postrender/")


def holds_secrets(resource: Resource) -> bool:
    return resource.kind == "Secret"


def shown_value(resource: Resource, path: Path, value: Any) -> Any:
    """Other annotations may repeat the data, as kubectl's last-applied-configuration does."""
    is_ours = (
        path[:2] == ("metadata", "annotations")
        and len(path) == 3
        and str(path[2]).startswith(_OUR_ANNOTATIONS)
    )
    return value if is_ours or not holds_secrets(resource) else HIDDEN


def shown_data(resource: Resource) -> Data:
    if not holds_secrets(resource):
        return resource.data
    data = resource.data
    metadata = {
        key: value
        for key, value in mapping(data, "metadata").items()
        if key in ("name", "namespace", "labels")
    }
    if annotations := mapping(data, "metadata", "annotations"):
        metadata["annotations"] = {
            key: shown_value(resource, ("metadata", "annotations", key), value)
            for key, value in annotations.items()
        }
    content: Data = {
        key: dict.fromkeys(mapping(data, key), HIDDEN) for key in ("data", "stringData") if key in data
    }
    return {"apiVersion": data["apiVersion"], "kind": data["kind"], "metadata": metadata, **content}
