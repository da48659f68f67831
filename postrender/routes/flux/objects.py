"""Rendered objects as kustomize sees them: by what their text says, with no namespace filled in."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from postrender.kube.fields import Data
from postrender.kube.resource import ObjectId, is_in_crds_folder
from postrender.stream import dump, read_stream


class Rendered(NamedTuple):
    source: str
    """The chart's file that it comes from."""
    data: Data

    @property
    def in_crds_folder(self) -> bool:
        return is_in_crds_folder(self.source)


def read_objects(raw: bytes) -> list[Rendered]:
    objects, source = [], ""
    for document in read_stream(raw, "helm template").documents:
        # Helm names the source of a file in crds/ once, however many documents it has.
        source = document.origin.source or source
        objects += [Rendered(source, data) for data in _flattened(document.full())]
    return objects


def write_objects(objects: list[Rendered]) -> bytes:
    return "".join(f"---\n# Source: {source}\n{dump(data)}" for source, data in objects).encode()


def identity(data: Data) -> ObjectId:
    metadata = data["metadata"]
    group = str(data.get("apiVersion")).rpartition("/")[0]
    return ObjectId(
        group, data["kind"], str(metadata.get("namespace") or ""), str(metadata.get("name") or "")
    )


def annotations(data: Data) -> Data:
    found = data["metadata"].get("annotations")
    return found if isinstance(found, dict) else {}


def with_annotations(data: Data, replacement: Data) -> Data:
    metadata = {key: value for key, value in data["metadata"].items() if key != "annotations"}
    return data | {"metadata": metadata | ({"annotations": replacement} if replacement else {})}


def is_hook(data: Data) -> bool:
    return "helm.sh/hook" in annotations(data)


def _flattened(data: Any) -> Iterator[Data]:
    if not isinstance(data, dict) or not isinstance(data.get("kind"), str):
        return
    if data["kind"].endswith("List") and isinstance(data.get("items"), list):
        for item in data["items"]:
            yield from _flattened(item)
    elif isinstance(data.get("metadata"), dict):
        yield data
