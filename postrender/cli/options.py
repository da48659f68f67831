"""The options that several commands share."""

from typing import Annotated

import typer


def _targets() -> list[str]:
    from postrender.policy.format import TARGET_NAMES

    return list(TARGET_NAMES)


InputFile = Annotated[
    str | None, typer.Argument(metavar="[FILE]", help="The rendered chart. Default: standard input.")
]
PolicyPaths = Annotated[
    list[str] | None,
    typer.Option(
        "--policy",
        "-p",
        metavar="PATH",
        help="A policy file or folder, on top of the built-in ones. Repeatable; later wins."
        "  [env var: POSTRENDER_POLICY]",
    ),
]
TargetName = Annotated[
    str | None,
    typer.Option(
        "--target",
        "-t",
        metavar="NAME",
        envvar="POSTRENDER_TARGET",
        autocompletion=_targets,
        help="Who applies the output: helm (Helm 4), helm-wait (Helm 4 with --wait), helm3, flux, argocd, "
        "kubectl, or all (the default: Helm 4 and Argo CD alike).",
    ),
]
Namespace = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        "-n",
        metavar="NAME",
        envvar="POSTRENDER_NAMESPACE",
        help="The release namespace. Default: inferred from the stream.",
    ),
]
Strict = Annotated[
    bool, typer.Option("--strict", envvar="POSTRENDER_STRICT", help="Fail if an error cannot be repaired.")
]
ReportFile = Annotated[
    str | None,
    typer.Option(
        "--report", metavar="FILE", envvar="POSTRENDER_REPORT", help="Write every edit and finding as JSON."
    ),
]
