"""`postrender argocd generate`."""

import os
from pathlib import Path

from postrender.cli.console import emit
from postrender.cli.options import PolicyPaths, Strict, policy_paths
from postrender.cli.outcome import conclude


def generate(policy: PolicyPaths = None, strict: Strict = False) -> None:
    """Render the Application's chart and rewrite it for Argo CD.

    Argo CD runs this as a config management plugin, with the Application in the environment.
    """
    from postrender.routes import argocd

    rendering = argocd.generate(Path.cwd(), os.environ, policy_paths(policy))
    conclude(rendering, strict, None)
    emit(rendering.output)
