"""Each case runs in a process of its own, where a crash, a hang or runaway memory fails only that case."""

import subprocess
import sys

import pytest

from postrender.stream import UnreadableInput, limits, read_stream

resource = pytest.importorskip("resource")

PROGRAM = """
import resource, sys
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
if sys.platform == "linux":
    resource.setrlimit(resource.RLIMIT_AS, (600 << 20, 600 << 20))
from postrender.stream import *
try:
    stream = read_stream(sys.stdin.buffer.read())
    {then}
except UnreadableInput as error:
    print(error)
"""


def run_capped(text, then="print('read')"):
    command = [sys.executable, "-c", PROGRAM.format(then=then)]
    done = subprocess.run(command, input=text.encode(), capture_output=True, check=False)
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def chained(template, count):
    return "a0: &a0 {k: x}\n" + "".join(
        f"a{i + 1}: &a{i + 1} {template.replace('*', f'*a{i}')}\n" for i in range(count)
    )


REFUSED = {
    "deep flow": (lambda: "[" * 1_000_000, "128 levels"),
    "deep block": (lambda: "- " * 1_000_000, "128 levels"),
    "deep JSON twice": (lambda: '{"a":' * 200_000 + "1" + "}" * 200_000 + "{}", "128 levels"),
    "deep through aliases": (lambda: chained("[*]", 200), "128 levels"),
    "alias bomb": (lambda: chained("[*, *, *, *, *, *, *, *, *]", 30), "aliases expand"),
    "merge bomb": (lambda: chained("{<<: *, l: *, r: *}", 60), "aliases expand"),
    "bomb over documents": (lambda: (chained("[*, *, *, *]", 8) + "---\n") * 1000, "aliases expand"),
    "long aliased string": (lambda: f"a: &a {'x' * 1_000_000}\nb: [{'*a, ' * 10_000}]", "aliases expand"),
    "values": (lambda: "- a\n" * 1_600_000, "1,500,000 values"),
    "escapes": (lambda: 'a: "' + "\\'" * 5_000_000 + '"', "1,500,000 values"),
    "size": (lambda: "#" * (limits.MAX_BYTES + 1), "64 MiB"),
    "documents": (lambda: "---\n" * 1_000_000, "50,000 documents"),
}


@pytest.mark.parametrize(("make", "limit"), REFUSED.values(), ids=REFUSED)
def test_input_past_a_limit_is_refused(make, limit):
    assert limit in run_capped(make())


def test_values_are_counted_over_the_whole_stream(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EVENTS", 100)
    document = b"[" + b"1," * 60 + b"]\n---\n"
    assert len(read_stream(document).documents) == 1
    with pytest.raises(UnreadableInput, match=r"document 2.*values"):
        read_stream(document * 2)


def test_the_deepest_document_allowed_can_be_edited():
    depth = limits.MAX_DEPTH
    then = f"print(write_stream(stream, {{0: [Edit('set', (0,) * {depth}, 2)]}}).decode(), end='')"
    assert run_capped("- " * depth + "1\n", then) == "- " * depth + "2\n"


def test_a_list_of_thousands_of_edited_items_stays_within_the_caps():
    text = "kind: List\nitems:\n" + "- metadata: {name: a}\n" * 10_000
    edits = "[Edit('set', ('items', i, 'wave'), 1) for i in range(10_000)]"
    assert run_capped(text, f"print(write_stream(stream, {{0: {edits}}}).count(b'wave: 1'))") == "10000\n"
