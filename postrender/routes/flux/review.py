"""Checks that the HelmRelease will give Flux the chart and the values that were rendered here."""

import json
import re
from collections.abc import Iterator
from typing import Any

from postrender.routes.flux.helmrelease import HelmRelease

_NO_SUBSTITUTION = "kustomize.toolkit.fluxcd.io/substitute"
_EXACT_VERSION = r"v?[0-9]+\.[0-9]+\.[0-9]+([-+][0-9A-Za-z.+-]+)?"


def review(release: HelmRelease, chart_version: str, has_added_objects: bool) -> Iterator[str]:
    """Yields warnings; raises when the HelmRelease pins another version than the one rendered."""
    chart = release.chart_spec
    kind, version = chart["sourceRef"]["kind"].text(), chart["version"]
    if kind == "HelmRepository":
        if not re.fullmatch(_EXACT_VERSION, version.text()):
            yield version.remark(f"is not exact, and these patches fit one chart. Pin it to {chart_version}.")
        elif _release_part(version.text()) != _release_part(chart_version):
            raise version.error(f"is {version.text()}, but --chart is {chart_version}. Pull that version.")
    elif kind and has_added_objects and chart["reconcileStrategy"].text() != "Revision":
        yield chart["reconcileStrategy"].remark(
            "is not Revision, so Flux will miss changes to --chart-out that keep the chart's version."
        )
    for action in ("install", "upgrade", "uninstall"):
        if has_added_objects and (switch := release.spec[action]["disableHooks"]).flag():
            yield switch.remark("also switches off the hooks that postrender adds.")


def refuse_frozen_variables(release: HelmRelease, written: Any) -> None:
    """A `${name}` in the values is filled in by Flux, but would stay as it is in what we write."""
    metadata = release.root["metadata"]
    if any(metadata[part][_NO_SUBSTITUTION].value == "disabled" for part in ("labels", "annotations")):
        return
    text = json.dumps(written)
    for variable in re.findall(r"\$\{[^}]*\}", json.dumps(release.spec["values"].map())):
        if variable in text:
            raise release.spec["values"].error(
                f"holds {variable}, which a fix would repeat without Flux's substitution.\n"
                f"Write the value out or, if it is no postBuild variable, annotate the HelmRelease with "
                f"{_NO_SUBSTITUTION}: disabled."
            )


def _release_part(version: str) -> str:
    return version.removeprefix("v").partition("+")[0]
