"""Edges between things, kept free of circles, and the fewest that give the same order."""

from collections.abc import Hashable, Iterable
from typing import Generic, TypeVar

from postrender.digraph import shortest_path
from postrender.fleet.timeline import closure

T = TypeVar("T", bound=Hashable)


class Precedence(Generic[T]):
    """An edge is a pair of a later thing and an earlier one."""

    def __init__(self, given: Iterable[tuple[T, T]] = ()) -> None:
        self._numbers: dict[T, int] = {}
        self._edges: dict[int, list[int]] = {}
        self._added: list[tuple[T, T]] = []
        for later, earlier in given:
            self._edges.setdefault(self._number(later), []).append(self._number(earlier))

    def chain(self, later: T, earlier: T) -> list[T]:
        """A way from one to the other, both included; empty if there is none."""
        path = shortest_path(self._number(later), self._number(earlier), self._edges)
        things = list(self._numbers) if path else []
        return [things[number] for number in path]

    def add(self, later: T, earlier: T) -> bool:
        """False, and nothing is added, if it would close a circle."""
        own, other = self._edges.setdefault(self._number(later), []), self._number(earlier)
        if other not in own:
            if self.chain(earlier, later):
                return False
            own.append(other)
            self._added.append((later, earlier))
        return True

    def fewest(self) -> list[tuple[T, T]]:
        """Those of the added edges that no way through other things makes needless."""
        reach = closure(len(self._numbers), self._edges)

        def is_implied(later: int, earlier: int) -> bool:
            others = (other for other in self._edges[later] if not reach[other] >> later & 1)
            return any(reach[other] >> earlier & 1 and not reach[earlier] >> other & 1 for other in others)

        return [(a, b) for a, b in self._added if not is_implied(self._numbers[a], self._numbers[b])]

    def _number(self, thing: T) -> int:
        return self._numbers.setdefault(thing, len(self._numbers))
