"""Bytes to text and back, in whichever Unicode encoding the input came."""

import codecs

from postrender.records import Record
from postrender.stream.errors import UnreadableInput

# UTF-32 comes first because its little-endian mark begins with that of UTF-16.
_MARKS = (
    ("utf-32-le", codecs.BOM_UTF32_LE),
    ("utf-32-be", codecs.BOM_UTF32_BE),
    ("utf-16-le", codecs.BOM_UTF16_LE),
    ("utf-16-be", codecs.BOM_UTF16_BE),
    ("utf-8", codecs.BOM_UTF8),
)


class Encoding(Record):
    codec: str
    mark: bytes = b""


def decode(raw: bytes, name: str) -> tuple[str, Encoding]:
    encoding = _detect(raw)
    body = memoryview(raw)[len(encoding.mark) :]
    try:
        return str(body, encoding.codec), encoding
    except UnicodeDecodeError as error:
        line = str(body[: error.start], encoding.codec).count("\n") + 1
        raise UnreadableInput(
            f"{name}, line {line}",
            f"the text is not valid {encoding.codec.upper()}",
            "Save the file, or the template or values that it came from, as UTF-8.",
        ) from None


def _detect(raw: bytes) -> Encoding:
    for codec, mark in _MARKS:
        if raw.startswith(mark):
            return Encoding(codec, mark)
    # Without a mark, the zero half of an ASCII first character gives UTF-16 away.
    if raw[1:2] == b"\0":
        return Encoding("utf-16-le")
    return Encoding("utf-16-be" if raw[:1] == b"\0" else "utf-8")
