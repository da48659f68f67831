import subprocess
import sys

import pytest

USE = """
from postrender.stream import *
stream = read_stream(b"a: &x [!!str 1]\\nb: *x\\n")
print(write_stream(stream, {0: [Edit("insert", ("a", 0), 2)]}))
for broken in (b"a: b: c", b"a: \\x01"):
    try:
        read_stream(broken)
    except UnreadableInput as error:
        print(error)
"""
OTHER_USER = "from ruamel.yaml import YAML; assert YAML(typ='safe').load('a: [1]') == {'a': [1]}\n"


def run(program):
    return subprocess.run([sys.executable, "-c", program], capture_output=True, check=True, text=True).stdout


def test_reading_imports_none_of_the_python_package():
    assert run(
        USE + "import sys; print([m for m in sys.modules if m.startswith('ruamel.yaml') and 'clib' not in m])"
    ).endswith("\n[]\n")


@pytest.mark.parametrize("program", [OTHER_USER + USE, USE + OTHER_USER], ids=["before", "after"])
def test_ruamel_yaml_works_in_the_same_process_and_changes_no_result(program):
    assert run(program) == run(USE)
