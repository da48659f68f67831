"""`postrender diff`."""

from postrender.cli.console import emit, tell
from postrender.cli.inspecting import rendering_of, wants_colour
from postrender.cli.options import InputFile, Namespace, PolicyPaths, TargetName


def diff(
    file: InputFile = None, policy: PolicyPaths = None, target: TargetName = None, namespace: Namespace = None
) -> None:
    """Show what render would change, and why."""
    from postrender.views import diff as view

    text = view.diff(rendering_of(file, policy, target, namespace), wants_colour())
    if not text:
        tell("postrender: render would change nothing.")
    emit(text)
