import re

import pytest

from postrender.cli.patterns import compiled_on_first_use
from tests.views.samples import REPAIRABLE


def test_a_pattern_is_compiled_only_when_used_and_then_acts_as_any_other():
    with compiled_on_first_use():
        broken, word = re.compile("("), re.compile("a+", flags=re.IGNORECASE)
    assert (word.findall("aA b a"), word.pattern, re.sub(word, "-", "bAb")) == (["aA", "a"], "a+", "b-b")
    with pytest.raises(re.error):
        broken.match("")
    assert type(re.compile("a")) is re.Pattern


def test_a_process_of_its_own_writes_the_same(executable, cli):
    assert executable(stdin=REPAIRABLE) == cli(stdin=REPAIRABLE)
