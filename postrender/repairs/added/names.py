"""Names and metadata of added objects."""

import re

from postrender.kube import Data, Release, Resource
from postrender.kube.annotations import ROLE_LABEL

_LONGEST = 63
"""A Job's name becomes a label value."""


def generated_name(
    release: Release, anchor: Resource, role: str, content: object = None, spare: int = 0
) -> str:
    """A post-renderer is not told the release's name, but an object of the release is as unique to it.

    The name changes with `content`, and leaves `spare` characters of the longest.
    """
    from hashlib import sha256

    identity = repr((role, tuple(anchor.id), release.namespace.name, anchor.has_name or anchor.key))
    identity += repr(content) if content else ""
    suffix = f"-{role}-{sha256(identity.encode(errors='replace')).hexdigest()[:8]}"
    stem = (
        re.sub(r"[^a-z0-9]+", "-", anchor.name.lower())
        .strip("-")[: _LONGEST - spare - len(suffix)]
        .rstrip("-")
    )
    return (stem or "postrender") + suffix


def manifest(api_version: str, kind: str, name: str, namespace: str, role: str, annotations: Data) -> Data:
    where = {"namespace": namespace} if namespace else {}
    metadata: Data = {"name": name, **where, "labels": {ROLE_LABEL: role}}
    if annotations:
        metadata["annotations"] = annotations
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata}
