"""The one place that touches ruamel.yaml: its C parser, as a source of events.

Events rather than composed nodes, because the C composer recurses and overflows the stack on deep nesting.
"""

from collections.abc import Iterator
from typing import Any

import _ruamel_yaml

from postrender.stream.errors import Fault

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


def explain(error: Any, text: str) -> Fault:
    """The parser's own phrases are constants, so they are safe to show."""
    if isinstance(error, _ruamel_yaml.ReaderError):
        offset = len(text.encode()[: error.position].decode(errors="ignore"))
        remedy = "Remove the character, or write it as an escape inside double quotes."
        return Fault(f"this is not valid YAML: {error.reason}", remedy, offset)
    problem = f"this is not valid YAML: {error.problem}"
    if error.context:
        problem += f" {error.context}"
    # An unclosed quote or a key without a colon is noticed late; its start is the place to look.
    scanning = isinstance(error, _ruamel_yaml.ScannerError) and error.context_mark
    late = scanning and ("quoted scalar" in error.context or "simple key" in error.context)
    return Fault(problem, FIX_THE_YAML, (error.context_mark if late else error.problem_mark).index)
