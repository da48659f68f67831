"""Fixtures for every test that runs Helm, and the summary of what was skipped."""

import os
import subprocess
import sysconfig

import pytest

from tests.programs import ROOT, locked, program
from tests.skips import pytest_terminal_summary  # noqa: F401


def _isolated_helm_env(home):
    ambient = ("HELM_", "POSTRENDER_", "KUBERNETES_")
    env = {name: value for name, value in os.environ.items() if not name.startswith(ambient)}
    return env | {
        "HELM_CACHE_HOME": str(home / "cache"),
        "HELM_CONFIG_HOME": str(home / "config"),
        "HELM_DATA_HOME": str(home / "data"),
        # Left unset, KUBECONFIG would mean the developer's own ~/.kube/config.
        "KUBECONFIG": os.devnull,
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), env["PATH"]]),
    }


@pytest.fixture(scope="session")
def helm_env(tmp_path_factory):
    """An environment for either Helm: empty homes, no cluster, and `postrender` on PATH."""
    return _isolated_helm_env(tmp_path_factory.mktemp("helm"))


@pytest.fixture(scope="session")
def helm4_env(tmp_path_factory):
    """As `helm_env`, with the plugin installed. The homes are separate: Helm 3 cannot read the plugin."""
    env = _isolated_helm_env(tmp_path_factory.mktemp("helm4"))
    command = [program("helm"), "plugin", "install", str(ROOT)]
    with locked("plugin"):
        result = subprocess.run(command, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return env
