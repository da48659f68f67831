"""`postrender graph`."""

from enum import Enum
from typing import Annotated

import typer

from postrender.cli.console import emit
from postrender.cli.inspecting import rendering_of
from postrender.cli.options import InputFile, Namespace, PolicyPaths, TargetName


class Format(str, Enum):
    mermaid = "mermaid"
    dot = "dot"
    html = "html"


def graph(
    file: InputFile = None,
    output_format: Annotated[
        Format, typer.Option("--format", help="html is one offline page with before and after.")
    ] = Format.mermaid,
    policy: PolicyPaths = None,
    target: TargetName = None,
    namespace: Namespace = None,
) -> None:
    """Draw the order, with phases and waves as lanes and unmet needs marked."""
    from postrender.views import dot, mermaid, page

    views = {Format.mermaid: mermaid.mermaid, Format.dot: dot.dot, Format.html: page.page}
    emit(views[output_format](rendering_of(file, policy, target, namespace)))
