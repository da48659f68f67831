"""The target `helm-wait`: the output of `flux`, in Helm's words."""

import json

import pytest

from postrender.deployers.targets import TARGETS
from postrender.policy.format import TARGET_NAMES
from tests.charts import deployment, job, obj, stream
from tests.promises.generated import release
from tests.views.samples import policy_file, rendered

STUCK = stream(deployment("web", needs="Job/seed"), job("seed", hook="post-install", skip="true")).decode()
"""With `--wait` the hook comes only when the Deployment is up."""
MOVED = stream(deployment("web", needs="Job/seed"), job("seed", hook="post-install")).decode()


@pytest.mark.parametrize("seed", range(10))
def test_the_output_is_that_of_flux(seed):
    raw = stream(release(seed)[0])
    assert rendered(raw, "helm-wait").output == rendered(raw, "flux").output


def test_every_way_to_name_it_gives_that_output(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("POSTRENDER_ENABLE", "inlining")
    wanted = cli("-t", "flux", "-n", "shop", stdin=MOVED).out
    assert wanted != cli("-t", "helm", "-n", "shop", stdin=MOVED).out
    policy = policy_file(tmp_path, "settings: {target: helm-wait}")
    for words in (["--target=helm-wait"], ["-thelm-wait"], ["-p", policy]):
        assert cli(*words, "-n", "shop", stdin=MOVED).out == wanted
    monkeypatch.setenv("POSTRENDER_TARGET", "helm-wait")
    assert cli("-n", "shop", stdin=MOVED).out == wanted


def test_a_policy_case_takes_it(cli, tmp_path):
    (tmp_path / "input.yaml").write_text(STUCK)
    (tmp_path / "expected.yaml").write_text("target: helm-wait\nfindings: []")
    assert "waits-for-post-install" in cli("policy", "test", ".").out


def test_every_list_of_targets_is_whole(cli):
    assert tuple(TARGETS) == TARGET_NAMES
    help_text = "".join(cli("render", "--help").out.split())
    for text in (help_text, cli("-t", "wait", stdin=MOVED).err, cli("policy", "schema").out):
        assert [name for name in TARGETS if name not in text] == []


@pytest.mark.parametrize("target", ["flux", "helm-wait"])
def test_the_report_has_the_name_that_was_given(cli, tmp_path, target):
    cli("-t", target, "--report", "report.json", stdin=MOVED)
    assert json.loads((tmp_path / "report.json").read_text())["target"] == target


@pytest.mark.parametrize("command", ["render", "check", "explain", "graph"])
def test_the_deployer_is_called_helm(cli, command):
    said = " ".join("".join(cli(command, "-t", "helm-wait", stdin=STUCK)[1:]).split())
    assert "Helm with --wait" in said
    assert "Flux" not in said.replace("in Flux, `disableWait`", "")
    assert "Target helm" not in said.replace("Target helm-wait:", "")


def test_a_hook_may_share_a_name_where_no_kustomize_reads_the_stream(cli):
    twins = stream(obj("ConfigMap", "c"), obj("ConfigMap", "c", hook="test")).decode()
    assert "duplicate-object" in cli("check", "-t", "flux", stdin=twins).out
    assert "duplicate-object" not in cli("check", "-t", "helm-wait", stdin=twins).out
