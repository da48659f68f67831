"""PyYAML as an independent reader, and edits applied the slow and obvious way."""

import json
from itertools import pairwise

import yaml

from postrender.stream import read_stream, write_stream


def _loader(base):
    class Loader(base):
        def flatten_mapping(self, node):
            """PyYAML's own lets a later map of `<<: [*a, *b]` win when that map merges the first too."""
            brought, own = [], []
            for key, value in node.value:
                if key.tag != "tag:yaml.org,2002:merge":
                    own.append((key, value))
                    continue
                for source in reversed(value.value) if isinstance(value, yaml.SequenceNode) else [value]:
                    self.flatten_mapping(source)
                    brought += source.value
            node.value = brought + own

    for name in ("timestamp", "value"):
        Loader.add_constructor(f"tag:yaml.org,2002:{name}", Loader.construct_scalar)
    return Loader


PURE = _loader(yaml.SafeLoader)
FAST = _loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def read_all(text, loader=PURE):
    """The documents that are not empty. Like kubectl, this ends the last line first."""
    ended = text if text.endswith("\n") else text + "\n"
    return [data for data in yaml.load_all(ended, loader) if data is not None]


def canonical(data):
    """Equal only for equal data, where == would take True for 1."""
    return json.dumps(data, sort_keys=True)


def applied(data, edits):
    data = json.loads(json.dumps(data))
    for op, path, value in edits:
        parent = data
        for step, following in pairwise(path):
            if (parent.get(step) if isinstance(parent, dict) else parent[step]) is None:
                parent[step] = [] if isinstance(following, int) else {}
            parent = parent[step]
        copy = json.loads(json.dumps(value))
        if op == "remove":
            del parent[path[-1]]
        elif op == "insert":
            parent.insert(path[-1], copy)
        else:
            parent[path[-1]] = copy
    return data


def rewrite(text, *edits):
    return write_stream(read_stream(text.encode()), {0: edits}).decode()
