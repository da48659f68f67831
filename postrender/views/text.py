"""Findings and test results for a terminal."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from postrender.findings import SEVERITIES
from postrender.kube import Data

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def printable(text: str) -> str:
    """A name from a manifest must neither start a line of its own nor steer the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], text)


def brief(records: Sequence[Data]) -> str:
    """Two lines for each finding that a render leaves."""
    return "".join(
        f"postrender: {record['severity']}: {printable(record['message'])} [{record['rule']}]\n"
        + (f"  {_place(record)}: " if record["file"] else "  ")
        + f"{_indented(record['remedy'])}\n"
        for record in records
    )


def full(records: Sequence[Data], fixer: str = "render") -> str:
    blocks = []
    for record in records:
        lines = [f"{record['severity']}[{record['rule']}]: {printable(record['message'])}"]
        lines += [f"  at       {_place(record)}"] if record["file"] else []
        lines += [f"  outcome  {record['outcome']}", f"  symptom  {record['symptom']}"]
        lines.append(f"  way out  {_indented(way_out(record, fixer))}")
        blocks.append("\n".join(lines) + "\n\n")
    counts = Counter(record["severity"] for record in records)
    totals = ", ".join(counted(counts[name], name) for name in SEVERITIES)
    return "".join(blocks) + f"{totals}; {fixer} repairs {sum(record['fixable'] for record in records)}\n"


def way_out(record: Data, fixer: str = "render") -> str:
    return (f"`postrender {fixer}` repairs this. Or: " if record["fixable"] else "") + str(record["remedy"])


def verdicts(results: Mapping[str, Sequence[str]]) -> str:
    """A line for each case of `policy test`, with what differed below it."""
    lines = []
    for case, mismatches in results.items():
        lines += [f"{'FAIL' if mismatches else 'ok  '} {case}", *(f"       {item}" for item in mismatches)]
    failed = sum(map(bool, results.values()))
    return as_lines([*lines, f"{len(results) - failed} passed, {failed} failed"])


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def as_lines(lines: Sequence[str]) -> str:
    return "".join(f"{printable(line)}\n" for line in lines)


def _place(record: Data) -> str:
    line = f":{record['line']}" if record["line"] else ""
    return printable(record["file"] + line + (f" ({record['source']})" if record["source"] else ""))


def _indented(text: str) -> str:
    """A way out may go on with lines to paste."""
    return "\n    ".join(map(printable, text.split("\n")))
