"""Findings for a terminal."""

import re
from collections import Counter
from collections.abc import Sequence

from postrender.findings import SEVERITIES
from postrender.kube.fields import Data

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """A name from a manifest must neither start a line of its own nor steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def brief(records: Sequence[Data]) -> str:
    """Two lines for each finding that a render leaves."""
    return "".join(
        f"postrender: {record['severity']}: {printable(record['message'])} [{record['rule']}]\n"
        + (f"  {_place(record)}: " if record["file"] else "  ")
        + f"{record['remedy']}\n"
        for record in records
    )


def full(records: Sequence[Data]) -> str:
    blocks = []
    for record in records:
        repair = "`postrender render` repairs this. Or: " if record["fixable"] else ""
        lines = [f"{record['severity']}[{record['rule']}]: {printable(record['message'])}"]
        lines += [f"  at       {_place(record)}"] if record["file"] else []
        lines += [f"  outcome  {record['outcome']}", f"  symptom  {record['symptom']}"]
        lines.append(f"  way out  {repair}{record['remedy']}")
        blocks.append("\n".join(lines) + "\n\n")
    counts = Counter(record["severity"] for record in records)
    totals = ", ".join(f"{counts[name]} {name}{'' if counts[name] == 1 else 's'}" for name in SEVERITIES)
    return "".join(blocks) + f"{totals}; render repairs {sum(record['fixable'] for record in records)}\n"


def _place(record: Data) -> str:
    return printable(
        f"{record['file']}:{record['line']}" + (f" ({record['source']})" if record["source"] else "")
    )
