"""What the API server was asked to change, by whom, and in which order."""

import json
import threading
from collections import Counter
from dataclasses import dataclass

from tests.lab.api import resource_path

POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "omitManagedFields": True,
    "rules": [
        {
            "level": "Request",
            "verbs": ["update", "patch"],
            "resources": [
                {"resources": ["pods/status"]},
                {"group": "batch", "resources": ["jobs/status"]},
                {
                    "group": "apps",
                    "resources": ["deployments/status", "statefulsets/status", "daemonsets/status"],
                },
                {"group": "apiextensions.k8s.io", "resources": ["customresourcedefinitions/status"]},
            ],
        },
        {"level": "None", "users": ["system:apiserver"]},
        {"level": "None", "resources": [{"resources": ["events"]}]},
        {"level": "Metadata", "verbs": ["create", "update", "patch", "delete", "deletecollection"]},
    ],
}


@dataclass(frozen=True)
class Write:
    user: str
    verb: str
    api_version: str
    resource: str  # the plural, such as "rolebindings"
    namespace: str | None
    name: str | None
    status: int
    received: str  # timestamps that sort as text
    answered: str
    reported: dict | None  # what was sent, for the status of a workload or CRD

    @property
    def created(self):
        """True also for the server-side apply of a new object, whose verb is `patch`."""
        return self.status == 201

    @property
    def deleted(self):
        return self.verb.startswith("delete") and self.status < 300

    @property
    def path(self):
        return resource_path(self.api_version, self.resource, self.namespace, self.name)


class Audit:
    """The server's audit log from this moment on."""

    def __init__(self, log):
        self._log = log
        self._start = log.stat().st_size

    def writes(self, statuses=False):
        """Requests on whole objects, refused ones included and dry runs left out, in order of arrival.

        With `statuses`, also those that report the status of a workload or CRD.
        """
        with self._log.open("rb") as log:
            log.seek(self._start)
            lines = log.read().split(b"\n")[:-1]
        # The first line is partial when the server was writing it at the starting moment.
        events = [json.loads(line) for line in lines if line.startswith(b'{"kind":"Event"')]
        wanted = (event for event in events if _is_write(event) or (statuses and "requestObject" in event))
        return sorted(map(_write, wanted), key=lambda write: write.received)

    def creations(self):
        return [write for write in self.writes() if write.created]

    def deletions(self):
        return [write for write in self.writes() if write.deleted]


class Changes:
    """Counts the successful writes from this moment on, at far less cost than asking the server."""

    def __init__(self, log):
        self._log = log
        self._position = log.stat().st_size
        self._counts = Counter()
        self._lock = threading.Lock()

    def count(self, only=None, but=()):
        """Resources are named as in RBAC, such as "pods" and "pods/status"."""
        with self._lock:
            self._read_on()
            return sum(n for name, n in self._counts.items() if name in (only or [name]) and name not in but)

    def _read_on(self):
        if self._log.stat().st_size == self._position:
            return
        with self._log.open("rb") as log:
            log.seek(self._position)
            lines = log.read().split(b"\n")[:-1]
        self._position += sum(len(line) + 1 for line in lines)
        for event in (json.loads(line) for line in lines if line.startswith(b'{"kind":"Event"')):
            target = event.get("objectRef", {})
            if event["responseStatus"]["code"] < 300 and "dryRun=" not in event["requestURI"]:
                self._counts["/".join(filter(None, map(target.get, ("resource", "subresource"))))] += 1


def _is_write(event):
    target = event.get("objectRef", {})
    return "resource" in target and "subresource" not in target and "dryRun=" not in event["requestURI"]


def _write(event):
    target = event["objectRef"]
    return Write(
        user=event["user"].get("username", ""),
        verb=event["verb"],
        api_version=f"{target.get('apiGroup', '')}/{target['apiVersion']}".lstrip("/"),
        resource=target["resource"],
        namespace=None if target["resource"] == "namespaces" else target.get("namespace"),
        name=target.get("name"),
        status=event["responseStatus"]["code"],
        received=event["requestReceivedTimestamp"],
        answered=event["stageTimestamp"],
        reported=event.get("requestObject"),
    )
