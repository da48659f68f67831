"""The fast path must mean by a command line exactly what typer means."""

import os
import random

import pytest

from postrender.cli import app, rendering, shortcut

VALUES = ["a", "helm", "a=b", "a b", "é", "render", "check", "-", "--", "--strict", "-t", ""]
ODD_WORDS = ["render", "file.yaml", "-", "--", "", "-thelm", "-t=helm", "--tar", "--strict=1", "--report"]
VARIABLES = {
    "POSTRENDER_TARGET": ["flux", "", " "],
    "POSTRENDER_NAMESPACE": ["shop", ""],
    "POSTRENDER_REPORT": ["a report.json", ""],
    "POSTRENDER_POLICY": ["a:b", ""],
    "POSTRENDER_STRICT": ["", "0", "1", "true", "false", "yes", "TRUE", "maybe"],
}


def command_line(chance):
    words = chance.choice([[], ["render"], ["render", "file.yaml"]])
    for _ in range(chance.randrange(5)):
        option, value = chance.choice(sorted(shortcut.VALUE_OPTIONS)), chance.choice(VALUES)
        forms = [[option, value], [f"{option}={value}"], ["--strict"], [chance.choice(ODD_WORDS)]]
        words += chance.choices(forms, [6, 2, 1, 1])[0]
    return words


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_shortcut_accepts_typer_reads_the_same(seed, monkeypatch):
    chance, requests, accepted = random.Random(seed), [], 0
    monkeypatch.setattr(rendering, "run", requests.append)
    for _ in range(150):
        for name, values in VARIABLES.items():
            monkeypatch.delenv(name, raising=False)
            if chance.random() < 0.4:
                monkeypatch.setenv(name, chance.choice(values))
        words = command_line(chance)
        if request := shortcut.parse(words, os.environ):
            with pytest.raises(SystemExit) as stop:
                app.run(words)
            assert (stop.value.code, requests) == (0, [request]), words
            requests.clear()
            accepted += 1
    assert 50 < accepted < 150


def test_a_plain_render_does_not_import_typer(executable):
    stdin = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
    plain = executable("-t", "helm", stdin=stdin, PYTHONPROFILEIMPORTTIME="1")
    assert plain.out == stdin
    assert "postrender.pipeline" in plain.err
    assert "typer" not in plain.err
