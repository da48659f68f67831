"""Parts for records and their indexes. Those of `dataclasses` and `functools` cost too much time."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


def keywords_after(count: int) -> Callable[[type[T]], type[T]]:
    """Makes a NamedTuple take all but its first fields by keyword only."""

    def restrict(record: Any) -> Any:
        make = record.__new__

        def checked(cls: type, /, *first: object, **rest: object) -> object:
            if len(first) > count:
                raise TypeError(f"{cls.__name__} takes all but {count} of its fields by keyword")
            return make(cls, *first, **rest)

        record.__new__ = checked
        return record

    return restrict


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that makes its first use slow before Python 3.12."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        setattr(instance, self._compute.__name__, value := self._compute(instance))
        return value
