"""The `render` command, free of typer so that `shortcut` can run it too."""

import os
from typing import TYPE_CHECKING

from postrender.cli.caller import is_helm_3
from postrender.cli.console import emit, read_input
from postrender.cli.outcome import conclude
from postrender.cli.patterns import compiled_on_first_use
from postrender.records import Record

if TYPE_CHECKING:
    from postrender.pipeline import Rendering


class Request(Record):
    file: str | None = None
    policy: tuple[str, ...] = ()
    target: str | None = None
    namespace: str | None = None
    strict: bool = False
    report: str | None = None


def policy_paths(given: list[str] | tuple[str, ...] | None) -> list[str]:
    """The options if there are any, else the variable, which is a list like PATH."""
    return list(given or filter(None, os.environ.get("POSTRENDER_POLICY", "").split(os.pathsep)))


def run(request: Request) -> "Rendering":
    with compiled_on_first_use():
        # From the bottom up. Deep in nested imports, CPython maps and unmaps stack for every other call.
        from postrender.policy import load_policy  # isort: skip
        from postrender.pipeline import Options, render

    # The input comes first: Helm reports a broken pipe, and not our message, if we leave it unread.
    raw, name = read_input(request.file)
    policy = load_policy(policy_paths(request.policy))
    options = Options(request.target, request.namespace, policy, is_from_helm_3=is_helm_3(raw))
    rendering = render(raw, options, name)
    output = rendering.output
    conclude(rendering, request.strict, request.report)
    emit(output)
    return rendering
