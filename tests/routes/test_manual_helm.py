"""Runs the `sh` blocks of the page on Helm. The two that install the plugin are in test_plugin.py."""

import json
import re

import pytest

from tests.lab.objects import dig
from tests.routes.support import in_the_lab, manual_blocks

_, _, HELM_4, VARIABLES, HELM_3, PIPE, HELMFILE = manual_blocks("helm.md")


@pytest.mark.cluster
def test_installing_with_helm_4(cluster, with_plugin):
    in_the_lab(cluster, with_plugin, HELM_4)
    assert [run.exit_code for run in cluster.node.runs_of(container="probe")] == [0]


@pytest.mark.cluster
def test_installing_with_helm_3(cluster, clone):
    # Helm 3 hides the migration hook, so nothing can make it wait for its database.
    cluster.node.runs_chart_commands = False
    in_the_lab(cluster, clone.having(helm="helm3"), HELM_3)
    assert dig(
        cluster.api.get("Deployment", "demo-web", "demo"), "spec", "template", "spec", "initContainers"
    )


@pytest.mark.programs
def test_options_from_variables(with_plugin):
    assert "postrender/role" in with_plugin.output("sh", "-ec", VARIABLES)


@pytest.mark.programs
@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_the_pipe(clone, helm):
    assert "hook-weight" in clone.having(helm=helm).output("sh", "-ec", PIPE)


@pytest.mark.programs
def test_helmfile(with_plugin):
    with_plugin.write("helmfile.yaml", *manual_blocks("helm.md", "yaml"))
    assert "postrender/role" in with_plugin.having(helmfile="helmfile").output("sh", "-ec", HELMFILE)


@pytest.mark.programs
def test_terraforms_arguments_work_under_helm_3(clone):
    (resource,) = manual_blocks("helm.md", "hcl")
    given = {key: json.loads(value) for key, value in re.findall(r'(\w+) += (["\[].*)', resource)}
    options = [
        f"--post-renderer={given['binary_path']}",
        *(f"--post-renderer-args={a}" for a in given["args"]),
    ]
    assert "postrender-wait" in clone.having(helm="helm3").output(
        "helm", "template", given["chart"], *options
    )
