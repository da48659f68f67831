"""Where the boxes of the page stand: each lane is some rows of a grid, so a crowded step stays narrow."""

from statistics import median_low

from postrender.fleet.picture.drawing import Drawing, Lane, Node

WIDTH, HEIGHT = 152, 38
"""Of a box. All sizes are in pixels at the page's natural width."""
GAP, ROW_GAP = 24, 24
"""Lines run in these."""
_MARGIN, _LANE_GAP, _HEADING = 44, 8, 30
_FEWEST_COLUMNS, _MOST_COLUMNS = 5, 7
Cell = tuple[int, int]
"""A row and a column."""


class Grid:
    def __init__(self, drawing: Drawing) -> None:
        widest = max((len(lane.nodes) for lane in drawing.lanes), default=0)
        self.columns = max(_FEWEST_COLUMNS, min(_MOST_COLUMNS, widest))
        self.width = self.left(self.columns)
        self.cells: dict[Node, Cell] = {}
        self.tops: list[int] = []
        """Of each row, and of the one that would follow the last."""
        self.bands: list[tuple[int, int]] = []
        """The top and the height of each lane."""
        top, cluster = 0, ""
        for lane in drawing.lanes:
            top, cluster = top + _HEADING * (lane.cluster != cluster), lane.cluster
            rows = -(-len(lane.nodes) // self.columns)
            self._seat(lane, range(len(self.tops), len(self.tops) + rows))
            self.tops += (top + ROW_GAP // 2 + row * (HEIGHT + ROW_GAP) for row in range(rows))
            self.bands.append((top, rows * (HEIGHT + ROW_GAP)))
            top += rows * (HEIGHT + ROW_GAP) + _LANE_GAP
        self.height = top + ROW_GAP // 2
        self.tops.append(self.height)

    def left(self, column: int) -> int:
        return _MARGIN + column * (WIDTH + GAP)

    def _seat(self, lane: Lane, rows: range) -> None:
        """A box with lines stands near their other ends. The rest follow by name, hubs first."""
        free = {(row, column): None for row in rows for column in range(self.columns)}
        ends = {node: self._columns_above(node) for node in lane.nodes}
        for node in sorted(filter(ends.__getitem__, lane.nodes), key=lambda node: not _leads_on(node)):
            aim = median_low(ends[node])
            self.cells[node] = cell = min(free, key=lambda at: abs(at[1] - aim) + 1.5 * at[0])
            del free[cell]
        rest = [node for node in lane.nodes if not ends[node]]
        for node in sorted(rest, key=lambda node: (not _leads_on(node), not node.tag)):
            cell = min(free, key=lambda at: (-at[0], at[1])) if _leads_on(node) else next(iter(free))
            self.cells[node] = cell
            del free[cell]

    def _columns_above(self, node: Node) -> list[int]:
        others = [a.provider for a in node.needs if a.is_line] + [
            a.consumer for a in node.serves if a.is_line
        ]
        return [self.cells[other][1] for other in others if other in self.cells]


def _leads_on(node: Node) -> bool:
    return any(arrow.is_line for arrow in node.serves)
