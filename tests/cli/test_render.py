"""The options and variables of `render`, and how every command fails."""

import json
import os

import jsonpatch
import pytest
import yaml

from postrender import __version__
from tests.views.samples import CLEAN, ENCODED, HOPELESS, PASSWORD, REPAIRABLE, policy_file

READERS = ["render", "check", "explain", "diff", "graph"]


def test_version(cli):
    assert cli("--version") == (0, f"postrender {__version__}\n", "")


def test_an_unknown_command_is_named(cli):
    status, out, err = cli("-t", "helm", "chekc", stdin=CLEAN)
    assert (status, out) == (2, "")
    assert "No such command 'chekc'" in err


def test_a_file_in_place_of_a_command_gets_a_hint(cli):
    status, out, err = cli("chart.yaml")
    assert (status, out) == (2, "")
    assert "postrender render FILE" in err


def test_options_may_come_before_the_command(cli):
    assert "Target flux" in cli("-t", "flux", "explain", stdin=CLEAN).out


@pytest.mark.parametrize("command", READERS)
@pytest.mark.parametrize(
    ("arguments", "stdin", "complaint"),
    [
        ([], CLEAN + "---\na: [\n", "stdin, document 2"),
        ([], "# nothing\n", "holds no documents"),
        (["missing.yaml"], CLEAN, "missing.yaml: cannot read it"),
        (["-t", "helm5"], CLEAN, "is not a target"),
        (["-n", "Shop"], CLEAN, "is no namespace name"),
        (["-p", "missing.yaml"], CLEAN, "cannot read the policy"),
        (["--colour"], CLEAN, "No such option"),
    ],
)
def test_an_error_leaves_stdout_empty(cli, command, arguments, stdin, complaint):
    status, out, err = cli(command, *arguments, stdin=stdin)
    assert (status, out) == (2, "")
    assert complaint in err


@pytest.mark.parametrize("command", READERS)
def test_empty_input_is_fine_for_helm_3(cli, command):
    assert cli(command, "-t", "helm3").status == 0


def test_strict_fails_only_on_an_error_that_stays(cli, monkeypatch):
    assert cli("--strict", stdin=REPAIRABLE).status == 0
    lenient = cli(stdin=HOPELESS)
    assert lenient.status == 0
    assert "kind: Job" in lenient.out
    assert "[hook-needs-ordinary]" in lenient.err
    assert cli("--strict", stdin=HOPELESS)[:2] == (1, "")
    monkeypatch.setenv("POSTRENDER_STRICT", "yes")
    assert cli(stdin=HOPELESS)[:2] == (1, "")


def test_variables_stand_in_for_options_and_options_win(cli, monkeypatch, tmp_path):
    files = [policy_file(tmp_path, f"settings: {{hookBackoffLimit: {n}}}", f"{n}.yaml") for n in (7, 8, 9)]
    monkeypatch.setenv("POSTRENDER_POLICY", os.pathsep.join(map(str, files[:2])))
    monkeypatch.setenv("POSTRENDER_TARGET", "flux")
    monkeypatch.setenv("POSTRENDER_NAMESPACE", "shop")
    monkeypatch.setenv("POSTRENDER_REPORT", "one.json")
    assert "backoffLimit: 8" in cli(stdin=REPAIRABLE).out
    assert "Target flux, namespace shop" in cli("explain", stdin=CLEAN).out
    options = ["-p", files[2], "-t", "helm", "-n", "lab", "--report", "two.json"]
    assert "backoffLimit: 9" in cli(*options, stdin=REPAIRABLE).out
    reports = [json.loads((tmp_path / name).read_text()) for name in ("one.json", "two.json")]
    assert [(item["target"], item["namespace"]) for item in reports] == [("flux", "shop"), ("helm", "lab")]


def test_replaying_the_report_gives_the_output(cli, tmp_path):
    output = cli("--report", "report.json", stdin=REPAIRABLE).out
    objects = {item["metadata"]["name"]: item for item in yaml.safe_load_all(REPAIRABLE)}
    objects["login"]["metadata"]["annotations"] = {}
    for edit in json.loads((tmp_path / "report.json").read_text())["edits"]:
        assert edit["reason"] and edit["mechanism"]
        name = edit["object"]["name"]
        if edit["op"] == "create":
            objects[name] = edit["value"] | {"data": {"password": ENCODED}}
        else:
            objects[name] = jsonpatch.apply_patch(objects[name], [edit | {"op": "add"}])
    assert list(objects.values()) == list(yaml.safe_load_all(output))


def test_the_report_holds_no_value_of_a_secret(cli, tmp_path):
    patch = f"{{op: add, path: /stringData, value: {{other: {PASSWORD}}}}}"
    policy = policy_file(tmp_path, f"rules: [{{match: {{kind: Secret}}, patch: [{patch}]}}]")
    output = cli("-p", policy, "--report", "report.json", stdin=REPAIRABLE).out
    report = (tmp_path / "report.json").read_text()
    assert output.count(ENCODED) == output.count(PASSWORD) == 2
    assert '"password": "(hidden)"' in report
    assert ENCODED not in report
    assert PASSWORD not in report


def test_a_report_that_cannot_be_written_stops_the_output(cli, tmp_path):
    (tmp_path / "file").touch()
    status, out, err = cli("--report", "file/report.json", stdin=CLEAN)
    assert (status, out) == (2, "")
    assert "cannot write the report" in err
