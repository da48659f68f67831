"""The three incidents under real helmfile, before and after `fleet fix`. Nothing is tried twice."""

import os
import re
import shutil
import sys
import textwrap
from pathlib import Path

import pytest

from tests.cluster.scenarios import wait_for_operators
from tests.lab.helm import EXAMPLES
from tests.lab.objects import holds
from tests.lab.waiting import wait_for
from tests.programs import ROOT, program

pytestmark = pytest.mark.cluster

IN_TURN = "--concurrency=1"
"""Side by side, releases without an order race, and now and then the race ends well."""


class Repository:
    def __init__(self, cluster, env, example):
        copy = shutil.copytree(EXAMPLES, cluster.folder / "examples")
        self.state = copy / "fleets" / "helmfile" / example / "helmfile.yaml"
        for namespace in re.findall(r"namespace: (\S+)", self.state.read_text()):
            cluster.wait_until_free(namespace)
        folders = [str(Path(program(name)).parent) for name in ("helm", "helmfile", "kubectl")]
        self._cluster = cluster
        self._env = env | {
            "PATH": os.pathsep.join([*folders, env["PATH"]]),
            "PYTHONPATH": str(ROOT),
            "HELMFILE_CACHE_HOME": str(cluster.folder / "helmfile"),
        }

    def helmfile(self, *words):
        return self._cluster.run(
            program("helmfile"), f"--file={self.state}", "--skip-deps", *words, env=self._env
        )

    def fleet(self, *words):
        return self._cluster.run(
            sys.executable, "-m", "postrender", "fleet", *words, str(self.state), env=self._env
        ).check()

    def add(self, release, lines):
        first = f"  - name: {release}\n"
        self.state.write_text(self.state.read_text().replace(first, first + textwrap.indent(lines, "    ")))


@pytest.fixture
def repository(cluster, helm_env):
    return lambda example: Repository(cluster, helm_env, example)


def test_policies_install_and_are_removed(cluster, repository):
    policies = repository("policies")
    cluster.node.hold("gatekeeper-*")
    assert "no matches for kind" in policies.helmfile("sync").stderr
    policies.helmfile("destroy").check()
    cluster.kubectl("delete", "crd", "constrainttemplates.templates.gatekeeper.sh").check()

    policies.fleet("fix", "--write")
    cluster.node.release("gatekeeper-*")
    cluster.node.operator_seconds = 2
    policies.helmfile("sync").check()
    assert cluster.api.get("RequiredLabel", "namespaces-have-an-owner")
    policies.helmfile("destroy").check()
    assert not cluster.api.list("ConstraintTemplate")


def test_the_mesh_installs_and_is_removed(cluster, repository):
    mesh = repository("mesh")
    assert 'no matches for kind "IstioOperator"' in mesh.helmfile("sync", IN_TURN).stderr

    mesh.add("istio", "needs: [istio-operator]\n")
    mesh.helmfile("sync").check()
    wait_for_operators(cluster, "istio-system")
    cluster.node.operator_seconds = 3
    mesh.helmfile("destroy").check()
    wait_for(lambda: not cluster.node.pods("istio-operator-*"), "the operator's pod to go")
    (stranded,) = cluster.api.list("IstioOperator", "istio-system")
    assert stranded["metadata"]["deletionTimestamp"]
    cluster.api.patch(stranded, {"metadata": {"finalizers": []}})
    cluster.kubectl("delete", "crd", "istiooperators.install.istio.io").check()

    mesh.fleet("fix", "--write")
    cluster.node.operator_seconds = 0.5
    mesh.helmfile("sync").check()
    wait_for_operators(cluster, "istio-system")
    cluster.node.operator_seconds = 3
    mesh.helmfile("destroy").check()
    assert not cluster.api.list("IstioOperator", "istio-system")


def test_certificates_install_and_are_removed(cluster, repository):
    certificates = repository("certificates")
    cluster.node.hold("cert-manager-webhook-*")
    assert "failed calling webhook" in certificates.helmfile("sync", IN_TURN).stderr
    certificates.helmfile("destroy").check()
    cluster.kubectl("delete", f"--filename={EXAMPLES / 'certificate-chain' / 'crds'}").check()

    certificates.fleet("fix", "--write")
    cluster.node.release("cert-manager-webhook-*")
    cluster.node.operator_seconds = 3  # The CA comes well after the injector is ready.
    certificates.helmfile("sync").check()
    wait_for(
        lambda: holds(cluster.api.get("Deployment", "solver-server", "solver"), "Available"), "the solver"
    )
    certificates.helmfile("destroy").check()
    assert not cluster.api.list("Certificate", "solver")


def test_needs_and_wait_do_not_cover_the_ca(cluster, repository):
    certificates = repository("certificates")
    certificates.add("cert-manager", "wait: true\n")
    certificates.add("solver", "needs: [cert-manager/cert-manager]\ndisableValidationOnInstall: true\n")
    assert "warning[ca-not-awaited]" in certificates.fleet("check").stdout
    cluster.node.operator_seconds = 3600
    assert "x509" in certificates.helmfile("sync").stderr
