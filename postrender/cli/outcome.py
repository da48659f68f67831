"""What every command that rewrites does before it prints."""

from __future__ import annotations

import os
import sys
from collections import Counter
from typing import TYPE_CHECKING

from postrender.cli.console import complain, tell
from postrender.errors import PostrenderError

if TYPE_CHECKING:
    from postrender.pipeline import Rendering

_SHOWN_PER_RULE = 5


def conclude(rendering: Rendering, strict: bool, report: str | None) -> None:
    """Writes the report and tells what stays wrong. Under `strict`, an error ends the run with status 1."""
    if report:
        _write_report(rendering, report)
    if not (findings := rendering.problems):
        return
    from postrender.views.records import finding_records
    from postrender.views.text import brief

    counts: Counter[str] = Counter()
    shown = []
    for finding in findings:
        counts[finding.rule] += 1
        shown += [finding] if counts[finding.rule] <= _SHOWN_PER_RULE else []
    text = brief(finding_records(shown, rendering.stream))
    if len(shown) < len(findings):
        more = len(findings) - len(shown)
        text += f"postrender: {more} more of these; `postrender check` lists them all.\n"
    if strict and any(finding.severity == "error" for finding in findings):
        complain(f"{text}postrender: --strict: stopping, because an error could not be repaired.")
        sys.exit(1)
    tell(text)


def _write_report(rendering: Rendering, path: str) -> None:
    from postrender.views.report import report

    try:
        if not os.path.lexists(folder := os.path.dirname(path) or os.curdir):
            os.makedirs(folder, exist_ok=True)
        with open(path, "w", encoding="utf-8") as file:
            file.write(report(rendering))
    except OSError as error:
        problem = f"{path}: cannot write the report: {error.strerror}"
        raise PostrenderError(f"{problem}. Choose another path.") from error
