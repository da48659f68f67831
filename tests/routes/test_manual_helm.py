"""Runs the `sh` blocks of the page on Helm. The two that install the plugin are in test_plugin.py."""

import json
import re
from pathlib import Path

import pytest

from tests.lab.objects import dig, parse
from tests.routes.support import in_the_lab, manual_blocks, policy

_, _, HELM_4, VARIABLES, HELM_3, HOOKS, HELMFILE, PIPE = manual_blocks("helm.md")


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
def test_checking_the_hooks_that_helm_3_hides(clone):
    done = clone.having(helm="helm3").run("sh", "-ec", HOOKS)
    assert done.returncode == 1
    assert "hook-needs-ordinary" in done.stdout


@pytest.fixture
def helmfile(with_plugin):
    with_plugin.write("helmfile.yaml", *manual_blocks("helm.md", "yaml"))
    return with_plugin.having(helmfile="helmfile", jq="jq")


@pytest.mark.programs
def test_each_release_of_a_helmfile_has_its_own_options_and_report(helmfile):
    shown = helmfile.output("sh", "-ec", HELMFILE)
    assert {line.partition(": warning: ")[0] for line in shown.splitlines() if ": warning: " in line} == {
        "./policies/demo.json",
        "./shop/demo.json",
    }
    reports = (json.loads(file.read_text()) for file in Path(helmfile.env["TMPDIR"]).glob("*/*/demo.json"))
    assert {(item["namespace"], item["target"]) for item in reports} == {
        ("policies", "helm"),
        ("shop", "helm-wait"),
    }


@pytest.mark.programs
def test_a_helmfile_shares_a_policy_and_fleet_check_finds_its_unused_rule(helmfile):
    state = (helmfile.folder / "helmfile.yaml").read_text()
    helmfile.write("helmfile.yaml", state.replace("Args:\n", "Args:\n    - --policy=policy.yaml\n"))
    used = {"name": "used", "match": {"kind": "Job", "namespace": "shop"}, "backoffLimit": 17}
    helmfile.write("policy.yaml", policy(used, used | {"name": "unused", "match": {"name": "wiki"}}))
    objects = parse(helmfile.output("helmfile", "template", "--skip-deps"))
    assert 17 in [dig(item, "spec", "backoffLimit") for item in objects]
    checked = helmfile.output("postrender", "fleet", "check", ".", "--policy", "policy.yaml", "--format=json")
    assert [item["message"].split()[1] for item in json.loads(checked)["findings"]] == ["unused"]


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
