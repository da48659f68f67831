"""Waiting for a step to end, and seeing early that it never will."""

import functools
import time

from tests.lab.objects import dig, holds
from tests.trial.clock import Clock

QUIET_SECONDS = 9  # longer than any pause of Helm, Argo CD, the namespace controller or a restart
WAIT_SECONDS = 35  # a real container that waits this long in a still cluster is too slow, however it ends
STEP_SECONDS = 300
_JOB_RETRIES = {1: 10, 2: 20}  # Kubernetes' pause after so many failures; a third is taken as final

# Written also while nothing gets any further.
_NOISE = (
    *("applications", "applications/status", "leases", "pods/status", "serviceaccounts/token"),
    *("persistentvolumeclaims/status", "apiservices/status", "cronjobs/status"),
    *("tokenreviews", "subjectaccessreviews", "selfsubjectaccessreviews"),
)


class Watch:
    def __init__(self, cluster, relay):
        self._cluster = cluster
        self._relay = relay
        self.clock = Clock(cluster.control_plane.network.servers)

    def progress(self):
        return self._cluster.node.changes.count(but=_NOISE) + self._relay.reloads

    def until(self, done, quiet=None):
        """The first true value of `done()`, or None once the cluster has stood still for too long."""
        start = moved = self.clock.now()
        seen, patience = self.progress(), None
        while not (value := done()):
            time.sleep(0.25)
            now = self.clock.now()
            if (count := self.progress()) != seen:
                seen, moved, patience = count, now, None
            if now - moved > (quiet or QUIET_SECONDS):
                patience = patience or quiet or self._patience()
                if now - moved > patience:
                    return done() or None
            if now - start > STEP_SECONDS:
                return None
        return value

    def on_writes(self, ask, resource):
        """`ask`, answered from memory until such a resource is written."""
        remembered = functools.lru_cache(maxsize=1)(lambda _count: ask())
        return lambda: remembered(self._cluster.node.changes.count([resource]))

    def rest(self, seconds):
        self.until(lambda: False, quiet=seconds)

    def _patience(self):
        api, node = self._cluster.api, self._cluster.node
        if any(run.real and not run.ended for run in node.runs):
            return WAIT_SECONDS
        jobs = [job for job in api.list("Job") if not holds(job, "Complete") and not holds(job, "Failed")]
        pauses = [_JOB_RETRIES.get(dig(job, "status", "failed"), 0) for job in jobs]
        for kind in ("Deployment", "StatefulSet", "DaemonSet"):
            pauses += [workload["spec"].get("minReadySeconds", 0) for workload in api.list(kind)]
        return QUIET_SECONDS + max(pauses, default=0)
