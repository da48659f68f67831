"""Makes up documents in many YAML styles, and edits for them, from any source of choices."""

import json

from postrender.stream import Edit
from tests.stream.judge import applied

KEYS = ["a", "b", "c", "name", "spec", "helm.sh/hook", "on", "1", "é", "two words", "x: y"]
STRINGS = [
    *[
        "",
        "web",
        "two words",
        "-1",
        "0755",
        "1e3",
        "no",
        "~",
        "é😀",
        "# x",
        "a: b",
        "- x",
        "[a]",
        "it's",
        '"',
    ],
    *["*", "---", " lead", "tab\t", "\x85", "\u2028", "\\", "http://h:80/?a", "--flag=a,b", "2001-01-01"],
    *["one\n", "one\ntwo", "one\n\n  two\n", "kept\n\n", "a\n---\nb\n", "a\n# b\n", " a\nb"],
]
SCALARS = [*STRINGS, None, None, None, True, False, 0, 1, -5, 1.5]
BARE = {"a", "b", "c", "name", "spec", "helm.sh/hook", "é", "two words", "web", "é😀", "it's"}
DAMAGE = [
    *" \t\n\r\x85\u2028\ufeff:,-?#|>[]{}'\"&*!%",
    "",
    "",
    "\n---",
    "\n...",
    "<<: ",
    "*n0",
    "&n0 ",
    ": ",
    "\n  ",
]


class Maker:
    roots = (dict, list)
    """What `edits` can edit."""

    def __init__(self, below):
        """`below(n)` chooses a number from 0 to n - 1."""
        self.below = below
        self.anchors = {}

    def pick(self, options):
        return options[self.below(len(options))]

    def rarely(self, one_in=6):
        return self.below(one_in) == one_in - 1

    def value(self, depth):
        shape = self.below(4) if depth else 0
        if shape < 2:
            return self.pick(SCALARS)
        if shape == 2:
            return {self.pick(KEYS): self.value(depth - 1) for _ in range(self.below(4))}
        return [self.value(depth - 1) for _ in range(self.below(4))]

    def edits(self, data):
        edits = []
        for _ in range(1 + self.below(4)):
            edits.append(self._edit(data, ()))
            data = applied(data, edits[-1:])
        return edits

    def _edit(self, data, path):
        steps = list(data) if isinstance(data, dict) else list(range(len(data or ())))
        deeper = [step for step in steps if data[step] is None or isinstance(data[step], dict | list)]
        if deeper and not self.rarely(3):
            step = self.pick(deeper)
            return self._edit(data[step], (*path, step))
        if steps and self.rarely(2):
            return Edit(self.pick(["set", "remove"]), (*path, self.pick(steps)), self.value(2))
        if isinstance(data, list) or (data is None and self.rarely(2)):
            return Edit("insert", (*path, self.below(len(steps) + 1)), self.value(2))
        return Edit("set", (*path, self.pick([*KEYS, "new"])), self.value(2))

    def stream(self):
        text = self.pick(["", "---\n", "# top\n---\n", "%YAML 1.1\n---\n"])
        for number in range(1 + self.below(3)):
            if number:
                text += self.pick(["---\n", "--- # next\n", "...\n---\n", "---\n# empty\n---\n"])
            text += self.pick(["", "# Source: c/t.yaml\n", "\n"]) + self.document()
        text = self.pick([text, text, text.removesuffix("\n"), text + "---\n", text + "...\n"])
        return text.replace("\n", "\r\n") if self.rarely() else text

    def document(self):
        self.anchors = {}
        style = self.below(8)
        if style == 7:
            data = {"kind": "Job", "a": self.value(3), "b": self.value(3)}
            layout = self.pick([{}, {"indent": 2}, {"indent": 4}, {"separators": (",", ":")}])
            return json.dumps(data, **layout).replace("\\ud83d\\ude00", "😀") + "\n"
        if style == 6:
            return self._flow_collection(3, 0, is_map=True) + "\n"
        return self._block_collection(3, self.pick([0, 0, 0, 2]), is_map=True)

    def crd(self):
        self.anchors = {}
        text = "kind: CustomResourceDefinition\nspec:\n  versions:\n"
        for _ in range(1 + self.below(2)):
            text += "  - schema:\n      openAPIV3Schema:\n" + self._filler()
            text += self.pick(["        type: object\n"] * 3 + [""]) + self._block_collection(
                2, 8, is_map=True
            )
            text += self.pick(["", "      beside: 1\n", "    name: v1\n"])
        # No merge key below `spec`: there it would win for Kubernetes and lose for the judge.
        self.anchors = dict.fromkeys(self.anchors, False)
        return text + (self._block_collection(1, 0, is_map=True) if self.rarely(2) else "")

    def _quoted(self, value):
        if isinstance(value, str) and value in BARE and not self.rarely():
            return value
        if isinstance(value, str) and value.isprintable() and self.rarely(2):
            return "'" + value.replace("'", "''") + "'"
        return json.dumps(value).replace("\\ud83d\\ude00", "😀")

    def _comment(self):
        return self.pick(["", "", "", "", " # note", "  ", " # é: [, }"])

    def _filler(self):
        return self.pick(["\n", "# note\n", "            # note\n", "\n\n"]) if self.rarely() else ""

    def _anchored(self, write, is_map):
        """The anchor, if any, and what `write` gives. An anchor is of use only once its node has ended."""
        text = write()
        if not self.rarely(4):
            return "", text
        name = f"n{len(self.anchors)}"
        self.anchors[name] = is_map
        return f"&{name} ", text

    def _merge(self):
        maps = [f"*{name}" for name, is_map in self.anchors.items() if is_map]
        if not maps or not self.rarely(2):
            return []
        return ["<<: " + self.pick([self.pick(maps), f"[{self.pick(maps)}, {self.pick(maps)}]"])]

    def _block_collection(self, depth, column, is_map):
        margin = " " * column
        text = "".join(f"{margin}{merge}\n" for merge in (self._merge() if is_map else []))
        for _ in range(1 + self.below(4)):
            marker = "-"
            if is_map:
                key = self._quoted(self.pick(KEYS))
                marker = f"? {key}\n{margin}:" if self.rarely(20) else key + self.pick([":", ":", ":", " :"])
            text += margin + marker + self._block_value(depth - 1, column, is_map) + self._filler()
        return text

    def _block_value(self, depth, column, in_map):
        shape = self.below(8 if depth else 5)
        inner = column + self.pick([2, 2, 4, 1, 3])
        if shape == 2:
            return self.pick(["", "", " ~", " null", " !!null"]) + self._comment() + "\n"
        if shape == 3:
            body = "".join(
                " " * inner + line + "\n" for line in ["é", *self.pick([[], ["---"], ["# c", " d"]])]
            )
            return " " + self.pick(["|", "|-", "|+", ">", ">+"]) + self._comment() + "\n" + body
        if shape < 5:
            gap = self.pick([" ", " ", " ", "  ", "\n" + " " * inner])
            return gap + self._flow(min(depth, 2), inner) + self._comment() + "\n"
        is_map = shape != 7
        if in_map and not is_map and self.rarely(2):
            inner = column
        anchor, text = self._anchored(lambda: self._block_collection(depth, inner, is_map), is_map)
        if not in_map and not anchor and inner > column + 1 and not self.rarely():
            return text[column + 1 :]
        return f" {anchor}".rstrip() + self._comment() + "\n" + self._filler() + text

    def _flow(self, depth, column):
        if self.anchors and self.rarely(4):
            return "*" + self.pick(list(self.anchors))
        shape = self.below(4) if depth else 0
        if shape < 2:
            return "".join(self._anchored(lambda: self._quoted(self.pick(SCALARS)), False))
        return "".join(self._anchored(lambda: self._flow_collection(depth, column, shape == 2), shape == 2))

    def _flow_collection(self, depth, column, is_map):
        members = self._merge() if is_map else []
        for _ in range(self.below(4)):
            key = self._quoted(self.pick(KEYS))
            if is_map and self.rarely(12):
                members.append(key + self.pick(["", ": "]))
            else:
                members.append(
                    (f"{key}: " if is_map or self.rarely(12) else "") + self._flow(depth - 1, column + 2)
                )
        layout = self.below(4)
        text = "{" if is_map else "["
        for index, member in enumerate(members):
            broken = layout == 3 or (layout == 2 and self.rarely(2))
            text += self._comment() + "\n" + " " * (column + 2) if broken else " " * (index > 0 or layout)
            text += member + ("," if index < len(members) - 1 or self.rarely() else "")
        return (
            text + (self._comment() + "\n" + " " * column if layout == 3 else "") + ("}" if is_map else "]")
        )


