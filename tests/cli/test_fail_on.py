"""`check --fail-on`."""

import json
import re
from pathlib import Path

import pytest

from tests.charts import crd, deployment, job, obj, stream
from tests.promises.generated import release
from tests.views.samples import CLEAN, HOPELESS, REPAIRABLE, policy_file

UNREPAIRED = ("check", "--fail-on", "unrepaired")
WARNED = stream(deployment("web", hook="post-install")).decode()


@pytest.mark.parametrize(
    ("options", "statuses"),
    [
        ([], [0, 0, 1, 1]),
        (["--fail-on=error"], [0, 0, 1, 1]),
        (["--fail-on=unrepaired"], [0, 0, 0, 1]),
        (["--fail-on=warning"], [0, 1, 1, 1]),
        (["--fail-on=never"], [0, 0, 0, 0]),
    ],
)
def test_each_value_draws_its_line(cli, options, statuses):
    streams = CLEAN, WARNED, REPAIRABLE, HOPELESS
    assert [cli("check", "-t", "helm", *options, stdin=text).status for text in streams] == statuses


def test_never_still_fails_on_bad_input(cli):
    assert cli("check", "--fail-on", "never", stdin="a: [")[:2] == (2, "")


def test_an_unknown_value_is_refused_with_the_known_ones(cli):
    status, out, err = cli("check", "--fail-on", "fixable", stdin=CLEAN)
    assert (status, out) == (2, "")
    assert "'unrepaired'" in err


def test_the_option_may_stand_before_the_command(cli):
    assert cli("--fail-on", "unrepaired", "--format", "json", "check", stdin=REPAIRABLE).status == 0


@pytest.mark.parametrize(
    ("name", "an_error"),
    [
        ("text", r"(?m)^[1-9]\d* errors?"),
        ("json", '"severity": "error"'),
        ("sarif", '"level": "error"'),
        ("github", "::error "),
    ],
)
def test_every_format_has_an_error_exactly_when_the_run_fails(cli, name, an_error):
    for text, status in ((REPAIRABLE, 0), (HOPELESS, 1)):
        result = cli(*UNREPAIRED, "--format", name, stdin=text)
        assert (result.status, bool(re.search(an_error, result.out))) == (status, bool(status))
        assert "hook-needs-ordinary" in result.out


def test_what_is_repaired_is_a_note(cli):
    found = json.loads(cli(*UNREPAIRED, "--format=json", stdin=REPAIRABLE).out)["findings"]
    assert {item["severity"] for item in found if item["fixable"]} == {"note"}


def test_an_error_that_only_the_rewrite_brings_fails(cli, tmp_path):
    text = stream(
        obj("Secret", "s", hook="pre-install", weight=-1), job("j", hook="pre-install", secrets=["s"])
    )
    options = "-t", "helm", "-p", policy_file(tmp_path, "rules: [{match: {kind: Secret}, hookWeight: 5}]")
    assert cli("check", *options, stdin=text.decode()).status == 0
    assert cli("--strict", *options, stdin=text.decode()).status == 1
    status, out, _ = cli(*UNREPAIRED, *options, stdin=text.decode())
    assert status == 1
    assert "hook-order" in out


def test_a_silenced_error_does_not_hold_back_a_repaired_one(cli):
    accepted = obj("Widget", "w", skip="true", annotations={"postrender/ignore": "crd-not-ready: known"})
    text = REPAIRABLE + stream(crd(), accepted).decode()
    assert cli("--strict", "-t", "helm", stdin=text).status == 0
    assert cli(*UNREPAIRED, "-t", "helm", stdin=text).status == 0


def test_one_file_of_several_is_enough_to_fail(cli):
    for name, text in (("a.yaml", REPAIRABLE), ("b.yaml", HOPELESS)):
        Path(name).write_text(text)
    assert cli(*UNREPAIRED, "a.yaml", "b.yaml").status == 1


@pytest.mark.parametrize("target", ["all", "helm-wait", "helm3", "kubectl"])
def test_the_verdict_is_that_of_a_strict_render(cli, target):
    for text in (stream(release(seed)[0]).decode() for seed in range(4)):
        assert (
            cli(*UNREPAIRED, "-t", target, stdin=text).status == cli("--strict", "-t", target, stdin=text)[0]
        )
