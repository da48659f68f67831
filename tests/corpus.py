"""What tests read in place from a folder beside the checkout: renders of public charts, and upstream CRDs."""

import functools
import json
from pathlib import Path

import pytest

_BESIDE = Path(__file__).resolve().parents[2] / "shared"
FOLDER = _BESIDE / "corpus"


@functools.cache
def _index(folder):
    file = _BESIDE / folder / "index.json"
    return json.loads(file.read_text()) if file.exists() else {}


def _absent(folder):
    return f"../shared/{folder} is absent, so the per-chart cases of its public charts did not run"


def _cases(folder, prefix):
    """Without the folder the names are unknown, so one skipped case stands for them all."""
    skip = pytest.mark.skip(reason=f"{_absent(folder)} (each of these stands for one case per chart)")
    names = [prefix + name for name in sorted(_index(folder))]
    return names or [pytest.param(f"every chart of {folder}", marks=skip)]


CORPUS_FILES = _cases("corpus", "")
WIDE_FILES = _cases("wide", "wide/")


def charts_folder(folder):
    """The path of `corpus` or `wide`. Without it the test is skipped."""
    if not _index(folder):
        pytest.skip(_absent(folder))
    return _BESIDE / folder


def _path(name):
    folder, _, file = name.rpartition("/")
    return charts_folder(folder or "corpus") / file


def read_corpus(name):
    """A render, by a name from CORPUS_FILES or WIDE_FILES."""
    return _path(name).read_bytes()


def namespace_of(name):
    path = _path(name)
    return _index(path.parent.name)[path.name]["namespace"]


def upstream_crd(name):
    """Another project's own schema, for a test that no stand-in could serve."""
    file = _BESIDE / "lab" / f"{name}-crd.yaml"
    if not file.exists():
        pytest.skip("../shared/lab is absent, so nothing was checked against Argo CD's or Flux's own schema")
    return file.read_bytes()
