"""Runs the rewrite on a chart's renders, and keeps it to what holds for every revision of the release."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from postrender.errors import PostrenderError
from postrender.kube.fields import Data
from postrender.kube.resource import ObjectId
from postrender.pipeline import Options, Rendering, render
from postrender.routes.flux.abilities import passes
from postrender.routes.flux.discretion import refuse_secret_values
from postrender.routes.flux.objects import Rendered, annotations, identity, with_annotations, write_objects
from postrender.routes.flux.patches import Patch, patches_for

_SKIP = "Leave the object alone with `skip: true` in a policy rule"
_OWN_PATCH = "Write that patch into spec.postRenderers yourself."


@dataclass(frozen=True)
class Rewrite:
    rendering: Rendering
    patches: list[Patch]
    added: list[Data]
    warnings: list[str]


def rewrite(renders: Sequence[list[Rendered]], options: Options, strategy: str) -> Rewrite:
    """The first render is that of an install. A patch that did not fit the others would fail an upgrade."""
    identities = [{identity(rendered.data) for rendered in objects} for objects in renders]
    passing = set.union(*identities) - set.intersection(*identities)
    renderings = [_render(objects, passing, options) for objects in renders]
    refuse_secret_values(renderings[0])
    plans = [_plan(*pair, strategy) for pair in zip(renderings, renders, strict=True)]
    for other in plans[1:]:
        if differing := sorted(key for key in plans[0] | other if plans[0].get(key) != other.get(key)):
            raise PostrenderError(
                f"The chart renders differently on an upgrade, so no one fix fits {differing[0]}.\n"
                f"{_SKIP}, or fix the chart's random or revision-dependent values."
            )
    warnings = [
        f"{kind} objects from {source} change name or presence between revisions, "
        "so no patch can follow them. They are left as they are."
        for kind, source in sorted({pair for o in renders for pair in _would_change(o, passing, options)})
    ]
    added = _added(renderings[0])
    patches = _edit_patches(renderings[0], renders[0], strategy)
    if patches:
        patches += _presence_guard(added, renders[0], strategy)
    return Rewrite(renderings[0], patches, added, warnings)


def _render(objects: list[Rendered], left_alone: set[ObjectId], options: Options) -> Rendering:
    marked = [
        Rendered(source, with_annotations(data, annotations(data) | {"postrender/skip": "true"}))
        if identity(data) in left_alone
        else Rendered(source, data)
        for source, data in objects
    ]
    return render(write_objects(marked), options, "helm template")


def _would_change(objects: list[Rendered], passing: set[ObjectId], options: Options) -> set[tuple[str, str]]:
    if not passing:
        return set()
    changed = {
        identity(c.before.data) for c in _render(objects, set(), options).changes if c.before
    } & passing
    return {(data["kind"], source) for source, data in objects if identity(data) in changed}


def _plan(rendering: Rendering, objects: list[Rendered], strategy: str) -> dict[ObjectId, list[Any]]:
    """What is done to each object, for comparison. The labels of an added one may go stale harmlessly."""
    plan: dict[ObjectId, list[Any]] = {}
    for found, patches in _patches_by_object(rendering, objects, strategy):
        plan.setdefault(found, []).append(patches)
    for data in _added(rendering):
        plan.setdefault(identity(data), []).append(data | {"metadata": None})
    return plan


def _edit_patches(rendering: Rendering, objects: list[Rendered], strategy: str) -> list[Patch]:
    return [patch for _, patches in _patches_by_object(rendering, objects, strategy) for patch in patches]


def _patches_by_object(
    rendering: Rendering, objects: list[Rendered], strategy: str
) -> list[tuple[ObjectId, list[Patch]]]:
    stream = _reached(strategy, objects, _added(rendering))
    reachable = set(map(identity, stream))
    found = []
    for change in rendering.changes:
        if change.before is None:
            continue
        before, after = change.before.data, change.after.data if change.after else None
        if identity(before) not in reachable:
            raise PostrenderError(
                f"A policy changes {identity(before)}, which Flux keeps from its post-renderers, as it does "
                f"all of crds/ and, in some versions, hooks.\n{_SKIP}."
            )
        if any(step.edit and "openAPIV3Schema" in step.edit.path for step in change.steps):
            raise PostrenderError(f"A policy patches the schema of {identity(before)}. {_OWN_PATCH}")
        found.append((identity(before), patches_for(before, after, stream, strategy != "separate")))
    # Sorted, because the order of a chart's documents differs between versions of Helm.
    return sorted(found, key=lambda pair: pair[0])


def _presence_guard(added: list[Data], objects: list[Rendered], strategy: str) -> list[Patch]:
    """Fails a release that has the patches but not the chart with the objects that they rely on."""
    candidates = sorted(_reached(strategy, [], added), key=lambda data: ("spec" in data, identity(data)))
    if not candidates or strategy == "separate":
        return []
    return patches_for(candidates[0], candidates[0], _reached(strategy, objects, added), guarded=True)


def _reached(strategy: str, objects: list[Rendered], added: list[Data]) -> list[Data]:
    everything = objects + [Rendered("", data) for data in added]
    return [rendered.data for stream in passes(strategy, everything) for rendered in stream]


def _added(rendering: Rendering) -> list[Data]:
    added = [change.after.data for change in rendering.changes if change.after and not change.before]
    return sorted(added, key=identity)
