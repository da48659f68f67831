"""Runs the `sh` blocks of the pages on routes. The two that install the plugin are in test_plugin.py."""

import json
import re
import shutil

import pytest

from tests.lab.objects import dig, parse
from tests.lab.waiting import wait_for
from tests.routes.support import EXAMPLES, GIT_URL, copy_project, manual_blocks

_, _, HELM_4, VARIABLES, HELM_3, PIPE, HELMFILE = manual_blocks("helm.md")
APPLY, PREVIEW = manual_blocks("argocd.md")
REFRESH, REFRESH_ALL = manual_blocks("flux.md")
(ORDER_HELMFILE,) = manual_blocks("fleet.md")
(ORDER_ARGOCD,) = manual_blocks("fleet-argocd.md")


@pytest.fixture
def clone(shell):
    copy_project(shell.folder)
    return shell


@pytest.fixture
def with_plugin(clone, helm4_env):
    return clone.setting(HELM_DATA_HOME=helm4_env["HELM_DATA_HOME"])


def in_the_lab(cluster, shell, block):
    wait_for(lambda: not cluster.api.get("Namespace", "demo"), "an earlier test's namespace to go")
    cluster.run("sh", "-ec", f'cd "$0"\n{block}', shell.folder, env=shell.env).check()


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


@pytest.mark.cluster
def test_the_example_application(cluster, argocd, clone):
    file = clone.folder / "deploy/argocd/application.yaml"
    file.write_text(file.read_text().replace(GIT_URL, argocd.commit("clone", clone.folder)))
    in_the_lab(cluster, clone.having(kubectl="kubectl"), APPLY)

    def operation():
        return dig(cluster.api.get("Application", "demo", "argocd"), "status", "operationState", default={})

    wait_for(lambda: operation().get("finishedAt"), "the automated sync", 400)
    assert (operation()["phase"], operation().get("retryCount")) == ("Succeeded", None)
    assert "team" in str(cluster.api.list("RequiredLabel")[0]["spec"])


@pytest.mark.programs
def test_previewing_an_application(clone):
    objects = parse(clone.output("sh", "-ec", PREVIEW))
    assert any("team" in str(obj.get("spec")) and "sync-options" in str(obj["metadata"]) for obj in objects)


@pytest.mark.programs
@pytest.mark.parametrize("block", [REFRESH, REFRESH_ALL], ids=["one release", "a whole repository"])
def test_refreshing_for_flux(clone, block):
    clone.commit()
    clone.output("sh", "-ec", block)
    assert "pre-delete" in (clone.folder / "charts/demo/templates/postrender.yaml").read_text()


@pytest.mark.programs
@pytest.mark.parametrize(
    ("block", "said"),
    [
        (ORDER_HELMFILE, ["\na new cluster would not come up", "+    needs:", "0 errors, 0 warnings"]),
        (ORDER_ARGOCD, ["\nthe control plane may come before its operator", "[application-health]"]),
    ],
    ids=["helmfile", "Argo CD"],
)
def test_ordering_a_fleet(shell, block, said):
    shutil.copytree(EXAMPLES, shell.folder / "examples")
    output = shell.having(helmfile="helmfile").output("sh", "-ec", block)
    assert [words for words in said if words not in output] == []
