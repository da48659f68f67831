"""`postrender explain`."""

import os
import re
from typing import Annotated

import typer

from postrender.cli.console import emit
from postrender.cli.inspecting import rendering_of
from postrender.cli.options import InputFile, Namespace, PolicyPaths, TargetName


def explain(
    name: Annotated[
        str | None, typer.Argument(metavar="[OBJECT]", help="Kind/name, or Kind/namespace/name.")
    ] = None,
    file: InputFile = None,
    policy: PolicyPaths = None,
    target: TargetName = None,
    namespace: Namespace = None,
) -> None:
    """Show the order of the rewritten chart, or the reasons for one object.

    The file may also be given alone.
    """
    from postrender.views.explain_object import explain_object
    from postrender.views.explain_order import explain_order

    if name is not None and _is_file(name) and (file is None or not _is_file(file)):
        name, file = file, name
    rendering = rendering_of(file, policy, target, namespace)
    emit(explain_order(rendering) if name is None else explain_object(rendering, name))


def _is_file(word: str) -> bool:
    return bool(re.fullmatch(r"-|[./].*|.*\.(?:ya?ml|json)", word)) or (
        os.path.exists(word) and not os.path.isdir(word)
    )
