import pytest

from postrender.deployers.targets import TARGETS
from tests.charts import WAVE, WEIGHT, obj, run


@pytest.mark.parametrize("target", TARGETS)
def test_bare_integers_are_quoted(target):
    result = run(obj("ConfigMap", "c", annotations={WEIGHT: 0, WAVE: -3, "other": "7"}), target=target)
    assert result["ConfigMap/c"]["metadata"]["annotations"] == {WEIGHT: "0", WAVE: "-3", "other": "7"}
    assert result.left("bad-order-value") == []


@pytest.mark.parametrize("value", [True, 1.5, [1]])
def test_what_is_no_integer_is_not_guessed_at(value):
    result = run(obj("ConfigMap", "c", annotations={WAVE: value}))
    assert result.unchanged
    assert result.left("bad-order-value")


def test_a_skipped_object_and_a_mechanism_that_is_off_keep_the_number():
    assert run(obj("ConfigMap", "c", skip="true", annotations={WAVE: 1})).unchanged
    assert run(obj("ConfigMap", "c", annotations={WAVE: 1}), settings={"syncWaves": False}).unchanged
