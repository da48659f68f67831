"""What the Jobs and init containers of a release do with kubectl."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from postrender.kube import Release, Resource
from postrender.kube.annotations import ARGO_HOOK
from postrender.kube.pods import Container
from postrender.needs.commands import command_line, script_of
from postrender.needs.containers import environment_of, mounted_scripts
from postrender.needs.products import Product
from postrender.records import lazy
from postrender.stream import Path

if TYPE_CHECKING:
    from postrender.needs.kubectl import Call
    from postrender.needs.naming import Naming

_PROGRAM = "kubectl"
_AT_REMOVAL = frozenset({"pre-delete", "post-delete", "PreDelete", "PostDelete"})
_TURNS = {"pre-install": 0, "PreSync": 0, "Sync": 1, "post-install": 2, "PostSync": 2}
_Pairs = tuple[tuple[str, str], ...]


class Calls:
    def __init__(self, release: Release) -> None:
        self._release = release
        self.of: dict[Resource, list[tuple[Container, Call]]] = {}
        """In the order in which they are written. A delete hook looks at things only to remove them."""
        self.read: dict[int, set[Path]] = {}
        """By workload, the containers that run kubectl."""
        for workload in release.workloads:
            assert workload.pod
            containers = [item for item in workload.pod.containers if item.init or workload.runs_once]
            files = mounted_scripts(release, workload) if containers else {}
            files = {name: content for name, content in files.items() if _PROGRAM in content}
            for container in containers:
                self._add(workload, container, files)

    @lazy
    def naming(self) -> "Naming":
        from postrender.needs.naming import Naming

        return Naming(self._release)

    def products(self) -> Iterator[Product]:
        """Of the Jobs that an install runs, the earliest first."""
        turns = [(turn, job) for job in self.of if job.runs_once and (turn := _turn(job)) is not None]
        for _, job in sorted(turns, key=lambda item: (item[0], item[1].wave)):
            for _, call in self.of[job]:
                for identity in self.naming.identities(call, job)[:1] if call.verb == "create" else ():
                    yield Product(job, identity)

    def _add(self, workload: Resource, container: Container, files: dict[str, str]) -> None:
        variables = (variable.value or "" for variable in container.variables)
        if not files and _PROGRAM not in " ".join([container.image, *container.words, *variables]):
            return
        environment = environment_of(self._release, workload, container)
        words = command_line(container, environment, {_PROGRAM})
        if not any(_PROGRAM in word or any(name in word for name in files) for word in words):
            return
        self.read.setdefault(workload.key, set()).add(container.path)
        if _AT_REMOVAL.isdisjoint(_events(workload)):
            calls = _calls(tuple(words), tuple(environment.items()), tuple(files.items()))
            self.of.setdefault(workload, []).extend((container, call) for call in calls)


@lru_cache(maxsize=256)
def _calls(words: tuple[str, ...], environment: _Pairs, files: _Pairs) -> "list[Call]":
    from postrender.needs.kubectl import calls_in

    if calls := calls_in(list(words)):
        return [call for call in calls if not call.is_quiet and not call.is_dry]
    if not (script := script_of(list(words), dict(environment), dict(files))):
        return []
    from postrender.needs.scripts import calls_of

    return calls_of(*script, dict(environment), dict(files))


def _events(workload: Resource) -> set[str]:
    return {*workload.helm_events, *workload.annotation_items(ARGO_HOOK)}


def _turn(job: Resource) -> int | None:
    """When an install runs it. Helm's events go first, so that a repair for Argo CD changes no answer."""
    if not job.is_any_hook:
        return _TURNS["Sync"]
    return min((_TURNS[event] for event in job.helm_events or _events(job) if event in _TURNS), default=None)
