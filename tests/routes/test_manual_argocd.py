"""Runs the `sh` blocks of the page on Argo CD."""

import pytest

from tests.lab.objects import dig, parse
from tests.lab.waiting import wait_for
from tests.routes.support import GIT_URL, in_the_lab, manual_blocks

APPLY, CONVERT, CONVERT_WITH_VALUES, PREVIEW = manual_blocks("argocd.md")
SHOP, PLUGIN, SOURCES, CONVERTED_SOURCES, *_ = manual_blocks("argocd.md", "yaml")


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
def test_converting_an_application(shell):
    file = shell.write("shop.yaml", SHOP)
    assert shell.output("sh", "-ec", CONVERT) == file.read_text() == SHOP.partition("    helm:")[0] + PLUGIN


@pytest.mark.programs
def test_converting_a_chart_with_value_files_from_git(shell):
    head = SHOP.partition("  source:")[0]
    file = shell.write("shop.yaml", head + SOURCES)
    shell.output("sh", "-ec", CONVERT_WITH_VALUES)
    assert file.read_text() == head + CONVERTED_SOURCES
