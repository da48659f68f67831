"""The pod inside a workload of any kind."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from postrender.kube.fields import Data, as_text, dig, mapping, sequence, text, text_map, walk
from postrender.stream import Path

OUR_PREFIX = "postrender-"
WAIT_CONTAINER = OUR_PREFIX + "wait"


class Container(NamedTuple):
    data: Data
    path: Path
    init: bool

    @property
    def name(self) -> str:
        return text(self.data, "name")

    @property
    def image(self) -> str:
        return text(self.data, "image")

    @property
    def words(self) -> list[str]:
        return [as_text(word) for word in sequence(self.data, "command") + sequence(self.data, "args")]


class PodReference(NamedTuple):
    kind: str
    name: str
    path: Path
    """The field that holds the name."""
    optional: bool = False

    @property
    def pulls_images(self) -> bool:
        return "imagePullSecrets" in self.path


_IN_POD: tuple[tuple[str, Path], ...] = (
    ("Secret", ("volumes", "*", "secret", "secretName")),
    ("ConfigMap", ("volumes", "*", "configMap", "name")),
    ("Secret", ("volumes", "*", "projected", "sources", "*", "secret", "name")),
    ("ConfigMap", ("volumes", "*", "projected", "sources", "*", "configMap", "name")),
    ("Secret", ("volumes", "*", "csi", "nodePublishSecretRef", "name")),
    ("PersistentVolumeClaim", ("volumes", "*", "persistentVolumeClaim", "claimName")),
    ("Secret", ("imagePullSecrets", "*", "name")),
    ("PriorityClass", ("priorityClassName",)),
    ("RuntimeClass", ("runtimeClassName",)),
)
_IN_CONTAINER: tuple[tuple[str, Path], ...] = (
    ("Secret", ("env", "*", "valueFrom", "secretKeyRef", "name")),
    ("ConfigMap", ("env", "*", "valueFrom", "configMapKeyRef", "name")),
    ("Secret", ("envFrom", "*", "secretRef", "name")),
    ("ConfigMap", ("envFrom", "*", "configMapRef", "name")),
)
_ALWAYS_THERE = {
    ("ConfigMap", "kube-root-ca.crt"),
    ("PriorityClass", "system-cluster-critical"),
    ("PriorityClass", "system-node-critical"),
}


class Pod:
    def __init__(self, owner: Data, template: Path) -> None:
        self._owner = owner
        self.path: Path = (*template, "spec")
        self.spec = mapping(owner, *self.path)
        self.labels = text_map(owner, *template, "metadata", "labels")
        self.annotations = text_map(owner, *template, "metadata", "annotations")
        every = [
            Container(data, path, field == "initContainers")
            for field in ("initContainers", "containers")
            for path, data in walk(self.spec, (field, "*"), self.path)
            if isinstance(data, dict)
        ]
        self.containers = [container for container in every if container.name != WAIT_CONTAINER]
        """The author's containers, init containers first."""
        self.waiter = next((container for container in every if container.name == WAIT_CONTAINER), None)

    @property
    def account(self) -> PodReference:
        field = "serviceAccountName"
        if not text(self.spec, field) and text(self.spec, "serviceAccount"):
            field = "serviceAccount"
        return PodReference("ServiceAccount", text(self.spec, field) or "default", (*self.path, field))

    @cached_property
    def references(self) -> list[PodReference]:
        """The objects that the pod names, apart from its ServiceAccount."""
        found = list(self._references(self.spec, self.path, _IN_POD))
        for container in self.containers:
            found += self._references(container.data, container.path, _IN_CONTAINER)
        return found

    def _references(
        self, data: Data, at: Path, patterns: tuple[tuple[str, Path], ...]
    ) -> Iterator[PodReference]:
        for kind, pattern in patterns:
            if pattern[0] not in data:
                continue
            for path, name in walk(data, pattern, at):
                if name and isinstance(name, str) and (kind, name) not in _ALWAYS_THERE:
                    yield PodReference(kind, name, path, dig(self._owner, *path[:-1], "optional") is True)
