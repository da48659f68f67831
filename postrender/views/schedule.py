"""Words for a deployer's stages."""

from postrender.deployers.base import Stage
from postrender.deployers.helm import MANIFEST


def is_removal(stage: Stage) -> bool:
    """The other stages of an uninstall create hooks."""
    return stage.operation == "uninstall" and stage.phase in (MANIFEST, "delete")


def stage_title(stage: Stage) -> str:
    phase = "delete" if is_removal(stage) else "ordinary objects" if stage.phase == MANIFEST else stage.phase
    if stage.step is None:
        return phase
    return f"{phase}, {'wave' if stage.operation == 'sync' or is_removal(stage) else 'weight'} {stage.step}"
