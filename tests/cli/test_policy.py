"""`policy show`, `validate` and `schema`."""

import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from postrender.policy import load_policy
from postrender.policy.format import json_schema
from tests.programs import ROOT
from tests.views.samples import POLICY_HEAD, policy_file

GOOD = [
    "",
    "settings: {target: flux, waits: false, waitSeconds: '60', image: ''}",
    "settings: null",
    "rules: [{match: {kind: [Job, Pod], hook: true}, backoffLimit: 0}]",
    "rules: [{needs: [{tcp: 'db:5432'}, {http: 'https://a/b'}, {kind: Job, name: a, until: complete}]}]",
    "rules: [{patch: [{op: add, path: /a, value: null}, {op: remove, path: /b}]}]",
    "kinds: [{group: a.example, kind: '*', finalizer: true}]",
    "settings: {resources: {requests: {cpu: 0.5, memory: 1e6}, limits: {cpu: 1, memory: 1.5Gi, a/b: .5k}}}",
    "kinds: [{group: a, kind: A, needs: [{kind: B, name: 'x-{ a.b/c | --flag | env:A | = }-{data.*}'}]}]",
]
BAD = [
    "rule: []",
    "settings: {target: helm5}",
    "settings: {waitSeconds: 0}",
    "settings: {waits: sometimes}",
    "rules: {}",
    "rules: [{match: {knd: Job}}]",
    "rules: [{needs: [{tcp: db}]}]",
    "rules: [{patch: [{op: add, path: spec, value: 1}]}]",
    "rules: [{ignore: [{rule: cycle}]}]",
    "kinds: [{kind: A}]",
    *(
        f"settings: {{resources: {{limits: {{memory: {bad}}}}}}}"
        for bad in ("much", "64MB", "1K", "-1Gi", "on")
    ),
    "settings: {leftovers: [{kind: Secret, name: '{metadata.name}'}]}",
    *(
        f"kinds: [{{group: a, kind: A, creates: [{{kind: B, name: '{bad}'}}]}}]"
        for bad in ("{}", "{spec.a", "a}", "{spec.a|}", "{.spec.a}", "{{spec.a}}", "{spec.a[0]}", r"{a\.b}")
    ),
]
BAD_ACROSS_KEYS = ["rules: [{needs: [{kind: Job}]}]", "rules: [{patch: [{op: add, path: /a}]}]"]


def fits_schema(text):
    return all(map(Draft202012Validator(json_schema()).is_valid, yaml.safe_load_all(text)))


def test_the_schema_is_a_json_schema(cli):
    schema = json.loads(cli("policy", "schema").out)
    Draft202012Validator.check_schema(schema)
    assert schema == json_schema()


def test_the_built_in_policies_fit_the_schema_and_the_validator(cli):
    files = sorted((ROOT / "policies").glob("*.yaml"))
    assert [file for file in files if fits_schema(file.read_text())] == files != []
    assert cli("policy", "validate", *files).out == "".join(f"{file}: valid\n" for file in files)


@pytest.mark.parametrize("body", GOOD + BAD)
def test_the_schema_and_the_validator_agree(cli, tmp_path, body):
    status = cli("policy", "validate", policy_file(tmp_path, body)).status
    assert (status, fits_schema(POLICY_HEAD + body)) == ((0, True) if body in GOOD else (2, False))


@pytest.mark.parametrize("body", BAD_ACROSS_KEYS)
def test_the_validator_also_checks_which_keys_go_together(cli, tmp_path, body):
    assert "needs the key" in cli("policy", "validate", policy_file(tmp_path, body)).err


def test_validate_knows_the_rules_that_can_be_silenced(cli, tmp_path):
    path = policy_file(tmp_path, "rules: [{ignore: [{rule: job-tll, reason: known}]}]")
    status, _, err = cli("policy", "validate", path)
    assert (status, "Did you mean job-ttl?" in err) == (2, True)


def test_validate_reports_every_file(cli, tmp_path):
    policy_file(tmp_path, "rule: []", "a.yaml")
    policy_file(tmp_path, "settings:\n  wait: true", "b.yaml")
    status, out, err = cli("policy", "validate", "a.yaml", "-p", "b.yaml")
    assert (status, out) == (2, "")
    assert "a.yaml:3: rule is not a known key; did you mean rules?" in err
    assert "b.yaml:4: settings.wait is not a known key; did you mean waits?" in err


def test_show_prints_the_merged_policy_with_its_origins(cli, tmp_path):
    rule = 'rules:\n  - name: "two\\nlines"\n    skip: true\n'
    policy_file(tmp_path, f"settings:\n  waitSeconds: 60\n{rule}")
    out = cli("policy", "show", "-p", "policy.yaml").out
    assert "  waitSeconds: 60  # policy.yaml:4\n" in out
    assert "  target: all  # built-in defaults.yaml:" in out
    assert "# policy.yaml:6\n" in out
    shown, merged = yaml.safe_load(out), load_policy(["policy.yaml"])
    assert shown["settings"] == merged.settings
    assert shown["kinds"] == [part.value for part in merged.kinds]
    assert shown["rules"] == [part.value for part in merged.rules]
    (tmp_path / "shown.yaml").write_text(out)
    assert cli("policy", "validate", "shown.yaml").status == 0
