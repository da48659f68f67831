"""`postrender argocd generate`."""

import os
from pathlib import Path

from postrender.cli.console import emit
from postrender.cli.options import PolicyPaths, Strict
from postrender.cli.outcome import conclude
from postrender.cli.rendering import policy_paths


def generate(policy: PolicyPaths = None, strict: Strict = False) -> None:
    """Render the Application's chart and rewrite it for Argo CD.

    Argo CD runs this as a config management plugin, with the Application in the environment.
    """
    from postrender.routes.argocd import generating

    rendering = generating.generate(Path.cwd(), os.environ, policy_paths(policy))
    conclude(rendering, strict, None)
    emit(rendering.output)
