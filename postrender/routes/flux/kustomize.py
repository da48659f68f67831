"""Applies the user's own `postRenderers`, with the real kustomize."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from postrender.errors import PostrenderError
from postrender.routes.flux.abilities import passes
from postrender.routes.flux.objects import (
    Rendered,
    annotations,
    read_objects,
    with_annotations,
    write_objects,
)
from postrender.routes.flux.values import Values
from postrender.routes.programs import ProgramFailed, run

# kustomize drops comments, so an object's source travels through it the way it does under Helm 4.
_SOURCE = "postrenderer.helm.sh/postrender-filename"


def apply_renderers(
    renderers: Sequence[dict[str, Any]], strategy: str, objects: list[Rendered], values: Values, scratch: Path
) -> list[Rendered]:
    if not renderers:
        return objects
    streams = passes(strategy, objects)
    reached = {id(rendered) for stream in streams for rendered in stream}
    result = [rendered for rendered in objects if id(rendered) not in reached]
    for stream in filter(None, streams):
        manifests = write_objects([_with_source(rendered) for rendered in stream])
        for renderer in renderers:
            try:
                manifests = _build(renderer, manifests, scratch / "kustomize")
            except ProgramFailed as failure:
                said = values.redact(failure.stderr, [rendered.data for rendered in objects])
                raise ProgramFailed(failure.what, said) from None
        result += map(_without_source, read_objects(manifests))
    return result


def _build(renderer: dict[str, Any], manifests: bytes, folder: Path) -> bytes:
    patches = [
        {key: patch[key] for key in ("patch", "target") if key in patch} for patch in renderer["patches"]
    ]
    kustomization = {"resources": ["chart.yaml"], "patches": patches, "images": renderer["images"]}
    folder.mkdir(exist_ok=True)
    (folder / "chart.yaml").write_bytes(manifests)
    (folder / "kustomization.yaml").write_bytes(json.dumps(kustomization, ensure_ascii=False).encode())
    return run([*_command(), str(folder)])


def _command() -> list[str]:
    for command in (["kustomize", "build"], ["kubectl", "kustomize"]):
        if shutil.which(command[0]):
            return command
    raise PostrenderError(
        "The HelmRelease has postRenderers of its own, and applying them needs kustomize or kubectl on PATH."
    )


def _with_source(rendered: Rendered) -> Rendered:
    marked = annotations(rendered.data) | {_SOURCE: rendered.source}
    return rendered._replace(data=with_annotations(rendered.data, marked))


def _without_source(rendered: Rendered) -> Rendered:
    rest = dict(annotations(rendered.data))
    return Rendered(rest.pop(_SOURCE, ""), with_annotations(rendered.data, rest))
