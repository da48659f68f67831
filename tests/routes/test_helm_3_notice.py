"""Who is told that Helm 3 hides the hooks, with both real Helms."""

import json
import shutil

import pytest

from tests.routes.support import EXAMPLES

pytestmark = pytest.mark.programs

TEMPLATE = ("helm", "template", "demo", EXAMPLES / "migration")
RENDERER = "--post-renderer=postrender"
NOTICE = "[hooks-hidden]"


@pytest.fixture
def helm3(shell):
    return shell.having(helm="helm3")


def said(shell, *command):
    done = shell.run(*command)
    assert done.returncode == 0, done.stderr
    assert NOTICE not in done.stdout
    return done.stderr.count(NOTICE)


@pytest.mark.parametrize(("target", "times"), [("", 1), ("helm-wait", 1), ("helm3", 0)])
def test_helm_3_is_told_once_unless_the_target_is_its_own(helm3, target, times):
    assert said(helm3.setting(POSTRENDER_TARGET=target), *TEMPLATE, RENDERER) == times


def test_the_output_is_that_of_any_other_caller(helm3):
    """A script between the two hides the caller."""
    helm3.write("between", "#!/bin/sh\npostrender\nexit\n").chmod(0o755)
    assert said(helm3, *TEMPLATE, "--post-renderer=./between") == 0
    assert helm3.output(*TEMPLATE, RENDERER) == helm3.output(*TEMPLATE, "--post-renderer=./between")


def test_the_report_has_it_and_strict_passes(helm3):
    """As when the plugin helm-diff has started Helm 3, and discards its stderr."""
    shell = helm3.setting(HELM_PLUGIN_NAME="diff", POSTRENDER_REPORT="a/b/r.json", POSTRENDER_STRICT="1")
    assert said(shell, *TEMPLATE, "--post-renderer", "postrender") == 1
    findings = json.loads((shell.folder / "a/b/r.json").read_text())["findings"]
    assert "hooks-hidden" in [finding["rule"] for finding in findings]


def test_helm_4_is_not_told(shell, helm4_env):
    shell = shell.setting(HELM_DATA_HOME=helm4_env["HELM_DATA_HOME"], HELM_PLUGIN_NAME="diff")
    assert said(shell, *TEMPLATE, RENDERER) == 0


def test_nor_is_it_through_a_plugin_of_another_name(shell):
    command = {"platformCommand": [{"command": shutil.which("postrender", path=shell.env["PATH"])}]}
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "ours", "version": "1.0.0"}
    shell.write("ours/plugin.yaml", plugin | {"runtime": "subprocess", "runtimeConfig": command})
    shell.output("helm", "plugin", "install", "ours")
    done = shell.run(*TEMPLATE, "--post-renderer=ours")
    assert "[job-immutable]" in done.stderr
    assert NOTICE not in done.stderr


def test_nor_is_a_pipe_in_a_script_that_takes_the_same_flag(helm3):
    assert said(helm3, "sh", "-c", 'helm template "$0" | postrender', EXAMPLES / "migration", RENDERER) == 0
