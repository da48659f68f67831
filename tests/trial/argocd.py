"""Argo CD as a trial's deployer. Its long pauses are charged, not sat out."""

import itertools

from tests.lab.objects import dig
from tests.trial.renders import deliverable
from tests.trial.verdict import CRD_RACE

REFRESH_SECONDS = 120
RETRY_PAUSES = (5, 10, 20, 40, 80)  # of an automated sync

_serial = itertools.count(1)


class Argo:
    def __init__(self, cluster, watch, chart, versions, argocd):
        self._watch = watch
        authority = cluster.control_plane.authority.certificate
        files = {
            f"{name}/all.yaml": deliverable(documents, authority) for name, documents in versions.items()
        }
        name = f"{chart.release}-{next(_serial)}"
        self._application = argocd.application(
            name, files, chart.namespace, ["Validate=false"], path=next(iter(versions))
        )
        self._application.stop_tracking_fields()

    def apply(self, version):
        step = {"seconds": 0, "stalls": 0, "retried": []}
        for pause in (*RETRY_PAUSES, None):
            self._application.start_sync(version)
            operation = self._await(self._application.finished_operation, step)
            if not operation:
                return step | {"error": f"hangs: {self._application.operation().get('message')}"}
            if operation["phase"] == "Succeeded":
                return step | {"error": "", "awaits_crds": _awaited_crds(operation)}
            error = _failure(operation)
            if pause is None or step["retried"][-2:] == [error, error]:
                break
            step["retried"].append(error)
            step["seconds"] += pause
            self._watch.rest(3)
        return step | {"error": error}

    def uninstall(self, cascade=True):
        step = {"seconds": 0, "stalls": 0}
        self._application.start_deletion(cascade)
        if self._await(lambda: not self._application.exists(), step):
            return step | {"error": ""}
        conditions = self._application.status().get("conditions", [])
        return step | {"error": " ".join(["hangs", *(condition["message"] for condition in conditions)])}

    def _await(self, done, step):
        """When all stands still, bring the periodic refresh forward. If that helps, it was a stall."""
        start = self._watch.clock.now()
        done = self._watch.on_writes(done, "applications")
        while not (value := self._watch.until(done)) and step["stalls"] < 5:
            before = self._watch.progress()
            self._application.refresh()
            if not self._watch.until(lambda n=before: self._watch.progress() != n or done(), quiet=4):
                break
            step["stalls"] += 1
            step["seconds"] += REFRESH_SECONDS
        step["seconds"] += self._watch.clock.now() - start
        return value


def _awaited_crds(operation):
    """What is in a last wave that Argo CD does not await stays Running."""
    results = dig(operation, "syncResult", "resources", default=[])
    return any(r["kind"] == "CustomResourceDefinition" and r.get("hookPhase") == "Succeeded" for r in results)


def _failure(operation):
    failed = [
        f"{result['kind']}/{result['name']}: {result.get('message')}"
        for result in dig(operation, "syncResult", "resources", default=[])
        if result.get("status") == "SyncFailed" or result.get("hookPhase") in ("Failed", "Error")
    ]
    # Once anything has failed, Argo CD also judges CRDs that it would not have awaited.
    return min(
        failed,
        key=lambda line: (CRD_RACE in line, line),
        default=operation.get("message") or operation["phase"],
    )
