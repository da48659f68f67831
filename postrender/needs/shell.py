"""What a shell script does when one of its commands keeps failing. Nothing is executed.

The script is played twice, with that command failing and with it passing. Every other command passes,
except a test, which may go either way.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Literal

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from postrender.records import Record

_ERREXIT = re.compile(r"(?m)(?:\bset|^#!\S+)\s+(?:-[a-z]*e|-o\s+errexit)")
_COUNTS = re.compile(r"\(\(|\b(?:expr|let|date|read|SECONDS)\b")
_TESTS = frozenset({"test", "[", "grep", "read", "let", "expr"})
_LOOPS = frozenset({"while_statement", "for_statement", "c_style_for_statement"})
_EXPANDING = frozenset({"command", "variable_assignment", "declaration_command", "test_command"})

_Flow = Literal["next", "break", "continue", "return", "exit", "hang"]


class Fate(Record):
    forgiven: bool
    """The script succeeds all the same."""
    retried: bool
    """A loop runs the command until it passes. One that goes through items does not."""
    endless: bool
    """That loop never gives up."""


class _Ending(Record):
    """One way in which a part of the script can end."""

    ok: bool = True
    flow: _Flow = "next"
    ran: bool = False
    """The command in question was on the way."""
    guessed: bool = False
    """So was a test, after the command if that ran."""

    def then(self, later: "_Ending") -> "_Ending":
        return later if later.ran else later._replace(ran=self.ran, guessed=self.guessed or later.guessed)


_PASSES = frozenset({_Ending()})
_EITHER = frozenset({_Ending(True, guessed=True), _Ending(False, guessed=True)})


class Script:
    def __init__(self, source: str, errexit: bool) -> None:
        self._root = _parser().parse(source.encode(errors="replace")).root_node
        self._errexit = errexit or bool(_ERREXIT.search(source))
        self._reads_status = "$?" in source
        nodes = list(_descendants(self._root))
        self.commands = [node for node in nodes if node.type == "command"]
        definitions = (node.named_children for node in nodes if node.type == "function_definition")
        self._functions = {_text(parts[0]): parts[-1] for parts in definitions}

    def fate(self, command: Node) -> Fate:
        failing, passing = (_Play(self._functions, command, passes) for passes in (False, True))
        endings = [ending for ending in failing.run(self._root, self._errexit) if ending.ran]
        passing.run(self._root, self._errexit)
        retried = bool(failing.repeated & passing.left)
        # A later test says something about the command only if its result was kept or counted.
        is_tested = retried or self._reads_status or _is_captured(command)
        bad = [end for end in endings if not end.ok and (is_tested or not end.guessed)]
        return Fate(not bad, retried, bool(bad) and all(ending.flow == "hang" for ending in endings))


def words_of(command: Node) -> list[str]:
    """The program, its arguments and what it is redirected to, without quotes."""
    parts = [part for part in command.named_children if part.type != "variable_assignment"]
    if command.parent and command.parent.type == "redirected_statement":
        parts += [part for part in command.parent.named_children if "/dev/tcp/" in _text(part)]
    return [_text(part).replace('"', "").replace("'", "") for part in parts]


class _Play:
    def __init__(self, functions: dict[str, Node], command: Node, passes: bool) -> None:
        self._functions, self._command, self._passes = functions, command, passes
        self._known: dict[tuple[int, bool], frozenset[_Ending]] = {}
        self.repeated: set[int] = set()
        """The loops that go round again after the command."""
        self.left: set[int] = set()
        """Those that may end because of it."""

    def run(self, node: Node, errexit: bool) -> frozenset[_Ending]:
        if (node.id, errexit) not in self._known:
            self._known[node.id, errexit] = _PASSES  # for a function that calls itself
            self._known[node.id, errexit] = frozenset(self._endings(node, errexit))
        return self._known[node.id, errexit]

    def _endings(self, node: Node, errexit: bool) -> Iterable[_Ending]:
        parts = _parts(node)
        if node.type in _EXPANDING or node.type in ("pipeline", "subshell"):
            return (
                end._replace(flow="exit") if errexit and not end.ok and end.flow == "next" else end
                for end in self._simple(node, errexit)
            )
        if node.type == "negated_command":
            endings = self._sequence(parts, False)
            return (end._replace(ok=not end.ok) if end.flow == "next" else end for end in endings)
        if node.type == "list":
            second, skipped = self.run(parts[-1], errexit), any(part.type == "||" for part in node.children)
            branches = {skipped: {_Ending(skipped)}, not skipped: second}
            return _branch(self.run(parts[0], False), branches[True], branches[False])
        if node.type == "if_statement":
            return self._conditional([node, *(part for part in parts if _is_clause(part))], errexit)
        if node.type in _LOOPS:
            return self._loop(node, errexit)
        if node.type == "case_statement":
            items = [self._sequence(_parts(item), errexit) for item in parts[1:]]
            either = {ending._replace(guessed=True) for ending in _PASSES.union(*items)}
            return _branch(self._sequence(parts[:1], False), either, either)
        if node.type == "redirected_statement":
            return self._sequence(parts[:1], errexit)
        if node.type == "compound_statement" and node.children[0].type == "((":
            return _EITHER
        return _PASSES if node.type == "function_definition" else self._sequence(parts, errexit)

    def _simple(self, node: Node, errexit: bool) -> set[_Ending]:
        if node.id == self._command.id:
            return {_Ending(self._passes, ran=True)}
        inner = self._sequence(_parts(node), errexit and node.type == "subshell")
        if node.type == "pipeline":
            # Whatever reads the command's output is taken to miss it.
            return {_Ending(self._passes, ran=True) if end.ran else end for end in inner}
        inner = {end if end.flow == "hang" else end._replace(flow="next") for end in inner}
        if node.type in ("subshell", "variable_assignment"):
            return inner
        own = _EITHER if node.type == "test_command" else self._builtin(words_of(node), errexit)
        return _branch(inner, own, own)

    def _builtin(self, words: list[str], errexit: bool) -> Iterable[_Ending]:
        name, status = [*words, "", ""][:2]
        if name in self._functions:
            endings = self.run(self._functions[name], errexit)
            return {end._replace(flow="next") if end.flow == "return" else end for end in endings}
        if name in ("exit", "return"):
            known = {_Ending(not int(status))} if status.isdecimal() and len(status) < 4 else _EITHER
            return {end._replace(flow="exit" if name == "exit" else "return") for end in known}
        if name in ("break", "continue"):
            return {_Ending(flow="break" if name == "break" else "continue")}
        return _EITHER if name in _TESTS else {_Ending(name != "false")}

    def _sequence(self, nodes: list[Node], errexit: bool) -> set[_Ending]:
        endings = set(_PASSES)
        for node in nodes:
            following = self.run(node, errexit)
            endings = _branch(endings, following, following)
        return endings

    def _conditional(self, clauses: list[Node], errexit: bool) -> set[_Ending]:
        otherwise = set(_PASSES)
        for clause in reversed(clauses):
            border = next((part.start_byte for part in clause.children if part.type == "then"), -1)
            parts = [part for part in _parts(clause) if not _is_clause(part)]
            test = self._sequence([part for part in parts if part.start_byte < border], False)
            body = self._sequence([part for part in parts if part.start_byte > border], errexit)
            otherwise = _branch(test, body, otherwise)
        return otherwise

    def _loop(self, node: Node, errexit: bool) -> set[_Ending]:
        *head, body = _parts(node)
        rounds = self.run(body, errexit)
        is_counted = node.type != "while_statement"
        if not is_counted:
            test, done = self._sequence(head, False), {_Ending(flow="break")}
            until = node.children[0].type == "until"
            rounds = frozenset(_branch(test, done, rounds) if until else _branch(test, rounds, done))
        again = {end._replace(flow="next") for end in rounds if end.flow in ("next", "continue")}
        last = {end for end in rounds if end.flow not in ("next", "continue")}
        if any(ending.ran for ending in again):
            self.repeated.add(node.id)
        sleeps = not is_counted and re.search(r"\bsleep\b", _text(body))
        if sleeps or any(ending.ran and ending.ok for ending in last):
            self.left.add(node.id)
        last = {end._replace(flow="next") if end.flow == "break" else end for end in last}
        if is_counted:
            last |= again
        # A loop that sleeps and counts nothing waits for a result, whatever its test looks like.
        may_hang = not last or (sleeps and not _COUNTS.search(_text(node)))
        hangs = {_Ending(False, "hang", ran=ending.ran) for ending in again if may_hang}
        return last | hangs | _branch(again, last, last)


def _branch(first: Iterable[_Ending], passed: Iterable[_Ending], failed: Iterable[_Ending]) -> set[_Ending]:
    endings = set()
    for ending in first:
        goes_on = ending.flow == "next"
        endings |= set(map(ending.then, passed if ending.ok else failed)) if goes_on else {ending}
    return endings


def _is_captured(node: Node) -> bool:
    return node.type == "command_substitution" or (node.parent is not None and _is_captured(node.parent))


def _is_clause(node: Node) -> bool:
    return node.type in ("elif_clause", "else_clause")


def _parts(node: Node) -> list[Node]:
    return [part for part in node.named_children if part.type != "comment"]


def _descendants(node: Node) -> Iterator[Node]:
    work = [node]
    while work:
        yield (node := work.pop())
        work += reversed(node.named_children)


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


@cache
def _parser() -> Parser:
    return Parser(Language(tree_sitter_bash.language()))
