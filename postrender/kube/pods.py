"""The pod inside a workload of any kind."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from postrender.kube.fields import Data, as_text, dig, mapping, sequence, text, text_map, walk
from postrender.kube.records import lazy
from postrender.stream import Path

OUR_PREFIX = "postrender-"
WAIT_CONTAINER = OUR_PREFIX + "wait"


class Container:
    def __init__(self, data: Data, path: Path) -> None:
        self.data, self.path = data, path
        self.init = path[-2] == "initContainers"
        self.name, self.image = text(data, "name"), text(data, "image")
        self.words = [as_text(word) for word in sequence(data, "command") + sequence(data, "args")]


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
    def __init__(self, template: Any, at: Path) -> None:
        self.template = template
        self.path: Path = (*at, "spec")
        self.spec = mapping(template, "spec")
        self.labels = text_map(template, "metadata", "labels")
        self.annotations = text_map(template, "metadata", "annotations")
        every = [
            Container(data, (*self.path, field, index))
            for field in ("initContainers", "containers")
            for index, data in enumerate(sequence(self.spec, field))
            if isinstance(data, dict)
        ]
        self.containers = [container for container in every if container.name != WAIT_CONTAINER]
        """The author's containers, init containers first."""
        self.waiter = next((container for container in every if container.name == WAIT_CONTAINER), None)

    @lazy
    def account(self) -> PodReference:
        field = "serviceAccountName"
        if not text(self.spec, field) and text(self.spec, "serviceAccount"):
            field = "serviceAccount"
        return PodReference("ServiceAccount", text(self.spec, field) or "default", (*self.path, field))

    @lazy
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
                    yield PodReference(kind, name, path, dig(data, *path[len(at) : -1], "optional") is True)
