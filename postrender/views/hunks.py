"""Two lists of lines as the hunks of a unified diff."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

_CONTEXT = 3


class Excerpt(NamedTuple):
    lines: list[str]
    first: int = 1
    """The number of the first line in its file."""


class Hunk(NamedTuple):
    old: range
    new: range
    lines: list[str]

    @property
    def header(self) -> str:
        old, new = (f"{span.start - (not span)},{len(span)}" for span in (self.old, self.new))
        return f"@@ -{old} +{new} @@"


def hunks(old: Excerpt, new: Excerpt) -> Iterator[Hunk]:
    # Matching is quadratic and a CRD has thousands of lines, so only the stretch that differs is matched.
    start = max(_shared(old.lines, new.lines) - _CONTEXT, 0)
    end = max(_shared(old.lines[start + _CONTEXT :][::-1], new.lines[start + _CONTEXT :][::-1]) - _CONTEXT, 0)
    before, after = (side.lines[start : len(side.lines) - end] for side in (old, new))
    for group in SequenceMatcher(None, before, after).get_grouped_opcodes(_CONTEXT):
        lines = []
        for tag, old_from, old_to, new_from, new_to in group:
            lines += [(" " if tag == "equal" else "-") + line for line in before[old_from:old_to]]
            lines += [] if tag == "equal" else ["+" + line for line in after[new_from:new_to]]
        yield Hunk(
            range(old.first + start + group[0][1], old.first + start + group[-1][2]),
            range(new.first + start + group[0][3], new.first + start + group[-1][4]),
            lines,
        )


def _shared(one: list[str], other: list[str]) -> int:
    differing = (index for index, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1])
    return next(differing, min(len(one), len(other)))
