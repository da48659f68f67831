"""Renders of public charts, read in place from a folder beside the checkout."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).resolve().parents[2] / "shared" / "corpus"
_ABSENT = "the corpus of rendered charts is not beside this checkout"
_INDEX = json.loads((FOLDER / "index.json").read_text()) if FOLDER.is_dir() else {}

CORPUS_FILES = sorted(_INDEX) or [pytest.param("absent", marks=pytest.mark.skip(reason=_ABSENT))]


def read_corpus(name):
    if not _INDEX:
        pytest.skip(_ABSENT)
    return (FOLDER / name).read_bytes()


def namespace_of(name):
    if not _INDEX:
        pytest.skip(_ABSENT)
    return _INDEX[name]["namespace"]
