"""Works out how a document is laid out, so that new text looks like its neighbours."""

from collections.abc import Iterator

from postrender.stream.emitting import BlockStyle, FlowStyle
from postrender.stream.lines import margin_of, next_token
from postrender.stream.nodes import Collection, Node, walk


def block_style(root: Node, text: str) -> BlockStyle:
    return BlockStyle.like(_examples(root, text))


def _examples(root: Node, text: str) -> Iterator[tuple[str, int]]:
    for node in walk(root):
        if not isinstance(node, Collection) or node.flow:
            continue
        for member in node.members:
            if not isinstance(member, Collection) or member.flow:
                continue
            if node.keys:
                yield "indent" if member.keys else "list_indent", member.column - node.column
            elif margin_of(text, member.opening) is None:
                yield "dash_width", member.column - node.column


def flow_style(node: Node, text: str) -> FlowStyle | None:
    """The style of a flow map or list with something in it. Quoted keys are taken for JSON."""
    if not isinstance(node, Collection) or not node.flow or not node.members:
        return None
    if not node.keys or text[node.keys[0].start] != '"':
        return FlowStyle()
    key = node.keys[0]
    inner, outer = margin_of(text, key.start), margin_of(text, node.end - 1)
    indent = inner.removeprefix(outer) if inner is not None and outer is not None else ""
    if text[next_token(text, key.end) + 1] == " ":
        return FlowStyle(json=True, indent=indent)
    return FlowStyle(json=True, colon=":", comma=",", indent=indent)
