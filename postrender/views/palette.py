"""The colours that the Mermaid and Graphviz pictures share."""

from postrender.views.picture import Box

ARROWS = {"met": "#8c96a3", "repaired": "#1a7f4b", "unmet": "#cf2e3b"}
BOXES = {
    "plain": ("#ffffff", "#8c96a3"),
    "edited": ("#e6efff", "#2f62c9"),
    "added": ("#e2f6ea", "#1a7f4b"),
    "folded": ("#f4f6f8", "#d3d9e0"),
    "troubled": ("#fdebec", "#cf2e3b"),
}
"""Fill and outline."""
LANE = ("#f4f6f8", "#d3d9e0")


def style_of(box: Box) -> str:
    return "troubled" if box.troubled else box.mark or "plain"


def caption(box: Box) -> list[str]:
    return [box.kind + (f" ({box.mark})" if box.mark in ("edited", "added") else ""), box.name]
