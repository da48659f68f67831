"""An Application's `source.helm` as the inputs of `helm template`, by Argo CD's own rules."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from postrender.errors import PostrenderError
from postrender.kube.fields import as_text
from postrender.routes.argocd.parameters import assignments
from postrender.routes.flux.fields import Field
from postrender.routes.helm import Template


class MissingFile(PostrenderError):
    """The options are sound, but a file that they name cannot be had here."""


@dataclass(frozen=True)
class Surroundings:
    """Of one source."""

    folder: Path | None
    """The chart's. None for one that is still packed."""
    root: Path | None
    references: Mapping[str, Path | None]
    """The root of each source that has a `ref`; None for a repository that is not here."""
    variables: Mapping[str, str]
    """`ARGOCD_APP_*`."""


def expand(text: str, variables: Mapping[str, str]) -> str:
    """An unknown variable becomes empty, and `$$` gives `$`."""
    known = {**variables, "$": "$"}
    return re.sub(r"\$(?:\{([^}]*)\}|(\$|\w+))", lambda at: known.get(at[1] or at[2], ""), text)


def release_name(helm: Field, variables: Mapping[str, str]) -> str:
    # An Application outside Argo CD's own namespace is called <namespace>_<name>.
    return helm["releaseName"].text() or variables["ARGOCD_APP_NAME"].rpartition("_")[2]


def reads_the_chart(helm: Field) -> bool:
    """It names a file that only the unpacked chart can hold."""
    names = [*helm["valueFiles"].items(), *(item["path"] for item in helm["fileParameters"].items())]
    return any(not name.text().startswith("$") for name in names)


def template_of(helm: Field, chart: Path, around: Surroundings, scratch: Path) -> Template:
    """Inline values are written into `scratch`."""
    plain: dict[str, str] = {}
    forced: dict[str, str] = {}
    for item in helm["parameters"].items():
        value = expand(as_text(item["value"].value), around.variables)
        (forced if item["forceString"].flag() else plain)[item["name"].required_text()] = value
    files = {
        item["name"].required_text(): str(_existing(item["path"], _locate(item["path"], around)))
        for item in helm["fileParameters"].items()
    }
    return Template(
        chart=chart,
        release=release_name(helm, around.variables),
        namespace=helm["namespace"].text() or around.variables["ARGOCD_APP_NAMESPACE"] or None,
        value_files=[*_value_files(helm, around), *_inline(helm, scratch)],
        set_values=assignments(plain),
        set_strings=assignments(forced),
        set_files=assignments(files),
        kube_version=as_text(helm["kubeVersion"].value) or None,
        api_versions=[item.text() for item in helm["apiVersions"].items()],
        include_crds=not helm["skipCrds"].flag(),
        skip_tests=helm["skipTests"].flag(),
        skip_schema_validation=helm["skipSchemaValidation"].flag(),
    )


def _value_files(helm: Field, around: Surroundings) -> list[Path]:
    """A file that is listed by name keeps that place, whatever pattern also matches it."""
    is_lenient = helm["ignoreMissingValueFiles"].flag()
    entries = [(entry, _locate(entry, around)) for entry in helm["valueFiles"].items()]
    named = {path for entry, path in entries if not _is_pattern(entry)}
    found: list[Path] = []
    for entry, path in entries:
        if not _is_pattern(entry):
            found += [_existing(entry, path)] if path.is_file() or not is_lenient else []
        elif matches := _matches(path):
            found += (match for match in matches if match not in named)
        elif not is_lenient:
            raise MissingFile(f"no file matches {entry.text()}. Correct the pattern")
    return list(dict.fromkeys(found))


def _is_pattern(entry: Field) -> bool:
    return bool(re.search(r"[*?[]", entry.text()))


def _matches(pattern: Path) -> list[Path]:
    below = re.sub(r"\*\*$", "**/*", str(pattern.relative_to(pattern.anchor)))
    below = re.sub(r"[^/]+", lambda part: part[0] if part[0] == "**" else part[0].replace("**", "*"), below)
    return sorted(filter(Path.is_file, Path(pattern.anchor).glob(below)), key=str)


def _inline(helm: Field, scratch: Path) -> Iterator[Path]:
    """`valuesObject` replaces `values`."""
    text = json.dumps(helm["valuesObject"].map()) if helm["valuesObject"] else helm["values"].text()
    if text:
        (scratch / "inline-values.yaml").write_bytes(text.encode())
        yield scratch / "inline-values.yaml"


def _locate(entry: Field, around: Surroundings) -> Path:
    written = entry.required_text()
    if "://" in written:
        raise MissingFile("one of its value files is a URL, which is not fetched. Commit the file instead")
    first, _, rest = written.partition("/")
    if first.startswith("$") and first[1:] in around.references:
        root = start = around.references[first[1:]]
        name = expand(rest, around.variables)
    else:
        name = expand(written, around.variables)
        root, start = around.root, around.root if name.startswith("/") else around.folder
    if not root or not start:
        raise MissingFile(f"the repository of {written} is not here. Name its folder with --repo URL=DIR")
    path = Path(os.path.normpath(start.absolute() / name.lstrip("/")))
    if not path.resolve().is_relative_to(root.resolve()):
        raise MissingFile(f"{written} leads outside the repository, which Argo CD refuses. Move the file")
    return path


def _existing(entry: Field, path: Path) -> Path:
    if not path.is_file():
        raise MissingFile(f"the file {entry.text()} does not exist. Add it, or correct the path")
    return path
