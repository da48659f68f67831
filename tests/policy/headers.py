"""What the comment at the top of a built-in policy says."""

import re
from itertools import takewhile

from tests.programs import ROOT

FILES = sorted(path for path in (ROOT / "policies").iterdir() if path.stem != "defaults")
_VERSION = r"(?:[\w/-]*\d+\.\d+(?:[\w.-]*\w)?|[0-9a-f]{7,40})\b"
_SOURCE = rf"\b[\w-]+/[\w.-]+ {_VERSION}(?: and {_VERSION}(?!/))*"


def _header(path):
    lines = takewhile(lambda line: line.startswith("#"), path.read_text().splitlines())
    return " ".join(line.lstrip("# ") for line in lines)


def project(path):
    """The words before the first colon, comma or full stop."""
    return re.split(r"[:,.] ", _header(path))[0]


def versions_read(path):
    """Each `owner/repository version` in the sentence that starts with `Checked against`."""
    sentence = _header(path).partition("Checked against ")[2].partition(". ")[0]
    return re.findall(_SOURCE, sentence)
