"""How `explain` tells an object from a file, and what `diff` and `graph` print by default."""

import pytest

from tests.views.samples import CLEAN, REPAIRABLE


@pytest.fixture(autouse=True)
def _files(tmp_path):
    (tmp_path / "out").mkdir()
    for name in ("chart.yaml", "out/chart"):
        (tmp_path / name).write_text(REPAIRABLE)


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        ([], "Target all: 1 object;"),
        (["-"], "Target all: 1 object;"),
        (["chart.yaml"], "Target all: 2 objects;"),
        (["out/chart"], "Target all: 2 objects;"),
        (["configmap/settings"], "ConfigMap/settings\n"),
        (["ConfigMap/shop/settings", "-n", "shop"], "ConfigMap/settings in namespace shop\n"),
        (["JOB/migrate", "chart.yaml"], "Job/migrate\n"),
        (["out/chart", "Job/migrate"], "Job/migrate\n"),
    ],
)
def test_objects_and_files_are_told_apart(cli, arguments, start):
    assert cli("explain", *arguments, stdin=CLEAN).out.startswith(start)


def test_an_object_may_be_named_like_a_file(cli):
    stdin = CLEAN.replace("settings", "app.yaml")
    assert cli("explain", "ConfigMap/app.yaml", "-", stdin=stdin).out.startswith("ConfigMap/app.yaml\n")


@pytest.mark.parametrize("name", ["Job/migrat", "migrate", "Job/elsewhere/migrate"])
def test_an_unknown_object_gets_the_nearest_name(cli, name):
    status, out, err = cli("explain", name, "chart.yaml")
    assert (status, out) == (2, "")
    assert "did you mean Job/migrate?" in err


def test_diff_of_a_clean_stream_is_empty(cli):
    assert cli("diff", stdin=CLEAN) == (0, "", "postrender: render would change nothing.\n")


@pytest.mark.parametrize(
    ("arguments", "start"),
    [([], "flowchart"), (["--format", "dot"], "digraph"), (["--format", "html"], "<!doctype html>")],
)
def test_graph_formats(cli, arguments, start):
    assert cli("graph", "chart.yaml", *arguments).out.startswith(start)
