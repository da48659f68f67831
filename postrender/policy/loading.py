"""Reads policy files and merges them, later ones winning."""

import os
from collections.abc import Sequence
from functools import cache, partial

from postrender.errors import PostrenderError
from postrender.kube import Data, dotted
from postrender.policy.format import POLICY
from postrender.policy.model import LazyFile, Part, Policy, with_rules
from postrender.policy.types import Form, Problems
from postrender.stream import Document, read_stream

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SUFFIXES = (".yaml", ".yml", ".json")
_CUES = b"\n# Read for:"
_File = tuple[bytes, str, bool]
"""Its content, its name in messages, and whether it is built in."""


class BadPolicy(PostrenderError):
    pass


def load_policy(paths: Sequence[str | os.PathLike[str]] = ()) -> Policy:
    """The built-in policies, then `paths`. Every mistake of every file is reported at once."""
    files: list[_File] = []
    lazy: list[LazyFile] = []
    for path in _files(_built_in_folder()):
        name = f"built-in {os.path.basename(path)}"
        raw = _content(path, name)
        if cues := raw.partition(_CUES)[2].partition(b"\n")[0].decode().replace(",", " ").split():
            lazy.append((cues, cache(partial(_merged, [(raw, name, True)]))))
        else:
            files.append((raw, name, True))
    files += [(_content(file, file), file, False) for path in paths for file in _files(os.fspath(path))]
    return _merged(files, lazy)


def _merged(files: list[_File], lazy: Sequence[LazyFile] = ()) -> Policy:
    settings: dict[str, Part] = {}
    kinds: list[Part] = []
    rules: list[Part] = []
    mistakes: list[str] = []
    for raw, name, built_in in files:
        if not (documents := read_stream(raw, name).documents):
            way_out = "Start it with `apiVersion: postrender/v1`, `kind: Policy`."
            raise BadPolicy(f"{name}: the policy is empty. {way_out}")
        for document in documents:
            policy = validated(POLICY, document, "the policy", mistakes, trusted=built_in)
            for key, value in policy.get("settings", {}).items():
                settings[key] = Part(value, document, ("settings", key), built_in=built_in)
            kinds += _parts(policy, "kinds", document, built_in)
            rules = with_rules(rules, _parts(policy, "rules", document, built_in))
    if mistakes:
        raise BadPolicy("\n".join(mistakes))
    return Policy(settings, kinds, rules, lazy)


def _built_in_folder() -> str:
    """Inside the package when installed, and beside it in a checkout."""
    installed = os.path.join(_PACKAGE, "builtin_policies")
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(_PACKAGE), "policies")


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        visible = (name for name in os.listdir(path) if not name.startswith("."))
        names = sorted(name for name in visible if name.lower().endswith(_SUFFIXES))
    except OSError as error:
        raise BadPolicy(f"{path}: cannot list the policy folder: {error.strerror}.") from error
    if not names:
        raise BadPolicy(f"{path}: the policy folder holds no .yaml, .yml or .json file. Check the path.")
    return [os.path.join(path, name) for name in names]


def _content(file: str, name: str) -> bytes:
    try:
        with open(file, "rb", buffering=0) as opened:
            return opened.read()
    except OSError as error:
        raise BadPolicy(f"{name}: cannot read the policy: {error.strerror}. Check the path.") from error


def validated(form: Form, document: Document, noun: str, mistakes: list[str], trusted: bool = False) -> Data:
    """The document's data in canonical form; or nothing, with a line in `mistakes` for each."""
    problems: Problems = []
    data: Data = form.read(document.data, (), problems)
    located = [(document.line_of(path), dotted(path) or noun, problem) for path, problem in problems]
    if not trusted:
        twice = document.duplicate_keys()
        located += [(line, dotted(path), "is given twice; keep one") for path, line in twice]
    mistakes += [f"{document.origin.file}:{line}: {key} {problem}" for line, key, problem in sorted(located)]
    return {} if located else data


def _parts(policy: Data, key: str, document: Document, built_in: bool) -> list[Part]:
    values = enumerate(policy.get(key, []))
    return [Part(value, document, (key, index), built_in=built_in) for index, value in values]
