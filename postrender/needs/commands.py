"""Reads what a container runs, far enough to tell a probe from a mention. Nothing is executed."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from postrender.kube.fields import sequence
from postrender.kube.pods import Container

_VARIABLE = re.compile(r"\$(?:\((\w+)\)|\{(\w+)(?::?-[^}]*)?\}|(\w+))")
_TOKEN = re.compile(
    r"""#[^\n]*|&&|\|\||\$\(|[;|&\n()`]|(?:"[^"]*"|'[^']*'|\\.|\$\{[^}]*\}|[^\s;|&()`"'\\])+"""
)
_SEPARATORS = frozenset({"&&", "||", "$(", ";", "|", "&", "\n", "(", ")", "`"})
_SHELLS = frozenset({"sh", "bash", "ash", "dash", "zsh"})
_KEYWORDS = frozenset(
    {"if", "elif", "then", "else", "fi", "until", "while", "do", "done", "!", "{", "}", "exec"}
)
_CONNECTING = frozenset({"curl", "wget", "nc", "ncat", "netcat", "pg_isready", "grpc_health_probe"})
_WAITING = frozenset({"wait-for", "wait-for-it", "wait-for-port", "wait4x", "dockerize"})
_IDLE = frozenset(
    {"echo", "printf", "sleep", "exit", "set", "true", "break", "date", "grep", "test", "[", "for", "seq"}
)
_SENDS = re.compile(
    r"-[dFT]$|--(data|form|json|upload|post|body)|(-X|--request=?|--method=)?(POST|PUT|PATCH|DELETE)$"
)
_TAKES_TEXT = frozenset(
    {"-d", "-H", "-F", "-o", "-O", "-u", "--data", "--data-raw", "--json", "--header", "--output"}
)
_DEV_TCP = re.compile(r"/dev/tcp/([^/\s]+)/(\d+)")
_NUMBER = re.compile(r"(?:-p|--port=)?([0-9]{1,5})")
# Variables that are defined by each other could otherwise grow without bound.
_LONGEST_VALUE, _MOST_VARIABLES = 512, 500


class Probe(NamedTuple):
    """A command that connects somewhere."""

    words: list[str]
    """Its arguments that may be an address."""
    ports: list[int]
    patient: bool
    """It tries again after a refused connection."""
    tolerant: bool
    """Its script goes on if it fails."""
    sends: bool


class Reading(NamedTuple):
    probes: list[Probe]
    only_probes: bool
    polls: bool
    """It loops and sleeps, and so most likely waits for something by itself."""


def expand(text: str, environment: Mapping[str, str]) -> str:
    if "$" not in text:
        return text

    def value(found: re.Match[str]) -> str:
        known = environment.get(found[1] or found[2] or found[3], found[0])
        return known if len(known) <= _LONGEST_VALUE else found[0]

    return _VARIABLE.sub(value, text, count=_MOST_VARIABLES)


def read(container: Container, environment: Mapping[str, str], files: Mapping[str, str]) -> Reading:
    """`files` holds the mounted ConfigMaps' entries, of which the container may run one as a script."""
    words = [expand(word, environment) for word in container.words]
    if not sequence(container.data, "command"):
        # An image that is named after a probe program has it as its entry point.
        program = re.split(r"[:@]", container.image.rpartition("/")[2])[0]
        if program in _CONNECTING | _WAITING and (not words or _program(words[0]) not in _SHELLS | {program}):
            words = [program, *words]
    scripts = [
        expand(files[_program_file(word)], environment) for word in words[:3] if _program_file(word) in files
    ]
    shell = next((index for index, word in enumerate(words) if _program(word) in _SHELLS), None)
    if not scripts and shell is not None:
        scripts = [word for word in words[shell + 1 :] if not word.startswith("-")][:1]
    commands = [command for script in scripts for command in _simple_commands(script)] or [(words, False)]
    loops = any(words[:1] in (["until"], ["while"], ["for"]) for words, _ in commands)
    probes, other_work = [], False
    for command, followed_by_or in commands:
        if probe := _probe(command, loops, followed_by_or):
            probes.append(probe)
        else:
            rest = [word for word in command if word not in _KEYWORDS]
            other_work |= bool(rest) and rest[0] not in _IDLE and "=" not in rest[0] and not rest[0].isdigit()
    only_probes = bool(probes) and not other_work and not any(probe.sends for probe in probes)
    return Reading(probes, only_probes, loops and any("sleep" in command[:2] for command, _ in commands))


def _program_file(word: str) -> str:
    return word.rpartition("/")[2] if "/" in word and " " not in word else ""


def _program(word: str) -> str:
    return word.rpartition("/")[2].removesuffix(".sh")


def _simple_commands(script: str) -> Iterator[tuple[list[str], bool]]:
    """Each with whether `|| true`, or the like, forgives its failure."""
    tokens = [token for token in _TOKEN.findall(script.replace("\\\n", " ")) if token[0] != "#"]
    words: list[str] = []
    for index, token in enumerate([*tokens, ";"]):
        if token not in _SEPARATORS:
            words.append(token.replace('"', "").replace("'", ""))
        elif words:
            yield words, token == "||" and tokens[index + 1 : index + 2] in (["true"], [":"], ["echo"])
            words = []


def _probe(command: list[str], loops: bool, forgiven: bool) -> Probe | None:
    head = [word for word in command[:3] if word in _KEYWORDS]
    awaits_failure = head[-2:] == ["until", "!"] or head[-1:] == ["while"]
    tolerant = forgiven or awaits_failure or (not loops and "!" not in head and "if" in head)
    if socket := _DEV_TCP.search(" ".join(command)):
        return Probe([socket[1]], [int(socket[2][:5])], loops, tolerant, False)
    rest = [word for word in command if word not in _KEYWORDS]
    if rest[:1] == ["timeout"]:
        rest = rest[2:]
    if not rest or (program := _program(rest[0])) not in _CONNECTING | _WAITING:
        return None
    arguments = [word for before, word in pairwise(rest) if before not in _TAKES_TEXT]
    retries = "--retry-connrefused" in rest or "--retry-all-errors" in rest
    retries &= program == "wget" or any(word.partition("=")[0] == "--retry" for word in rest)
    return Probe(
        [word.partition("=")[2] if word.startswith("-") else word for word in arguments],
        [int(found[1]) for word in reversed(arguments) if (found := _NUMBER.fullmatch(word))],
        loops or retries or program in _WAITING,
        tolerant,
        any(_SENDS.match(word) for word in rest[1:]) or (program[0] == "n" and not _only_scans(rest)),
    )


def _only_scans(netcat: list[str]) -> bool:
    return any(re.fullmatch(r"-[a-z]*z[a-z0-9]*", word) for word in netcat)
