"""The commands that only look at a stream: `check`, `explain`, `diff` and `graph`."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from postrender.cli.console import emit, read_input, tell
from postrender.cli.options import InputFile, Namespace, PolicyPaths, TargetName
from postrender.cli.rendering import policy_paths

if TYPE_CHECKING:
    from postrender.checks.catalog import Rule
    from postrender.kube import Data
    from postrender.pipeline import Rendering


class CheckFormat(str, Enum):
    text = "text"
    json = "json"
    sarif = "sarif"
    github = "github"


class GraphFormat(str, Enum):
    mermaid = "mermaid"
    dot = "dot"
    html = "html"


def check(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Rendered charts, one each. Default: standard input."),
    ] = None,
    output_format: Annotated[
        CheckFormat, typer.Option("--format", help="How to print findings.")
    ] = CheckFormat.text,
    policy: PolicyPaths = None,
    target: TargetName = None,
    namespace: Namespace = None,
) -> None:
    """Report what will go wrong with a rendered chart as it is.

    Exits with 1 if a finding is an error.
    """
    from postrender.checks.catalog import RULES
    from postrender.views import records

    is_for_people = output_format is CheckFormat.text
    found = [
        {**record, "file": record["file"] or name}
        for name, rendering in _renderings(list(dict.fromkeys(files or ["-"])), policy, target, namespace)
        for record in records.finding_records(
            rendering.summary if is_for_people else rendering.input_findings, rendering.stream
        )
    ]
    emit(shown(found, output_format, RULES, "render"))
    raise typer.Exit(1 if any(record["severity"] == "error" for record in found) else 0)


def shown(found: list["Data"], output_format: CheckFormat, rules: Mapping[str, "Rule"], fixer: str) -> str:
    """`fixer` is the command that repairs what is fixable."""
    from postrender.views import github, records, sarif, text

    views = {
        CheckFormat.text: lambda: text.full(found, fixer),
        CheckFormat.json: lambda: records.as_json(found),
        CheckFormat.sarif: lambda: sarif.sarif(found, rules),
        CheckFormat.github: lambda: github.annotations(found, fixer),
    }
    return views[output_format]()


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
    rendering = _rendering_of(file, policy, target, namespace)
    emit(explain_order(rendering) if name is None else explain_object(rendering, name))


def _is_file(word: str) -> bool:
    looks_like_one = re.fullmatch(r"-|[./].*|.*\.(?:ya?ml|json)", word)
    return bool(looks_like_one) or (os.path.exists(word) and not os.path.isdir(word))


def diff(
    file: InputFile = None, policy: PolicyPaths = None, target: TargetName = None, namespace: Namespace = None
) -> None:
    """Show what render would change, and why."""
    from postrender.views import diff as view

    colour = os.isatty(1) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    text = view.diff(_rendering_of(file, policy, target, namespace), colour)
    if not text:
        tell("postrender: render would change nothing.")
    emit(text)


def graph(
    file: InputFile = None,
    output_format: Annotated[
        GraphFormat, typer.Option("--format", help="html is one offline page with before and after.")
    ] = GraphFormat.mermaid,
    policy: PolicyPaths = None,
    target: TargetName = None,
    namespace: Namespace = None,
) -> None:
    """Draw the order, with phases and waves as lanes and unmet needs marked."""
    from postrender.views import dot, mermaid, page

    views = {GraphFormat.mermaid: mermaid.mermaid, GraphFormat.dot: dot.dot, GraphFormat.html: page.page}
    emit(views[output_format](_rendering_of(file, policy, target, namespace)))


def _renderings(
    files: Sequence[str | None], policy: list[str] | None, target: str | None, namespace: str | None
) -> Iterator[tuple[str, "Rendering"]]:
    """Each file as a release of its own, with its name."""
    from postrender.pipeline import Options, render
    from postrender.policy import load_policy

    options = None
    for file in files:
        raw, name = read_input(file)
        options = options or Options(target, namespace, load_policy(policy_paths(policy)))
        yield name, render(raw, options, name)


def _rendering_of(
    file: str | None, policy: list[str] | None, target: str | None, namespace: str | None
) -> "Rendering":
    return next(_renderings([file], policy, target, namespace))[1]
