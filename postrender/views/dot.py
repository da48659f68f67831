"""The rewritten stream as a Graphviz graph."""

from collections.abc import Iterator
from itertools import pairwise

from postrender.pipeline import Rendering
from postrender.views.palette import ARROWS, BOXES, LANE, caption, style_of
from postrender.views.picture import Picture, comparisons


def dot(rendering: Rendering) -> str:
    lines = [
        'graph [fontname="Helvetica", fontsize=12, labeljust=l, newrank=true, ranksep=0.2, nodesep=0.2]',
        'node [fontname="Helvetica", fontsize=10, shape=box, style="rounded,filled"]',
        'edge [fontname="Helvetica", fontsize=9, arrowsize=0.7]',
    ]
    for number, comparison in enumerate(comparisons(rendering)):
        lines += [f"subgraph cluster_{number} {{", *(f"  {line}" for line in _picture(comparison.after)), "}"]
    return "digraph postrender {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def _picture(picture: Picture) -> Iterator[str]:
    yield f'label={quoted(picture.deployer)}; color="{LANE[1]}"'
    for lane in picture.lanes:
        yield f"subgraph cluster_{lane.id} {{"
        yield f'  label={quoted(lane.title)}; style="rounded,filled"; fillcolor="{LANE[0]}"'
        for box in lane.boxes:
            fill, outline = BOXES[style_of(box)]
            yield f'  {box.id} [label={quoted(*caption(box))}, fillcolor="{fill}", color="{outline}"]'
        yield "}"
    # Graphviz cannot order clusters, so an unseen point stands between each lane and the next.
    for above, below in pairwise(picture.lanes):
        upper, lower = (" ".join(box.id for box in lane.boxes) for lane in (above, below))
        yield f"{above.id}_end [shape=point, width=0, style=invis]"
        yield f"{{{upper}}} -> {above.id}_end -> {{{lower}}} [style=invis, weight=0]"
    for source, target, state, reason, points_up in picture.arrows:
        look = f'color="{ARROWS[state]}", tooltip={quoted(reason)}'
        look += ', style=dashed, penwidth=1.6, label="unmet"' if state == "unmet" else ""
        yield f"{target} -> {source} [dir=back, {look}]" if points_up else f"{source} -> {target} [{look}]"


def quoted(*lines: str) -> str:
    """Graphviz reads both backslash escapes and HTML entities in a string."""
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in lines)
    return '"' + "\\n".join(escaped) + '"'
