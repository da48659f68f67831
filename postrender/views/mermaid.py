"""The rewritten stream as a Mermaid flowchart."""

import re
from collections.abc import Iterator
from itertools import pairwise

from postrender.pipeline import Rendering
from postrender.views.palette import ARROWS, BOXES, LANE, caption, style_of
from postrender.views.picture import Arrow, Picture, comparisons

INK = "#1c2430"
_LINKS = {"met": "-->", "repaired": "==>", "unmet": "-. unmet .->"}
# A label is read as Markdown and as HTML, so all but the plainest characters become entities.
_SPECIAL = re.compile(r"[^A-Za-z0-9 ,/.-]|^[ .-]|[.-](?= )|(?<=www)\.|(?<=direction) ", re.IGNORECASE)


def mermaid(rendering: Rendering) -> str:
    pictures = [comparison.after for comparison in comparisons(rendering)]
    lines = [line for number, picture in enumerate(pictures) for line in _lanes(number, picture)]
    arrows = [arrow for picture in pictures for arrow in picture.arrows]
    lines += map(_link, arrows)
    lines += [f"{one.id} ~~~ {other.id}" for picture in pictures for one, other in pairwise(picture.lanes)]
    for state, colour in ARROWS.items():
        if numbers := [str(number) for number, arrow in enumerate(arrows) if arrow.state == state]:
            lines.append(f"linkStyle {','.join(numbers)} stroke:{colour},stroke-width:1.5px")
    for name, (fill, outline) in BOXES.items():
        lines.append(f"classDef {name} fill:{fill},stroke:{outline},color:{INK}")
    return "flowchart TB\n" + "".join(f"  {line}\n" for line in lines)


def _lanes(number: int, picture: Picture) -> Iterator[str]:
    yield f"subgraph d{number}[{quoted(picture.deployer)}]"
    yield "  direction TB"
    for lane in picture.lanes:
        yield f"  subgraph {lane.id}[{quoted(lane.title)}]"
        yield from (f"    {box.id}({quoted(*caption(box))}):::{style_of(box)}" for box in lane.boxes)
        yield from ("  end", f"  style {lane.id} fill:{LANE[0]},stroke:{LANE[1]},color:{INK}")
    yield from ("end", f"style d{number} fill:#ffffff,stroke:{LANE[1]},color:{INK}")


def _link(arrow: Arrow) -> str:
    """A link that points up would pull the lanes out of order, so that one has words instead of a head."""
    source, target, state, _, points_up = arrow
    if points_up:
        return f"{target} -. {'unmet, ' * (state == 'unmet')}needs a later one .- {source}"
    return f"{source} {_LINKS[state]} {target}"


def quoted(*lines: str) -> str:
    return '"' + "<br>".join(_SPECIAL.sub(lambda found: f"#{ord(found[0])};", line) for line in lines) + '"'
