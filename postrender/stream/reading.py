"""Bytes to documents."""

import re
from typing import Any

from postrender.stream import limits
from postrender.stream.decoding import decode
from postrender.stream.document import Document, Stream, unreadable
from postrender.stream.errors import Fault, Origin, UnreadableInput
from postrender.stream.lines import newline_at
from postrender.stream.parsing import parse_outline
from postrender.stream.splitting import split

_SOURCE_COMMENT = "# Source: "
_SOURCE_ANNOTATION = "postrenderer.helm.sh/postrender-filename"


def read_stream(raw: bytes, name: str = "stdin") -> Stream:
    if len(raw) > limits.MAX_BYTES:
        problem = f"the input is larger than the limit of {limits.MAX_BYTES >> 20} MiB"
        raise UnreadableInput(name, problem, limits.SPLIT_THE_INPUT)
    text, encoding = decode(raw, name)
    budget = limits.Budget()
    documents: list[Document] = []
    line, counted, done = 1, 0, 0
    try:
        for lead, start, content, end, done in split(text, budget):
            line += text.count("\n", counted, content)
            counted = content
            source = _commented_source(text[lead:content])
            origin = Origin(file=name, document=len(documents) + 1, line=line, source=source)
            parts = text[start:end], text[lead:start], text[end:done]
            documents.append(_read_document(origin, *parts, budget))
    except Fault as fault:
        line += text.count("\n", counted, fault.offset)
        raise UnreadableInput(f"{name}, line {line}", fault.problem, fault.remedy) from None
    newline = documents[0].newline if documents else newline_at(text, 0)
    return Stream(documents=documents, tail=text[done:], encoding=encoding, newline=newline)


def _read_document(origin: Origin, text: str, lead: str, trail: str, budget: limits.Budget) -> Document:
    try:
        outline = parse_outline(text, budget)
    except Fault as fault:
        found = re.search(rf"""{re.escape(_SOURCE_ANNOTATION)}["']?: *["']?([^\s"',}}]+)""", text)
        raise unreadable(origin._replace(source=found[1]) if found else origin, text, fault) from None
    if source := _annotated_source(outline.data):
        origin = origin._replace(source=source)
    return Document(origin, text, outline, lead, trail)


def _commented_source(comments: str) -> str | None:
    """Helm's comment, which a template's own `---` may have left in an empty document just above."""
    for section in reversed(comments.split("\n---")):
        _, found, rest = section.partition(_SOURCE_COMMENT)
        if found:
            return rest.partition("\n")[0].strip() or None
    return None


def _annotated_source(data: Any) -> str | None:
    for key in ("metadata", "annotations", _SOURCE_ANNOTATION):
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, str) else None
