"""Who started this process. That decides what is said and where, and never what is written."""

import os
from contextlib import suppress

_HELM_4_MARK = b"postrenderer.helm.sh/postrender-filename"


def is_helm_4() -> bool:
    return os.environ.get("HELM_PLUGIN_NAME") == "postrender"


def post_renders_for() -> bytes:
    """On Linux, the name of the parent's program, if it was given `--post-renderer`."""
    with suppress(OSError), open(f"/proc/{os.getppid()}/cmdline", "rb") as file:
        program, *words = file.read().split(b"\0")
        if any(word.partition(b"=")[0] == b"--post-renderer" for word in words):
            return os.path.basename(program)
    return b""


def is_helm_3(stream: bytes) -> bool:
    """Beyond doubt. A script may take the same flag, and Helm 4 may come through somebody else's plugin."""
    program = b"" if is_helm_4() else post_renders_for()
    return program.startswith(b"helm") and not program.startswith(b"helmfile") and _HELM_4_MARK not in stream
