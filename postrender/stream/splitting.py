"""Cuts a stream into documents where Helm does, without parsing it."""

import re
from collections.abc import Iterator

from postrender.records import Record
from postrender.stream.errors import Fault
from postrender.stream.limits import Budget
from postrender.stream.lines import next_line, next_token, starts_line

# Helm takes any line that begins with three dashes for a separator, even "---apiVersion: v1".
_MARKER = r"(---[ \t]*(?:\r?\n)?|\.\.\.(?=[ \t\r\n]|\Z)[ \t]*(?:#[^\n]*)?(?:\r?\n)?)\ufeff?"
_MARKER_AT_START = re.compile(_MARKER)
_MARKER_AHEAD = re.compile(r"\n(?:---|\.\.\.(?![^ \t\r\n]))")


class Span(Record):
    """Offsets of one document that is not empty. Each span's `lead` is the `trail` of the one before."""

    lead: int
    """Separators, and empty documents with their comments, run from here to `start`."""
    start: int
    content: int
    end: int
    trail: int
    """The end of a closing `...` line; `end` if there is none."""


def split(text: str, budget: Budget) -> Iterator[Span]:
    lead = 0
    closed = False
    for start, end in _sections(text):
        budget.charge_document(start)
        content = _first_content(text, start, end)
        closing = _MARKER_AT_START.match(text, end) if text.startswith("...", end) else None
        if content < end:
            if closed:
                raise Fault(
                    "text follows the end marker `...`, where Kubernetes would ignore it",
                    "Start the next document with a `---` line.",
                    content,
                )
            for length in _json_boundaries(text[start:end], content - start) if text[content] == "{" else ():
                budget.charge_document(start)
                yield Span(lead=lead, start=start, content=content, end=start + length, trail=start + length)
                lead = start = content = start + length
            trail = closing.end() if closing else end
            yield Span(lead=lead, start=start, content=content, end=end, trail=trail)
            lead = trail
        closed = closing is not None


def _sections(text: str) -> Iterator[tuple[int, int]]:
    """The stretches between markers."""
    marker = _MARKER_AT_START.match(text)
    start = marker.end() if marker else 0
    while found := _MARKER_AHEAD.search(text, max(start - 1, 0)):
        yield start, found.start() + 1
        marker = _MARKER_AT_START.match(text, found.start() + 1)
        assert marker
        start = marker.end()
    yield start, len(text)


def _first_content(text: str, start: int, end: int) -> int:
    offset = next_token(text, start)
    while text.startswith(("%YAML", "%TAG"), offset, end) and (offset == start or starts_line(text, offset)):
        offset = next_token(text, next_line(text, offset))
    return offset


def _json_boundaries(section: str, offset: int) -> Iterator[int]:
    """The length of each JSON object that another follows with no separator, as jq prints them."""
    if not re.search(r"\}\s*\{", section):
        return
    import json

    # Only the lengths matter, so no object is kept.
    decoder = json.JSONDecoder(object_pairs_hook=len)
    start = 0
    while True:
        try:
            offset = next_token(section, decoder.raw_decode(section, offset)[1])
        except (ValueError, RecursionError):
            return
        if not section.startswith("{", offset):
            return
        yield offset - start
        start = offset
