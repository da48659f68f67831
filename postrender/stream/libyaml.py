"""ruamel.yaml's C parser, as a source of events.

Events rather than composed nodes, because the C composer recurses and overflows the stack on deep nesting.
"""

from collections.abc import Iterator
from typing import Any

from postrender.stream.errors import Fault
from postrender.stream.extension import import_extension

_ruamel_yaml = import_extension()

Event = Any
SCALAR = _ruamel_yaml.ScalarEvent
ALIAS = _ruamel_yaml.AliasEvent
MAP_START = _ruamel_yaml.MappingStartEvent
MAP_END = _ruamel_yaml.MappingEndEvent
LIST_START = _ruamel_yaml.SequenceStartEvent
LIST_END = _ruamel_yaml.SequenceEndEvent
DOCUMENT_START = _ruamel_yaml.DocumentStartEvent
ParseError: type[Exception] = _ruamel_yaml.YAMLError

FIX_THE_YAML = "Fix the YAML there; for a chart, `helm template --debug` prints what was rendered."


def events(text: str) -> Iterator[Event]:
    return iter(_ruamel_yaml.CParser(text).get_event, None)


def explain(error: Exception, text: str) -> Fault:
    """The parser's own phrases are constants, so they are safe to show."""
    if isinstance(error, _ruamel_yaml.ReaderError):
        _, position, _, _, reason = error.args
        offset = len(text.encode()[:position].decode(errors="ignore"))
        remedy = "Remove the character, or write it as an escape inside double quotes."
        return Fault(f"this is not valid YAML: {reason}", remedy, offset)
    context, context_mark, problem, mark = error.args
    # An unclosed quote or a key without a colon is noticed late; its start is the place to look.
    if context in ("while scanning a quoted scalar", "while scanning a simple key"):
        mark = context_mark
    return Fault(f"this is not valid YAML: {problem} {context or ''}".rstrip(), FIX_THE_YAML, mark.index)