class PlainMaker(Maker):
    """Mostly block maps with plain keys, and edits that set a key: what charts and repairs are like."""

    roots = (dict,)

    def edits(self, data):
        edits = []
        for _ in range(1 + self.below(2)):
            path, inner = (), data
            while (maps := [key for key in inner if isinstance(inner[key], dict)]) and not self.rarely(4):
                path = (*path, self.pick(maps))
                inner = inner[path[-1]]
            key = self.pick(list(inner) if inner and self.rarely(4) else ["new", "helm.sh/weight", "on"])
            edits.append(Edit("set", (*path, key), self.value(self.pick([0, 0, 2]))))
            data = applied(data, edits[-1:])
        return edits

    def document(self):
        self.anchors = {}
        return self._plain_map(3, self.pick([0, 0, 0, 2]))

    def _plain_map(self, depth, column):
        text = ""
        for key in dict.fromkeys(self.pick(KEYS[:6]) for _ in range(1 + self.below(4))):
            text += " " * column + self._quoted(key) + ":"
            if depth and self.below(2):
                text += self._comment() + "\n" + self._plain_map(depth - 1, column + self.pick([2, 2, 4, 1]))
            elif self.rarely(12):
                margin = " " * self.pick([column, column, 0, column + 2])
                text += f' "x\n{margin}{self.pick(["a:", "a: b", "# c", "- d"])}"\n'
            else:
                text += self._block_value(depth, column, True) if self.below(2) else " web\n"
            text += self._filler()
        return text


def damaged(text, maker):
    for _ in range(1 + maker.below(3)):
        offset = maker.below(len(text))
        text = text[:offset] + maker.pick(DAMAGE) + text[offset + maker.below(2) :]
    return text
