"""Reads policy files and merges them, later ones winning."""

import os
from collections.abc import Sequence

from postrender.errors import PostrenderError
from postrender.kube.fields import Data, dotted
from postrender.policy.format import POLICY
from postrender.policy.model import Part, Policy
from postrender.policy.types import Problems
from postrender.stream import Document, read_stream

_PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_SUFFIXES = (".yaml", ".yml", ".json")


class BadPolicy(PostrenderError):
    pass


def load_policy(paths: Sequence[str | os.PathLike[str]] = ()) -> Policy:
    """The built-in policies, then `paths`. Every mistake of every file is reported at once."""
    files = [(file, f"built-in {os.path.basename(file)}", True) for file in _files(_built_in_folder())]
    files += [(file, file, False) for path in paths for file in _files(os.fspath(path))]
    settings: dict[str, Part] = {}
    kinds: list[Part] = []
    rules: list[Part] = []
    mistakes: list[str] = []
    for file, name, built_in in files:
        for document in _documents(file, name):
            policy = _validated(document, mistakes, built_in)
            for key, value in policy.get("settings", {}).items():
                settings[key] = Part(value, document, ("settings", key), built_in)
            kinds += _parts(policy, "kinds", document, built_in)
            own = _parts(policy, "rules", document, built_in)
            replaced = {rule.value["name"] for rule in own if "name" in rule.value}
            rules = [rule for rule in rules if rule.value.get("name") not in replaced] + own
    if mistakes:
        raise BadPolicy("\n".join(mistakes))
    return Policy(settings, kinds, rules)


def _built_in_folder() -> str:
    """Inside the package when installed, and beside it in a checkout."""
    installed = os.path.join(_PACKAGE, "builtin_policies")
    return installed if os.path.isdir(installed) else os.path.join(os.path.dirname(_PACKAGE), "policies")


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    try:
        names = sorted(
            name for name in os.listdir(path) if name.lower().endswith(_SUFFIXES) and name[0] != "."
        )
    except OSError as error:
        raise BadPolicy(f"{path}: cannot list the policy folder: {error.strerror}.") from error
    if not names:
        raise BadPolicy(f"{path}: the policy folder holds no .yaml, .yml or .json file. Check the path.")
    return [os.path.join(path, name) for name in names]


def _documents(file: str, name: str) -> list[Document]:
    try:
        with open(file, "rb") as opened:
            documents = read_stream(opened.read(), name).documents
    except OSError as error:
        raise BadPolicy(f"{name}: cannot read the policy: {error.strerror}. Check the path.") from error
    if not documents:
        raise BadPolicy(
            f"{name}: the policy is empty. Start it with `apiVersion: postrender/v1`, `kind: Policy`."
        )
    return documents


def _validated(document: Document, mistakes: list[str], built_in: bool) -> Data:
    problems: Problems = []
    policy: Data = POLICY.read(document.data, (), problems)
    located = [(document.line_of(path), dotted(path) or "the policy", problem) for path, problem in problems]
    if not built_in:
        located += [
            (line, dotted(path), "is given twice; keep one") for path, line in document.duplicate_keys()
        ]
    mistakes += [f"{document.origin.file}:{line}: {key} {problem}" for line, key, problem in sorted(located)]
    return {} if located else policy


def _parts(policy: Data, key: str, document: Document, built_in: bool) -> list[Part]:
    return [Part(value, document, (key, index), built_in) for index, value in enumerate(policy.get(key, []))]
