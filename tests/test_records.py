"""A record behaves alike before and after it gets the constructor of a namedtuple."""

import pytest

from postrender.records import Record


def point_type():
    class Point(Record):
        x: int
        y: int = 0
        z: int = 0
        w: int = 0
        label: str = ""

    return Point


def test_fields_come_by_position_keyword_or_default_however_many_have_been_built():
    point = point_type()
    for x in range(500):
        assert point(x, label="a", z=2) == (x, 0, 2, 0, "a")
        assert point(x, 1, 2, 3).w == 3
    assert type(point(1)) is point


def test_replacing_keeps_the_type_and_the_other_fields():
    point = point_type()
    moved = point(1, label="a")._replace(y=5)
    assert (type(moved), moved.x, moved.y, moved.label) == (point, 1, 5, "a")


def test_a_record_is_immutable():
    with pytest.raises(AttributeError):
        point_type()(1).other = 2


@pytest.mark.parametrize(("first", "rest"), [((1, 2, 3, 4, "a"), {}), ((), {"y": 1})])
def test_a_fifth_field_by_position_or_a_missing_one_is_refused(first, rest):
    with pytest.raises(LookupError):
        point_type()(*first, **rest)
