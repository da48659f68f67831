"""The page's arrows, as paths that keep to the gaps between the boxes."""

from collections.abc import Iterator, Sequence

from postrender.fleet.picture.drawing import Arrow, Node
from postrender.fleet.picture.grid import GAP, HEIGHT, WIDTH, Grid

Point = tuple[int, int]
_ACROSS = (-15, -10, -20)
"""The tracks above a row, from its top. Where a lane starts there is room for more."""
_ACROSS_LANES = (-18, -14, -22, -10, -26)
_DOWN = (0, -4, 4, -8, 8)
_OUTLET, _INLET, _INLET_GAP, _INLETS = WIDTH // 2 - 22, WIDTH // 2, 10, 7
_RADIUS, _HEAD = 4, 6


class Wires:
    """The lines of one provider share their tracks. Others that are seen together avoid each other."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self._seated = set(grid.cells.values())
        self._lane_starts = {grid.tops.index(min(t for t in grid.tops if t > top)) for top, _ in grid.bands}
        self._users: dict[object, dict[Node, int]] = {}
        """For each track, a bit for every stretch of it that a provider's lines take."""
        self._inlets: dict[Node, int] = {}

    def paths(self, arrows: Sequence[Arrow]) -> Iterator[tuple[Arrow, str, Point]]:
        """Each with its path and the tip of its head. The gravest come last, and so lie on top."""
        cells = self._grid.cells

        def turn(arrow: Arrow) -> tuple[bool, int]:
            return not arrow.is_line, abs(cells[arrow.consumer][1] - cells[arrow.provider][1])

        routes = {arrow: self._route(arrow) for arrow in sorted(arrows, key=turn)}
        for arrow in reversed(arrows):
            *way, (x, y) = routes[arrow]
            yield arrow, _rounded([*way, (x, y - _HEAD * (arrow.state != "holds"))]), (x, y)

    def _route(self, arrow: Arrow) -> list[Point]:
        grid = self._grid
        (row, column), (to_row, to_column) = grid.cells[arrow.provider], grid.cells[arrow.consumer]
        inlet = self._inlets[arrow.consumer] = self._inlets.get(arrow.consumer, -1) + 1
        start = grid.left(column) + _OUTLET, grid.tops[row] + HEIGHT
        end = grid.left(to_column) + _INLET + inlet % _INLETS * _INLET_GAP, grid.tops[to_row]
        is_clear = row < to_row and self._seated.isdisjoint((at, to_column) for at in range(row + 1, to_row))
        if is_clear and column == to_column:
            return [(end[0], start[1]), end]
        if is_clear:
            y = self._across(arrow, row + 1, start[0], end[0])
            return [start, (start[0], y), (end[0], y), end]
        gap = to_column + (column > to_column)
        track = self._track(arrow, ("down", gap), _DOWN, row + 1, to_row)
        x = grid.left(gap) - GAP // 2 + track
        first, last = self._across(arrow, row + 1, start[0], x), self._across(arrow, to_row, x, end[0])
        return [start, (start[0], first), (x, first), (x, last), (end[0], last), end]

    def _across(self, arrow: Arrow, row: int, one: int, other: int) -> int:
        tracks = _ACROSS_LANES if row in self._lane_starts else _ACROSS
        return self._grid.tops[row] + self._track(arrow, ("across", row), tracks, one // 8, other // 8)

    def _track(self, arrow: Arrow, gap: object, tracks: Sequence[int], one: int, other: int) -> int:
        """A line that shows only on a click can meet only those of its own two releases."""
        stretch = (2 << max(one, other)) - (1 << min(one, other))
        scene = None if arrow.is_line else arrow.consumer

        def crowding(track: int) -> tuple[int, bool]:
            seen = (self._users.get((gap, track, key), {}) for key in (scene, arrow.consumer))
            shared = sum(
                bool(bits & stretch) for by in seen for n, bits in by.items() if n is not arrow.provider
            )
            return shared, (gap, track, arrow.provider, "own") not in self._users

        best = min(tracks, key=crowding)
        self._users[gap, best, arrow.provider, "own"] = {}
        for key in (scene, arrow.consumer):
            users = self._users.setdefault((gap, best, key), {})
            users[arrow.provider] = users.get(arrow.provider, 0) | stretch
        return best


def _rounded(points: Sequence[Point]) -> str:
    path = "M{} {}".format(*points[0])
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path += "L{} {}Q{} {} {} {}".format(*_near(corner, before), *corner, *_near(corner, after))
    return path + "L{} {}".format(*points[-1])


def _near(corner: Point, other: Point) -> Point:
    x, y = (at + max(-_RADIUS, min(_RADIUS, (to - at) // 2)) for at, to in zip(corner, other, strict=True))
    return x, y
