"""Bounds on one input, far above any real chart, and each reached within a few seconds."""

from collections.abc import Iterable
from itertools import islice
from typing import Any

from postrender.stream.errors import Fault
from postrender.stream.excerpts import Splice

MAX_BYTES = 64 * 1024 * 1024
MAX_DOCUMENTS = 50_000
MAX_DEPTH = 128
"""Low enough for code that walks a document to recurse within Python's default stack."""
MAX_EVENTS = 1_500_000
"""A scalar is one parser event; a map or list is two."""
MAX_ALIASED_VALUES = 1_000_000
_CHARACTERS_PER_VALUE = 64
_VALUES_PER_SPLICE = 4

SPLIT_THE_INPUT = "Look for a template loop that runs away, or split the release."


class Budget:
    """What is left of the limits that all documents of a stream share."""

    def __init__(self) -> None:
        self.documents = MAX_DOCUMENTS
        self.events = MAX_EVENTS
        self.aliased_values = MAX_ALIASED_VALUES

    def charge_document(self, offset: int) -> None:
        self.documents -= 1
        if self.documents < 0:
            problem = f"the input holds more than the limit of {MAX_DOCUMENTS:,} documents"
            raise Fault(problem, SPLIT_THE_INPUT, offset)

    def paid(self, splices: Iterable[Splice]) -> list[Splice]:
        """Each place that is prepared for the parser takes the time of several values."""
        found = list(islice(splices, max(self.events, 0) // _VALUES_PER_SPLICE + 1))
        self.events -= len(found) * _VALUES_PER_SPLICE
        if self.events < 0:
            raise too_many_values()
        return found

    def charge_copy(self, value: Any, depth: int) -> None:
        """Pay for `value` as if it were written out `depth` levels down."""
        level = [value]
        while level:
            below: list[Any] = []
            for member in level:
                self.aliased_values -= 1
                if isinstance(member, str):
                    self.aliased_values -= len(member) // _CHARACTERS_PER_VALUE
                elif isinstance(member, (dict, list)):
                    if depth >= MAX_DEPTH:
                        raise too_deep()
                    below += member
                    if isinstance(member, dict):
                        below += member.values()
                if self.aliased_values < len(below):
                    raise Fault(
                        f"aliases expand to more than the limit of {MAX_ALIASED_VALUES:,} values",
                        "Use fewer aliases of collections that hold aliases themselves.",
                    )
            level = below
            depth += 1


def too_deep() -> Fault:
    return Fault(
        f"maps and lists nest deeper than the limit of {MAX_DEPTH} levels",
        "Look for a template that includes itself, or store the data as a string.",
    )


def too_many_values() -> Fault:
    return Fault(f"the input holds more than the limit of {MAX_EVENTS:,} values", SPLIT_THE_INPUT)
