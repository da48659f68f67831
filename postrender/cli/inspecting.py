"""What the commands that only look at a stream have in common."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from postrender.cli.console import read_input
from postrender.cli.rendering import policy_paths

if TYPE_CHECKING:
    from postrender.pipeline import Rendering


def renderings(
    files: Sequence[str | None], policy: list[str] | None, target: str | None, namespace: str | None
) -> Iterator[tuple[str, Rendering]]:
    """Each file as a release of its own, with its name."""
    from postrender.pipeline import Options, render
    from postrender.policy import load_policy

    options = None
    for file in files:
        raw, name = read_input(file)
        options = options or Options(target, namespace, load_policy(policy_paths(policy)))
        yield name, render(raw, options, name)


def rendering_of(
    file: str | None, policy: list[str] | None, target: str | None, namespace: str | None
) -> Rendering:
    return next(renderings([file], policy, target, namespace))[1]


def wants_colour() -> bool:
    return os.isatty(1) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
