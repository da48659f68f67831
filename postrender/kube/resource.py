"""One Kubernetes object of the stream."""

import re
from functools import cached_property
from typing import NamedTuple

from postrender.kube import annotations as a
from postrender.kube.fields import Data, number, text, text_map
from postrender.kube.kinds import PASSIVE, POD_TEMPLATES, is_built_in
from postrender.kube.pods import Pod
from postrender.kube.shapes import first_fault
from postrender.stream import Origin, Path

_CHART = re.compile(r"[^/]+(?:/charts/[^/]+)*(?=/)")


class ObjectId(NamedTuple):
    group: str
    kind: str
    namespace: str
    """Empty for a cluster-scoped object, and for the release namespace while that is unknown."""
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


class Place(NamedTuple):
    """Where an object is written: its document, and its path there if that is a List."""

    document: int
    path: Path
    origin: Origin


def is_object(data: object) -> bool:
    return bool(text(data, "kind") and text(data, "apiVersion").rpartition("/")[2])


def group_of(data: Data) -> str:
    return text(data, "apiVersion").rpartition("/")[0]


def is_in_crds_folder(source: str) -> bool:
    chart = _CHART.match(source)
    return chart is not None and source.startswith("/crds/", chart.end())


class Resource:
    """Immutable. An edit makes a new Resource with the same `key`, which is its position in the stream."""

    def __init__(self, key: int, data: Data, namespace: str, place: Place | None) -> None:
        self.key = key
        self.data = data
        self.place = place
        """None for an object that this run adds."""
        self.group, _, self.version = text(data, "apiVersion").rpartition("/")
        self.kind = text(data, "kind")
        self.has_name = bool(text(data, "metadata", "name"))
        self.name = text(data, "metadata", "name") or text(data, "metadata", "generateName")
        self.namespace = namespace
        self.written_namespace = text(data, "metadata", "namespace")
        self.id = ObjectId(self.group, self.kind, namespace, self.name)
        self.labels = text_map(data, "metadata", "labels")
        self.annotations = text_map(data, "metadata", "annotations")

        self.is_custom = not is_built_in(self.group)
        self.core_kind = "" if self.is_custom else self.kind
        """The kind if it is one of Kubernetes' own: a Knative Service is not a Service."""
        self.is_passive = self.core_kind in PASSIVE
        self.role = self.labels.get(a.ROLE_LABEL, "")
        """What postrender added the object for; empty for the author's objects."""
        template = POD_TEMPLATES.get(self.core_kind)
        self.pod = None if template is None else Pod(data, template)

        self.is_helm_hook = a.HOOK in self.annotations
        names = a.helm_hook_names(self.annotations[a.HOOK]) if self.is_helm_hook else []
        known = all(name in a.HELM_EVENTS for name in names)
        self.helm_events = frozenset(names if known else ())
        """Empty for an ordinary object, and for a hook that Helm drops for an unknown name."""

    def __str__(self) -> str:
        return str(self.id)

    def __repr__(self) -> str:
        return f"<{self}>"

    @property
    def origin(self) -> Origin | None:
        return self.place.origin if self.place else None

    @property
    def source(self) -> str:
        return (self.place and self.place.origin.source) or ""

    @cached_property
    def chart(self) -> str:
        """The chart or subchart of the source template, such as `app/charts/db`."""
        found = _CHART.match(self.source)
        return found[0] if found else ""

    @cached_property
    def in_crds_folder(self) -> bool:
        return is_in_crds_folder(self.source)

    @cached_property
    def fault(self) -> tuple[Path, str] | None:
        return first_fault(self.data, self.core_kind)

    @cached_property
    def weight(self) -> int:
        return a.go_integer(self.annotations.get(a.HOOK_WEIGHT)) or 0

    @cached_property
    def wave(self) -> int:
        """Argo CD falls back on the hook weight, for ordinary objects too."""
        wave = a.go_integer(self.annotations.get(a.SYNC_WAVE))
        return self.weight if wave is None else wave

    def annotation_items(self, key: str) -> list[str]:
        return a.items(self.annotations.get(key, ""))

    @property
    def is_any_hook(self) -> bool:
        """For Helm or for Argo CD."""
        return self.is_helm_hook or a.ARGO_HOOK in self.annotations

    @property
    def is_kept(self) -> bool:
        """Helm's uninstall spares an object with any resource policy, even an empty one."""
        return a.RESOURCE_POLICY in self.annotations

    @property
    def is_deferred(self) -> bool:
        return self.is_helm_hook and a.DEFERRED in self.annotations

    @property
    def runs_once(self) -> bool:
        """A Job, or a Pod that is meant to finish."""
        if self.core_kind == "Pod":
            return self.is_helm_hook or text(self.data, "spec", "restartPolicy") in ("Never", "OnFailure")
        return self.core_kind == "Job"

    @property
    def is_long_running(self) -> bool:
        return self.pod is not None and not self.runs_once

    @property
    def is_server(self) -> bool:
        """Its pods are always up, which a CronJob's are not."""
        return self.is_long_running and self.core_kind != "CronJob"

    @property
    def is_scaled_to_zero(self) -> bool:
        return number(self.data, "spec", "replicas") == 0

    @property
    def expires(self) -> bool:
        return self.core_kind == "Job" and number(self.data, "spec", "ttlSecondsAfterFinished") is not None
