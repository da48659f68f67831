"""Where a code host should show a finding."""

import os
from pathlib import PurePath

from postrender.kube.fields import Data


def location(record: Data) -> tuple[PurePath, int | None]:
    """A piped stream is no file of the repository, so its template stands in, without a line."""
    if record["file"] == "stdin" and record["source"]:
        return PurePath(record["source"]), None
    path = PurePath(record["file"])
    if path.is_absolute() and path.is_relative_to(os.getcwd()):
        path = path.relative_to(os.getcwd())
    return path, record["line"]
