"""What a scalar means to Kubernetes, which reads YAML 1.1 with go-yaml and turns it into JSON."""

import re
from typing import Any

from postrender.stream.errors import Fault

_INFINITY = float("inf")
_NAMED = {True: "y yes on true", False: "n no off false", None: "~ null"}
_LOWER = {word: value for value, words in _NAMED.items() for word in words.split()}
_WORDS: dict[str, Any] = {form: _LOWER[low] for low in _LOWER for form in (low, low.title(), low.upper())}
_WORDS[""] = None
_WORDS.update(dict.fromkeys((".nan", ".NaN", ".NAN"), float("nan")))
_WORDS |= {sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")}

MAY_NOT_BE_TEXT = frozenset("+-.0123456789") | {word[:1] for word in _WORDS}
"""A plain scalar that starts with anything else is a string."""

_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES = {"int": int, "float": float, "bool": bool, "null": type(None)}


def plain(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if digits.startswith(("0b+", "0b-")):
        digits = f"{digits[2]}0b{digits[3:]}"
    if found := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if found[1] else 0)
        if -(2**63) <= number < 2**64:
            return number
    if _FLOAT.fullmatch(digits) and abs(float(digits)) != _INFINITY:
        return float(digits)
    return text


def scalar(text: str, style: str | None, tag: str | None) -> Any:
    if tag is None:
        return text if style else plain(text)
    name = tag.removeprefix(_STANDARD_TAG) if tag.startswith(_STANDARD_TAG) else ""
    if name == "binary":
        return _binary(text)
    if name not in _TAGGED_TYPES:
        return text
    value = plain(text)
    if name == "float" and type(value) is int:
        return float(value)
    if type(value) is not _TAGGED_TYPES[name]:
        raise Fault(f"a value does not fit its tag !!{name}", "Correct the value or remove the tag.")
    return value


def is_merge_key(text: str, style: str | None, tag: str | None) -> bool:
    return text == "<<" and (tag == _STANDARD_TAG + "merge" if tag else not style)


def key_text(key: Any) -> str:
    """A map key as JSON has it: `on` becomes "true" and `0x10` becomes "16"."""
    if isinstance(key, str):
        return key
    if isinstance(key, dict | list):
        raise Fault(
            "a map or list is used as a key",
            "If this is a `{{ placeholder }}` that was never filled in, fill it in or quote it.",
        )
    if isinstance(key, float):
        return f"{key:.8g}".replace("inf", ".inf").replace("nan", ".nan")
    return "null" if key is None else str(key).lower()


def _binary(text: str) -> str:
    import binascii

    try:
        return binascii.a2b_base64(text).decode(errors="replace")
    except ValueError:
        raise Fault("a value tagged !!binary is not base64", "Correct the value or remove the tag.") from None
