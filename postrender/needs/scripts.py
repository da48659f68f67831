"""The kubectl commands of a shell script, and how far the script relies on each."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from typing import get_args

from postrender.needs.absence import reliance
from postrender.needs.commands import script_of
from postrender.needs.kubectl import Call, Reliance, calls_in, manifests_in
from postrender.needs.shell import Script, words_of
from postrender.needs.syntax import Node, ancestors, descendants, redirections, stages_of, text_of
from postrender.needs.values import Values

_MOST_CALLS, _MOST_COMMANDS, _DEEPEST = 50, 2000, 2
"""The script is played for each call."""


def calls_of(
    source: str, errexit: bool, environment: Mapping[str, str], files: Mapping[str, str], depth: int = 0
) -> list[Call]:
    """None if the script has a mistake: what the shell would make of it is unknown."""
    script = Script(source, errexit)
    if script.root.has_error or len(script.commands) > _MOST_COMMANDS:
        return []
    try:
        return list(islice(_Reader(script, environment, files, depth).calls(), _MOST_CALLS))
    except RecursionError:
        return []


class _Reader:
    def __init__(
        self, script: Script, environment: Mapping[str, str], files: Mapping[str, str], depth: int
    ) -> None:
        self._script, self._environment, self._files, self._depth = script, environment, files, depth
        self._values = Values(script, None)

    def calls(self) -> Iterator[Call]:
        """A function that takes arguments is read once for each place that calls it."""
        script = self._script
        users: dict[int, list[Node]] = {}
        for command in script.commands:
            if body := script.functions.get([*words_of(command), ""][0]):
                users.setdefault(body.id, []).append(command)
        for command in script.commands:
            body = script.function_of(command) if script.functions else None
            if not body or (body.id in users and not re.search(r"\$\{?[1-9@*]", text_of(body))):
                yield from self._of(command, None, self._values)
            else:
                for user in users.get(body.id, [])[:_MOST_CALLS]:
                    yield from self._of(command, user, Values(script, user))

    def _of(self, command: Node, user: Node | None, values: Values) -> Iterator[Call]:
        for words in values.lines(command):
            if not words or words[0] in self._script.functions or words[0] in ("echo", "printf"):
                continue
            if not (found := calls_in(words)):
                yield from self._nested(command, user, words)
                continue
            stages = _pipeline_of(command)
            later = stages[stages.index(command) + 1 :]
            if found[0].verb == "read":
                found = calls_in(words, " ".join(map(text_of, later)))
                relies, retried = reliance(self._script, command, user, found[0].is_quiet)
                yield from (call._replace(reliance=relies, retries=call.retries or retried) for call in found)
            elif found[0].verb == "apply":
                yield found[0]
                for body in _here_documents(stages):
                    yield from manifests_in(values.filled(body), found[0].namespace)
            elif not found[0].is_dry:
                yield found[0]
            elif applied := self._applied(command, later, values):
                yield found[0]._replace(namespace=found[0].namespace or applied.namespace, is_dry=False)

    def _applied(self, command: Node, later: list[Node], values: Values) -> Call | None:
        """The command that sends a dry run's output to the cluster, from a pipe or a file."""
        written = (part for item in redirections([command, *later][-1]) for part in item.named_children[-1:])
        files = {value for part in written for value in values.of(part)}
        for other in self._script.commands:
            words = values.lines(other)[0] if other.start_byte > command.start_byte else []
            if other in later or any(word.rpartition("=")[2] in files for word in words):
                for call in (call for call in calls_in(words) if call.verb == "apply"):
                    return call
        return None

    def _nested(self, command: Node, user: Node | None, words: list[str]) -> Iterator[Call]:
        """Those of `sh -c` or of a mounted script, on which the script relies no more than on that."""
        runs = words[0] in ("timeout", "exec", "source", ".") or re.search(r"sh$|/", words[0])
        inner = script_of(words, self._environment, self._files) if runs and self._depth < _DEEPEST else None
        if inner and "kubectl" in inner[0]:
            outer, retried = reliance(self._script, command, user, False)
            for call in calls_of(*inner, self._environment, self._files, self._depth + 1):
                weaker = max(
                    call.reliance, "hoped" if outer == "used" else outer, key=get_args(Reliance).index
                )
                yield call._replace(reliance=weaker, retries=call.retries or retried)


def _pipeline_of(command: Node) -> list[Node]:
    """The commands of the widest pipeline in which it is one."""
    stages = [command]
    for outer in ancestors(command):
        if outer.type not in ("pipeline", "redirected_statement", "negated_command", "heredoc_redirect"):
            break
        stages = wider if command in (wider := stages_of(outer)) else stages
    return stages


def _here_documents(stages: list[Node]) -> list[Node]:
    nodes = (node for item in redirections(stages[0]) for node in descendants(item))
    return [node for node in nodes if node.type == "heredoc_body"]
