"""Words for a render and its steps, shared by the text and the pictures."""

from collections import Counter

from postrender.deployers.schedule import Schedule, Step
from postrender.pipeline import Rendering
from postrender.views.text import counted


def shown_steps(schedule: Schedule) -> list[Step]:
    """Without the clearing away of hooks, and without a rollback that is no more than an upgrade."""
    steps = [step for step in schedule.steps() if not (step.phase.hooks and step.phase.does == "delete")]
    hooked = {step.phase.operation for step in steps if step.phase.hooks}
    return [step for step in steps if step.phase.operation != "rollback" or "rollback" in hooked]


def operation_name(schedule: Schedule, step: Step) -> str:
    return schedule.operation_names.get(step.phase.operation, step.phase.operation)


def step_title(step: Step) -> str:
    name = "delete" if step.phase.does == "delete" else step.phase.name
    return name if step.level is None else f"{name}, {step.phase.unit} {step.level}"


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
