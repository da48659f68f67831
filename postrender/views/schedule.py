"""Words for a render and its stages, shared by the text and the pictures."""

from collections import Counter

from postrender.deployers.base import Stage
from postrender.deployers.helm import MANIFEST
from postrender.pipeline import Rendering
from postrender.views.text import counted


def is_removal(stage: Stage) -> bool:
    """The other stages of an uninstall create hooks."""
    return stage.operation == "uninstall" and stage.phase in (MANIFEST, "delete")


def stage_title(stage: Stage) -> str:
    phase = "delete" if is_removal(stage) else "ordinary objects" if stage.phase == MANIFEST else stage.phase
    if stage.step is None:
        return phase
    return f"{phase}, {'wave' if stage.operation == 'sync' or is_removal(stage) else 'weight'} {stage.step}"


def marks(rendering: Rendering) -> dict[int, str]:
    """By key, whether the render has an object "added", "dropped" or "edited"."""
    return {
        resource.key: "added" if not before else "edited" if after else "dropped"
        for before, after, _ in rendering.changes
        if (resource := after or before)
    }


def summary(rendering: Rendering) -> str:
    release = rendering.before.release
    counts = Counter(marks(rendering).values())
    done = [f"{counts[mark]} {mark}" for mark in ("edited", "added", "dropped") if counts[mark]]
    done += ["reordered"] if rendering.is_reordered else []
    where = f", namespace {release.namespace.name}" if release.namespace.name else ""
    objects = counted(len(release.resources), "object")
    return f"Target {rendering.target.name}{where}: {objects}; {', '.join(done) or 'nothing to change'}."
