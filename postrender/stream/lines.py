"""Lines as a YAML 1.1 parser sees them: NEL and the Unicode separators end one too."""

import re

BREAKS = "\n\r\x85\u2028\u2029"
_BREAK = re.compile(f"\r\n|[{BREAKS}]")
_NOT_BLANK = re.compile(f"[^ \t{BREAKS}]")
_LINE_WITH_TOKEN = re.compile(f"[{BREAKS}][ \t]*[^# \t{BREAKS}]")


def next_line(text: str, offset: int) -> int:
    """Where the line after the one holding `offset` starts."""
    found = _BREAK.search(text, offset)
    return found.end() if found else len(text)


def next_token(text: str, offset: int) -> int:
    """The first offset from here on that is neither white space nor comment."""
    found = _NOT_BLANK.search(text, offset)
    if found and found[0] == "#":
        found = _LINE_WITH_TOKEN.search(text, found.end())
    return found.end() - 1 if found else len(text)


def before_blanks(text: str, offset: int) -> int:
    """Where the spaces and tabs that end at `offset` begin."""
    while offset and text[offset - 1] in " \t":
        offset -= 1
    return offset


def starts_line(text: str, offset: int) -> bool:
    return offset == 0 or text[offset - 1] in BREAKS


def margin_of(text: str, offset: int) -> str | None:
    """The indentation of what is at `offset`, if that is first on its line."""
    start = before_blanks(text, offset)
    return text[start:offset] if starts_line(text, start) else None


def has_unusual_breaks(text: str) -> bool:
    """Whether a line ends in anything but LF or CRLF."""
    lone_return = "\r" in text and text.count("\r") != text.count("\r\n")
    return lone_return or "\x85" in text or "\u2028" in text or "\u2029" in text


def newline_at(text: str, offset: int) -> str:
    """The line ending in use at `offset`. Helm writes its own comments with LF above a CRLF template."""
    end = text.find("\n", offset)
    if end < 0:
        end = text.rfind("\n")
    return "\r\n" if end > 0 and text[end - 1] == "\r" else "\n"


def terminated(text: str, newline: str = "\n") -> str:
    """`text` with a final line ending, which is how kubectl and Helm hand it to their parser."""
    return text if text.endswith("\n") else text + newline
