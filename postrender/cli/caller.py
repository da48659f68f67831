"""Who started this process. That may stop a run, and decides what is said, but never shapes the output."""

import os
import re
from contextlib import suppress

_HELM_4_MARK = b"postrenderer.helm.sh/postrender-filename"


def is_helm_4() -> bool:
    return os.environ.get("HELM_PLUGIN_NAME") == "postrender"


def command_line() -> list[str]:
    """On Linux, the parent's, if that was given `--post-renderer`. It may hold secrets: never print it."""
    with suppress(OSError), open(f"/proc/{os.getppid()}/cmdline", "rb") as file:
        words = os.fsdecode(file.read()).split("\0")
        if any(word.partition("=")[0] == "--post-renderer" for word in words):
            return words
    return []


def is_post_renderer() -> bool:
    return is_helm_4() or bool(command_line())


def is_helm_3(stream: bytes) -> bool:
    """Beyond doubt. A script may take the same flag, and Helm 4 may come through somebody else's plugin."""
    words = [] if is_helm_4() else command_line()
    program = os.path.basename(words[0]) if words else ""
    return program.startswith("helm") and not program.startswith("helmfile") and _HELM_4_MARK not in stream


def namespace_in(words: list[str]) -> str | None:
    """As Helm reads `-n` and `--namespace`: the last one counts."""
    namespace, rest = None, iter(words)
    for word in rest:
        if word in ("-n", "--namespace"):
            namespace = next(rest, None)
        elif word == "--post-renderer-args":
            next(rest, None)
        elif joined := re.fullmatch(r"(?:-n=?|--namespace=)(.+)", word):
            namespace = joined[1]
    return namespace


def has_flag(words: list[str], flag: str) -> bool:
    values = [word.partition("=")[2] for word in words if word.partition("=")[0] == flag]
    return bool(values) and values[-1].lower() in ("", "1", "t", "true")
