"""Imports ruamel.yaml's C extension without the rest of the package.

The extension takes its event and error classes from the package, whose import costs more than reading a
typical chart. It only ever calls those classes, so it is handed small stand-ins with the same fields.
"""

import sys
from types import ModuleType
from typing import Any

_EXTENSION = "_ruamel_yaml"
_PARTS = "composer constructor emitter error events nodes parser reader representer scanner serializer tokens"


class YAMLError(Exception):
    """The facts are in `args`."""


class _Unread:
    def __init__(self, *_: Any, **__: Any) -> None:
        pass


class ScalarEvent:
    __slots__ = ("anchor", "end_mark", "start_mark", "style", "tag", "value")

    def __init__(
        self, anchor: Any, tag: Any, implicit: Any, value: Any, start: Any, end: Any, style: Any
    ) -> None:
        self.anchor = anchor
        self.tag = tag
        self.value = value
        self.start_mark = start
        self.end_mark = end
        self.style = style


class _StartEvent:
    def __init__(self, anchor: Any, tag: Any, implicit: Any, start: Any, end: Any, flow_style: Any) -> None:
        self.anchor = anchor
        self.start_mark = start
        self.end_mark = end
        self.flow_style = flow_style


class _BareEvent:
    def __init__(self, start: Any, end: Any, *_: Any) -> None:
        self.start_mark = start
        self.end_mark = end


class AliasEvent:
    def __init__(self, anchor: Any, start: Any, end: Any) -> None:
        self.anchor = anchor
        self.start_mark = start
        self.end_mark = end


class _StandIns(ModuleType):
    """Answers for every module of the package, with a distinct class for each name."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        base: type = _Unread
        if name.endswith("Error"):
            base = YAMLError
        elif name in ("MappingStartEvent", "SequenceStartEvent"):
            base = _StartEvent
        elif name.endswith("Event"):
            base = _BareEvent
        return type(name, (base,), {})


def import_extension() -> Any:
    if "ruamel.yaml" in sys.modules:
        return __import__(_EXTENSION)
    stand_ins = _StandIns("ruamel.yaml")
    vars(stand_ins).update(YAMLError=YAMLError, ScalarEvent=ScalarEvent, AliasEvent=AliasEvent)
    names = ["ruamel.yaml", *(f"ruamel.yaml.{part}" for part in _PARTS.split())]
    sys.modules.update(dict.fromkeys(names, stand_ins))
    try:
        return __import__(_EXTENSION)
    finally:
        for name in names:
            del sys.modules[name]
        # An extension loads once in a process. Marking it absent makes a later `import ruamel.yaml`
        # use its pure-Python parser rather than meet the stand-ins.
        sys.modules[_EXTENSION] = None  # type: ignore[assignment]
