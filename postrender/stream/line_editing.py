"""The usual edits, a new key or a new word in a block map, made on lines. Only the new text is parsed again.

Each key of a block map starts a line at the map's column. A line within a quoted or flow value can look the
same, but then there are more such lines than keys. So if the lines at that column spell exactly the keys that
were parsed, they are those keys, and each value ends where the next key starts.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from postrender.stream.diffing import same
from postrender.stream.document import Document
from postrender.stream.edits import Edit, apply_edits
from postrender.stream.emitting import BlockStyle, inline
from postrender.stream.errors import BadEdit, Fault
from postrender.stream.limits import Budget
from postrender.stream.lines import has_unusual_breaks
from postrender.stream.parsing import parse_whole

_ENTRY = re.compile(r"""(["']?)(\w[\w./-]*)\1:(?: +|$)(?:#.*|(.*))""")


class _Unsure(Exception):
    """The text or the change is not of the plainest kind."""


def edited_lines(document: Document, edits: Sequence[Edit]) -> str | None:
    """What `editing` would give, or None if only that can tell."""
    text, old = document.text, document.outline.data
    enters_list = any(int in map(type, edit.path[:-1]) for edit in edits)
    if enters_list or not text.endswith("\n") or "\r" in text or has_unusual_breaks(text):
        return None
    lines = text.split("\n")
    try:
        new = apply_edits(old, edits)
        Budget().charge_copy([edit.value for edit in edits], max(len(edit.path) for edit in edits))
        root = _BlockMap(lines, range(len(lines) - 1), old)
        first_map = root.member(next(key for key in old if isinstance(old[key], dict)))
        style = BlockStyle(indent=first_map.column - root.column)
        if any(edit.op == "insert" or isinstance(edit.value, (dict, list)) for edit in edits):
            from postrender.stream.layout import block_style

            style = block_style(document.tree(document.outline), text)
        root.revise(new, style)
    except (_Unsure, StopIteration, BadEdit, Fault):
        return None
    return "\n".join(lines)


class _BlockMap:
    def __init__(self, lines: list[str], rows: range, data: Any) -> None:
        first = next((lines[row] for row in rows if _has_content(lines[row])), "")
        self.column = column = len(first) - len(first.lstrip(" "))
        margin = first[:column]
        # A dash at this column belongs to a list that is not indented below its key.
        starts = [
            row
            for row in rows
            if lines[row][column : column + 1] not in " #"
            and lines[row].startswith(margin)
            and not lines[row].startswith("- ", column)
        ]
        if not starts or not isinstance(data, dict) or len(starts) != len(data):
            raise _Unsure
        self._entries: dict[str, tuple[str | None, int, int]] = {}
        for key, row, stop in zip(data, starts, [*starts[1:], rows.stop], strict=True):
            if not (entry := _ENTRY.match(lines[row], column)) or entry[2] != key:
                raise _Unsure
            self._entries[key] = entry[3], row, stop
        self._lines, self._data, self._last_row = lines, data, rows.stop - 1
        self._members: dict[str, _BlockMap] = {}

    def member(self, key: str) -> "_BlockMap":
        if key not in self._members:
            beside, row, stop = self._entries[key]
            # What stands beside a key may be an anchor or a bracket.
            if beside:
                raise _Unsure
            self._members[key] = _BlockMap(self._lines, range(row + 1, stop), self._data[key])
        return self._members[key]

    def revise(self, new: Any, style: BlockStyle) -> None:
        if not isinstance(new, dict) or not self._data.keys() <= new.keys():
            raise _Unsure
        for key, value in self._data.items():
            if new[key] is not value and isinstance(value, dict):
                self.member(key).revise(new[key], style)
            elif new[key] is not value:
                self._replace(key, new[key])
        if added := {key: value for key, value in new.items() if key not in self._data}:
            text = "\n".join(style.lines(added, self.column))
            # A last line that is blank or starts with `#` may or may not be part of a value.
            if not _has_content(self._lines[self._last_row]) or not same(_read(text), added):
                raise _Unsure
            # It joins that line, so that all rows keep their numbers.
            self._lines[self._last_row] += "\n" + text

    def _replace(self, key: str, new: Any) -> None:
        """One string for another, where the line holds the old one and nothing else."""
        (beside, row, stop), old = self._entries[key], self._data[key]
        if stop > row + 1 or not beside or beside not in (old, f'"{old}"') or not isinstance(new, str):
            raise _Unsure
        line = self._lines[row] = self._lines[row].removesuffix(beside) + inline(new)
        if new == old or "\n" in new or _read(line) != {key: new}:
            raise _Unsure


def _has_content(line: str) -> bool:
    return line.lstrip(" \t")[:1] not in "#"


@lru_cache(maxsize=256)
def _read(text: str) -> Any:
    return parse_whole(text, Budget()).data
