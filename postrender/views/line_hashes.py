"""`primaryLocationLineHash`, as GitHub's upload-sarif action computes it for a line of a file.

Given another value, the action warns for each result, and alerts that it has fingerprinted would open anew.
"""

import re
from bisect import bisect_left
from collections import Counter
from itertools import accumulate
from struct import unpack

_WINDOW, _BASE, _END = 100, 37, "\uffff"
"""A hash is a polynomial over so many UTF-16 units from the start of its line, not counting blanks."""


class LineHashes:
    def __init__(self, text: str) -> None:
        self.lines = re.split(r"\r\n?|\n", text)
        packed = [(line.replace(" ", "").replace("\t", "") + "\n").encode("utf-16-le") for line in self.lines]
        units = b"".join(packed)[:-2] + _END.encode("utf-16-le") + bytes(2 * _WINDOW)
        self._starts = [0, *accumulate(map(len, packed))]
        self._windows = [units[start : start + 2 * _WINDOW] for start in self._starts[:-1]]
        seen: Counter[bytes] = Counter()
        self._counts = []
        for window in self._windows:
            seen[window] += 1
            self._counts.append(seen[window])

    def of(self, line: int) -> str:
        value = 0
        for unit in unpack(f"<{_WINDOW}H", self._windows[line - 1]):
            value = (value * _BASE + unit) % 2**64
        return f"{value:x}:{self._counts[line - 1]}"

    def covered(self, line: int) -> str:
        """The lines that enter this one's hash."""
        end = bisect_left(self._starts, self._starts[line - 1] + 2 * _WINDOW)
        return "\n".join(self.lines[line - 1 : end])
