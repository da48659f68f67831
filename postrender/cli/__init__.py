"""The command line."""

import atexit
import gc
import os
import sys

from postrender.cli.console import complain
from postrender.cli.shortcut import try_render
from postrender.errors import PostrenderError


def program() -> None:
    """The executable."""
    main(is_the_process=True)


def main(is_the_process: bool = False) -> None:
    # The process is short and makes few cycles, so collecting would only cost time, also at exit.
    gc.disable()
    atexit.register(gc.freeze)
    try:
        if not (_kept := try_render(sys.argv[1:])):
            from postrender.cli.app import run

            run(sys.argv[1:])
        elif is_the_process:
            # All is written, unbuffered. Freeing `_kept` and the modules would be a tenth of a small run.
            os._exit(0)
    except PostrenderError as error:
        complain(f"postrender: error: {error}\n")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except MemoryError:
        complain("postrender: error: out of memory. Allow the process more, or split the release.\n")
        sys.exit(2)
    except Exception as error:
        # Uncaught, it would be hidden by Helm 4 and exit as a finding does. Its text may quote a Secret.
        import traceback

        frames = "".join(traceback.format_tb(error.__traceback__))
        complain(f"{frames}postrender: error: internal {type(error).__name__}. Please report all this.")
        sys.exit(2)
