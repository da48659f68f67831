"""A pytest plugin that ends every run with what was skipped, and why."""

from collections import Counter, defaultdict

import pytest


# As the outermost wrapper it writes after pytest's own summaries.
@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_terminal_summary(terminalreporter):
    result = yield
    files_by_reason = defaultdict(Counter)
    for report in terminalreporter.stats.get("skipped", []):
        _, _, reason = report.longrepr
        files_by_reason[reason.removeprefix("Skipped: ")][report.nodeid.partition("::")[0]] += 1
    title = "what was skipped, and why" if files_by_reason else "nothing was skipped"
    terminalreporter.section(title, yellow=bool(files_by_reason))
    for reason, files in sorted(files_by_reason.items()):
        terminalreporter.line(f"{files.total():4}  {reason}")
        for file, count in sorted(files.items()):
            terminalreporter.line(f"{count:10}  {file}")
    return result
