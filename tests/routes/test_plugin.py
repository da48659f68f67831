"""Real Helm 4 with the installed plugin, and real Helm 3 with the executable."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest
import yaml

from postrender import __version__
from tests.lab.objects import parse
from tests.programs import ROOT, program
from tests.routes.support import EXAMPLES, GIT_URL, copy_project, manual_blocks, policy

pytestmark = pytest.mark.programs

TEMPLATE = ("helm", "template", "demo", EXAMPLES / "migration", "--namespace=demo")
WAIT = "postrender-wait"


def without(shell, *prefixes):
    """The shell with every program hidden whose name starts with one of these."""
    tools = Path(shell.env["TMPDIR"], "visible")
    tools.mkdir()
    for folder in filter(Path.is_dir, map(Path, shell.env["PATH"].split(os.pathsep))):
        for path in folder.iterdir():
            if not path.name.startswith(prefixes) and not (tools / path.name).is_symlink():
                (tools / path.name).symlink_to(path)
    return shell.setting(PATH=str(tools)), tools


@pytest.fixture(params=["helm4", "helm3"])
def through_helm(request, shell):
    """A shell, and the command that renders an example through postrender in it."""
    if request.param == "helm4":
        data = request.getfixturevalue("helm4_env")["HELM_DATA_HOME"]
        shell, renderer = shell.setting(HELM_DATA_HOME=data), "postrender"
    else:
        shell, renderer = shell.having(helm="helm3"), shutil.which("postrender", path=shell.env["PATH"])
    target = "helm" if request.param == "helm4" else "helm3"
    options = [f"--post-renderer-args={option}" for option in (f"--target={target}", "--namespace=demo")]
    return shell, [*TEMPLATE, f"--post-renderer={renderer}", *options]


def stderr_of(shell, command, channel):
    if channel == "pipe":
        done = shell.run(*command)
        return done, done.stderr
    with open(shell.folder / "log", "w") as log:
        done = shell.run(*command, stderr=log)
    return done, (shell.folder / "log").read_text()


def test_helm_renders_through_postrender(through_helm):
    shell, command = through_helm
    assert WAIT not in shell.output(*TEMPLATE)
    assert WAIT in shell.output(*command)


def test_an_empty_release_passes_through_helm_and_an_empty_pipe_does_not(through_helm):
    shell, command = through_helm
    shell.chart("idle", "{{ if .Values.enabled }}kind: ConfigMap{{ end }}")
    assert parse(shell.output(*command[:3], "idle", *command[4:])) == []
    assert "holds no documents" in shell.refusal("sh", "-c", "helm template idle | postrender")


def test_helm_shows_the_words_that_enable_a_repair_and_they_do(with_plugin):
    command = ["helm", "template", "demo", "examples/policy-engine", "--post-renderer=postrender"]
    offered = with_plugin.run(*command)
    (line,) = {line for line in offered.stderr.splitlines() if line.lstrip().startswith("--post-renderer")}
    repaired = with_plugin.run(*command, *line.replace("NAMESPACE", "demo").split())
    assert ["postrender/deferred" in done.stdout for done in (offered, repaired)] == [False, True]
    assert "crd-not-ready" not in repaired.stderr


@pytest.mark.parametrize(
    ("example", "options", "flags", "refusal"),
    [
        ("policy-engine", ["--enable=deferral"], ["--no-hooks"], "deferral makes a hook of"),
        ("policy-engine", ["--enable=deferral"], ["--no-hooks=false"], None),
        ("policy-engine", [], ["--no-hooks"], None),
        ("operator-teardown", ["--enable=teardown"], ["-n", "preview"], "--namespace=preview"),
        ("operator-teardown", [], ["-npreview"], None),
        ("migration", [], ["--namespace=preview"], "--namespace=preview"),
    ],
)
def test_helms_command_line_refuses_only_an_output_that_it_contradicts(
    with_plugin, example, options, flags, refusal
):
    given = [f"--post-renderer-args={option}" for option in ("--target=helm", "--namespace=demo", *options)]
    command = "helm", "template", "demo", f"examples/{example}", "-n", "demo", "--post-renderer=postrender"
    done = with_plugin.run(*command, *given, *flags)
    assert (done.returncode, bool(done.stdout)) == ((1, False) if refusal else (0, True)), done.stderr
    assert (refusal or "") in done.stderr


@pytest.mark.parametrize("channel", ["pipe", "file"])
def test_a_policy_mistake_reaches_a_user_with_no_terminal(through_helm, channel):
    shell, command = through_helm
    shell.write("my policy.yaml", policy({"name": "a", "match": {"kind": "Job"}, "backofLimit": 2}))
    done, stderr = stderr_of(shell, [*command, "--post-renderer-args=--policy=my policy.yaml"], channel)
    assert (done.returncode, done.stdout) == (1, "")
    assert "my policy.yaml" in stderr
    assert stderr.count("backoffLimit") == 1, stderr


@pytest.mark.parametrize("channel", ["pipe", "file"])
def test_a_warning_reaches_a_user_with_no_terminal(through_helm, channel):
    shell, command = through_helm
    shell.write("policy.yaml", policy({"name": "idle-rule", "match": {"kind": "Services"}, "skip": True}))
    done, stderr = stderr_of(shell.setting(POSTRENDER_POLICY="policy.yaml"), command, channel)
    assert done.returncode == 0, stderr
    assert "idle-rule" in stderr
    assert "idle-rule" not in done.stdout
    assert parse(done.stdout)


def test_the_plugin_imports_nothing_from_the_callers_directory(shell, helm4_env):
    for module in ("typer", "json", "postrender/__init__"):
        shell.write(f"{module}.py", "raise SystemExit(9)")
    caller = shell.setting(HELM_DATA_HOME=helm4_env["HELM_DATA_HOME"], PYTHONPATH=str(shell.folder))
    assert WAIT in caller.output(*TEMPLATE, "--post-renderer=postrender", "--post-renderer-args=-ndemo")


def test_installs_at_once_from_a_directory_all_follow_its_source(shell):
    clone = copy_project(shell.folder / "my clone")
    users = [shell.inside("my clone").setting(HELM_DATA_HOME=str(shell.folder / f"user {n}")) for n in "abc"]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda user: user.output("sh", "-ec", manual_blocks("helm.md")[0]), users))
    assert "uv = " in (clone / ".plugin-venv" / "pyvenv.cfg").read_text()
    for user in users:
        assert WAIT in user.output(*TEMPLATE, "--post-renderer=postrender")

    with open(clone / "postrender" / "__init__.py", "a") as source:
        source.write("open('edited', 'w').close()\n")
    users[0].output(*TEMPLATE, "--post-renderer=postrender")
    assert (clone / "edited").exists()


@pytest.mark.parametrize("installer", ["uv", "venv"])
def test_the_plugin_installs_from_a_git_url(shell, installer):
    origin = copy_project(shell.folder / "postrender.git")
    replace(shell, folder=origin).commit()
    if installer == "venv":
        shell, tools = without(shell, "uv", "python")
        (tools / "python3").symlink_to(Path(sys.executable).resolve())
    shell.output("sh", "-ec", manual_blocks("helm.md")[1].replace(GIT_URL, origin.as_uri()))

    (config,) = Path(shell.env["HELM_DATA_HOME"]).glob("plugins/*/.plugin-venv/pyvenv.cfg")
    assert ("uv = " in config.read_text()) == (installer == "uv")
    assert WAIT in shell.output(*TEMPLATE, "--post-renderer=postrender")
    if installer == "uv":
        shell.write("postrender.git/policies/defaults.yaml", "newer: true\n")
        replace(shell, folder=origin).commit()
        shell.output("helm", "plugin", "update", "postrender")
        assert "newer" in shell.run(*TEMPLATE, "--post-renderer=postrender").stderr


def test_an_old_python_is_refused_with_the_way_out(shell):
    clone = copy_project(shell.folder / "clone")
    shell, tools = without(shell, "uv", "python")
    (tools / "python3").write_text('#!/bin/sh\n[ "$1" = --version ] && echo Python 3.8.10\n')
    (tools / "python3").chmod(0o755)
    done = shell.run("helm", "plugin", "install", clone)
    assert done.returncode == 1
    assert "Python 3.10 or later is needed, and PATH has Python 3.8.10" in done.stderr
    assert "or uv" in done.stderr

    done = shell.run(*TEMPLATE, "--post-renderer=postrender")
    assert (done.returncode, done.stdout) == (1, "")
    assert "environment is missing" in done.stderr


def test_the_lock_of_an_interrupted_install_does_not_block_the_next(shell):
    clone = copy_project(shell.folder / "clone")
    with subprocess.Popen([program("git"), "--version"], stdout=subprocess.DEVNULL) as ended:
        ended.wait()
    (clone / ".plugin-venv").mkdir()
    (clone / ".plugin-venv" / "install.lock").symlink_to(str(ended.pid))
    shell.output(clone / "scripts" / "plugin-install")
    assert __version__ in shell.output(clone / "scripts" / "plugin-run", "--version")


def test_the_plugin_has_the_version_of_the_package():
    assert yaml.safe_load((ROOT / "plugin.yaml").read_text())["version"] == __version__
