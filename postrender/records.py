"""Records and their indexes. As NamedTuples, defining the records would be a ninth of a small run."""

import itertools
from collections import namedtuple
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

K = TypeVar("K")
T = TypeVar("T")


def grouped(pairs: Iterable[tuple[K, T]]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = {}
    for key, item in pairs:
        groups.setdefault(key, []).append(item)
    return groups


_MOST_BY_POSITION = 4
_WORTH_COMPILING = 200
"""After so many instances, a record gets the faster constructor of a namedtuple."""
_new_tuple = tuple.__new__
_Getters = namedtuple("_Getters", "a b c d e f g h i j k l m n o p")

if TYPE_CHECKING:
    from typing import NamedTuple as Record
else:

    class _Slotted(type):
        def __new__(cls, name, bases, namespace):
            return super().__new__(cls, name, bases, namespace | {"__slots__": ()})

    class Record(tuple, metaclass=_Slotted):
        """As `typing.NamedTuple`, but any field after the fourth is given by keyword."""

        def __init_subclass__(cls):
            fields = cls._fields = tuple(cls.__annotations__)
            cls._defaults = {name: vars(cls)[name] for name in fields if name in vars(cls)}
            cls._missing = [fields[count:] for count in range(min(len(fields), _MOST_BY_POSITION) + 1)]
            cls._built = itertools.count()
            for index, name in enumerate(fields):
                setattr(cls, name, getattr(_Getters, _Getters._fields[index]))

        def __new__(cls, *first, **rest):
            if next(cls._built) == _WORTH_COMPILING:
                cls.__new__ = namedtuple(cls.__name__, cls._fields, defaults=cls._defaults.values()).__new__
            if missing := cls._missing[len(first)]:
                first += tuple(map((cls._defaults | rest).__getitem__, missing))
            return _new_tuple(cls, first)

        def _replace(self, **changes):
            values = list(self)
            for name, value in changes.items():
                values[self._fields.index(name)] = value
            return _new_tuple(type(self), values)


__all__ = ["Record", "grouped", "lazy"]


class lazy(Generic[T]):
    """`functools.cached_property` without the lock that makes its first use slow before Python 3.12."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type) -> T:
        setattr(instance, self._compute.__name__, value := self._compute(instance))
        return value
