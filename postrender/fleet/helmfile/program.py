"""The `helmfile` on PATH."""

import os
import re
import shutil
from pathlib import Path

from postrender.errors import PostrenderError
from postrender.fleet.workspace import Workspace
from postrender.routes.programs import ProgramFailed, run

_STAND_IN = (
    "#!/bin/sh\n[ \"$1\" = version ] && echo v4.0.0 || { echo 'Error: helm is not on PATH' >&2; exit 1; }\n"
)
"""helmfile asks Helm for its version whatever the command."""
_NOISE = r"WARNING|Templating |Building dep|Adding repo|Pulling |Comparing |skipping missing|\s*$"


class Program:
    def __init__(self, workspace: Workspace, start: Path) -> None:
        self.start = start
        """The state file or folder that the user named."""
        self.environment = workspace.environment or os.environ.get("HELMFILE_ENVIRONMENT") or "default"
        self.cache = workspace.folder().resolve()
        """Of remote state. It is this run's own, so that it may be edited."""
        self.has_helm = bool(shutil.which(os.environ.get("HELMFILE_HELM_BINARY") or "helm"))
        self._flags = [f"--environment={self.environment}", "--no-color"]
        self._env = {
            **{key: value for key, value in os.environ.items() if key != "HELMFILE_DISABLE_HOOKS"},
            "HELMFILE_CACHE_HOME": str(self.cache),
            "HELMFILE_UPGRADE_NOTICE_DISABLED": "true",
            # With debugging on, either program prints values.
            "HELMFILE_DEBUG": "false",
            "HELMFILE_LOG_LEVEL": "info",
            "HELM_DEBUG": "false",
            "TMPDIR": str(workspace.folder()),
            **({"GIT_ALLOW_PROTOCOL": "file"} if workspace.rendered else {}),
        }
        if not self.has_helm and not workspace.rendered:
            raise PostrenderError("helm is not on PATH. Install it, or pass the manifests with --rendered.")
        if not self.has_helm:
            stand_in = workspace.folder() / "helm"
            stand_in.write_text(_STAND_IN)
            stand_in.chmod(0o700)
            self._flags.append(f"--helm-binary={stand_in}")

    def run(self, state: Path, *words: str, is_final: bool = False) -> bytes:
        """`is_final` is for state that has been through the templates already."""
        env = self._env | ({"HELMFILE_RENDER_YAML": "false"} if is_final else {})
        return run(["helmfile", *words, f"--file={state}", *self._flags], env)


def complaint(failure: ProgramFailed) -> str:
    """The cause alone: helmfile goes on to quote arguments and the state, and either may hold a password."""
    if of_helm := re.findall(r"(?m)^\s*Error: (.+)", failure.stderr):
        return str(of_helm[0]).strip()
    lines = [line for line in failure.stderr.splitlines() if not re.match(_NOISE, line)]
    start = next((at for at, line in enumerate(lines) if re.match(r"in |err|.*rror", line)), 0)
    first, *rest = lines[start:] or ["it gave no reason"]
    said = " ".join([first, *(line.strip() for line in rest[:1] if re.match(r"\s+line \d+:", line))])
    return re.sub(r"(?<=unmarshal )(!!\w+) `.*?`", r"\1", said).rstrip(":. ")
