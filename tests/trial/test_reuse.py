"""Which arms run again, with a bench that only counts and a post-renderer that is one `sed`."""

import pytest

from tests.trial.cache import Cache
from tests.trial.pairs import Trial
from tests.trial.renders import Chart

RENDER = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  annotations: {}\ndata: {key: plain}\n"
LIFE, ADOPTION = "install upgrade rollback edit uninstall", "live no-hooks adopt orphan"
UNDER_ARGO_CD = [LIFE, "live adopt orphan"] * 2


class CountingBench:
    def __init__(self):
        self.arms = []

    def run(self, arm):
        self.arms.append(" ".join(name for name, _ in arm.steps))
        return {"steps": {name: {"error": "", "seconds": 1} for name, _ in arm.steps}}


@pytest.fixture
def trial(tmp_path):
    """The arms that one more trial runs, and its pairs."""

    def run(edit, render=RENDER, deployer="helm", targets=("helm",)):
        executable, chart, bench = tmp_path / "renderer", tmp_path / "chart.yaml", CountingBench()
        executable.write_text(f"#!/bin/sh\nexec sed '{edit}'\n")
        executable.chmod(0o755)
        chart.write_text(render)
        cache = Cache(tmp_path / "cache")
        pairs = Trial(Chart(chart, "demo", "rel"), deployer, bench, cache, executable).pairs(targets)
        return bench.arms, pairs

    return run


def test_a_second_trial_runs_nothing_and_says_the_same(trial):
    arms, pairs = trial("s/plain/ours/")
    assert arms == [LIFE, ADOPTION] * 2
    assert trial("s/plain/ours/") == ([], pairs)


def test_another_output_reuses_only_the_plain_arms(trial):
    trial("s/plain/ours/")
    assert trial("s/plain/other/")[0] == [LIFE, ADOPTION]


@pytest.mark.parametrize("change", [{"deployer": "argocd"}, {"render": RENDER.replace("key", "new")}])
def test_another_deployer_or_render_reuses_nothing(trial, change):
    trial("s/plain/ours/")
    assert len(trial("s/plain/ours/", **change)[0]) == 4


def test_targets_with_one_output_share_a_pair(trial):
    arms, (pair,) = trial("s/plain/ours/", targets=["helm", "all"])
    assert (len(arms), pair.targets) == (4, ["helm", "all"])


def test_a_wave_is_an_edit_only_for_argocd(trial):
    wave = "s|{}|{argocd.argoproj.io/sync-wave: x}|"
    assert trial(wave)[0] == []
    assert trial(wave, deployer="argocd")[0] == UNDER_ARGO_CD


def test_a_post_renderer_that_fails_is_worse(trial):
    _, (pair,) = trial("no such command")
    assert pair.verdict.word == "worse"
