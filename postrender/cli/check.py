"""`postrender check`."""

from enum import Enum
from typing import Annotated

import typer

from postrender.cli.console import emit
from postrender.cli.inspecting import renderings
from postrender.cli.options import Namespace, PolicyPaths, TargetName


class Format(str, Enum):
    text = "text"
    json = "json"
    sarif = "sarif"
    github = "github"


def check(
    files: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FILE]...", help="Rendered charts, one each. Default: standard input."),
    ] = None,
    output_format: Annotated[Format, typer.Option("--format", help="How to print findings.")] = Format.text,
    policy: PolicyPaths = None,
    target: TargetName = None,
    namespace: Namespace = None,
) -> None:
    """Report what will go wrong with a rendered chart as it is.

    Exits with 1 if a finding is an error.
    """
    from postrender.views import github, records, sarif, text

    found = [
        {**record, "file": record["file"] or name}
        for name, rendering in renderings(list(dict.fromkeys(files or ["-"])), policy, target, namespace)
        for record in records.finding_records(rendering.input_findings, rendering.stream)
    ]
    views = {
        Format.text: text.full,
        Format.json: records.as_json,
        Format.sarif: sarif.sarif,
        Format.github: github.annotations,
    }
    emit(views[output_format](found))
    raise typer.Exit(1 if any(record["severity"] == "error" for record in found) else 0)
