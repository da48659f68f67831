"""Cuts from script.sh what a container needs. Whatever comes from a manifest is an argument, never source."""

import os
import re
from collections.abc import Set
from functools import cache

TOKEN_FOLDER = "/var/run/postrender"
DRY_RUN_VARIABLE = "POSTRENDER_DRY_RUN"
MARK_VARIABLE = "POSTRENDER_MARK"
PROPAGATION_VARIABLE = "POSTRENDER_PROPAGATION"
IMAGE_VARIABLE = "POSTRENDER_OPERATOR_IMAGE"
EXCUSED_VARIABLE = "POSTRENDER_EXCUSED_STATUS"

_FAIL = "exit 1"
_GO_ON = 'echo "postrender: going on without it"; exit 0'
_DELETE_THE_REST = 'while [ $# -gt 1 ]; do [ "$1" != delete ] || try_delete "$2"; shift 2; done; '


def has_dry_run_guard(verbs: Set[str]) -> bool:
    """Whether the script for these verbs does nothing when DRY_RUN_VARIABLE is set."""
    return not verbs.isdisjoint({"delete", "drained", "entrust", "free"})


def script(verbs: Set[str], fails: bool, guesses: int = 0) -> str:
    """Only the functions that `verbs` need.

    Running out of time is logged and no more, unless `fails`, and also at one of the last `guesses` waits.
    """
    return _script(frozenset(verbs), fails, guesses)


@cache
def _script(verbs: frozenset[str], fails: bool, guesses: int) -> str:
    guard, *functions, loop = _paragraphs()
    wanted = {f"try_{verb}" for verb in verbs}
    start, _, rest = loop.rpartition(_FAIL)
    source = start + _ending(verbs, fails, guesses) + rest
    for function in reversed(functions):
        name = function.partition("(")[0]
        if name in wanted or re.search(rf"\b{name}\b", source):
            source = function + source
    return guard + source if has_dry_run_guard(verbs) else source


def _ending(verbs: Set[str], fails: bool, guesses: int) -> str:
    if not fails:
        return (_DELETE_THE_REST if "delete" in verbs else "") + _GO_ON
    ending = ("way_out; " if "owner" in verbs and verbs & {"drained", "delete"} else "") + _FAIL
    return f"if [ $# -le {2 * guesses} ]; then {_GO_ON}; fi; {ending}" if guesses else ending


@cache
def _paragraphs() -> list[str]:
    with open(os.path.join(os.path.dirname(__file__), "script.sh"), encoding="utf-8") as file:
        code = "".join(line for line in file if not line.lstrip().startswith("#"))
    return [f"{paragraph}\n" for paragraph in code.strip().split("\n\n")]
