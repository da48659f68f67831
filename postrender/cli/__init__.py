"""The command line."""

import gc
import sys

from postrender.cli.console import complain
from postrender.errors import PostrenderError


def main() -> None:
    # The process is short and makes few cycles, so collecting would only cost time.
    gc.disable()
    try:
        _dispatch(sys.argv[1:])
    except PostrenderError as error:
        complain(f"postrender: error: {error}\n")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def _dispatch(arguments: list[str]) -> None:
    from postrender.cli import shortcut

    if not shortcut.try_render(arguments):
        from postrender.cli.app import run

        run(arguments)
