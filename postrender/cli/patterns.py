"""Compiling the regular expressions that modules define, PyYAML's above all, takes a fifth of a small run."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_compile = re.compile


class _Pattern:
    __class__ = re.Pattern  # type: ignore[assignment]  # So that `re.sub(pattern, ...)` accepts it too.

    def __init__(self, pattern: Any, flags: int = 0) -> None:
        self._arguments = pattern, flags

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, getattr(_compile(*self._arguments), name))


@contextmanager
def compiled_on_first_use() -> Iterator[None]:
    re.compile = _Pattern  # type: ignore[assignment]
    try:
        yield
    finally:
        re.compile = _compile
