"""Jobs that run when they should not, cannot be upgraded, or do not end."""

import re
from collections.abc import Iterator

from postrender.findings import Finding, Severity
from postrender.judge import Forecast, Judge
from postrender.kube import Resource, dig, text
from postrender.kube.annotations import HOOK
from postrender.kube.pods import Pod
from postrender.needs.mesh import mesh_marker

_APPLIED = frozenset({"pre-install", "post-install", "pre-upgrade", "post-upgrade"})
_NAMED_BY_REVISION = r"[-.](?=[0-9a-z]*[0-9])[0-9a-z]+$"
_ENDS_ITS_SIDECAR = r"quitquitquit|linkerd-await|scuttle|/shutdown"


def has_no_limit(job: Resource) -> bool:
    return all(dig(job.data, "spec", key) is None for key in ("backoffLimit", "backoffLimitPerIndex"))


def retries_slowly(pod: Pod) -> bool:
    """With OnFailure, the limit counts the kubelet's quicker restarts."""
    return text(pod.spec, "restartPolicy") != "OnFailure"


def unwanted_runs(judge: Judge) -> Iterator[Finding]:
    schedule = judge.schedule
    for job in (job for job in judge.graph.release.of_kind("Job") if not job.role):
        if schedule.self_heals and not schedule.is_hook(job) and job.expires:
            path = ("spec", "ttlSecondsAfterFinished")
            yield Finding("job-ttl", "warning", job, "is ordinary and has a TTL", path=path)
        events = job.helm_events & _APPLIED
        is_for_upgrades = events and events <= {"pre-upgrade", "post-upgrade"}
        if is_for_upgrades and schedule.is_hook(job) and schedule.course(job).installed:
            # After the workloads, it finds what it would find after an upgrade.
            severity: Severity = "warning" if "pre-upgrade" in events else "note"
            message, at = f"is a hook for {', '.join(sorted(events))} only", ("metadata", "annotations", HOOK)
            yield Finding("upgrade-hook-on-first-sync", severity, job, message, path=at)


def unfit_jobs(forecast: Forecast) -> Iterator[Finding]:
    for job in (job for job in forecast.release.of_kind("Job") if not job.role):
        assert job.pod
        as_hook = [schedule for schedule in forecast.schedules if schedule.is_hook(job)]
        is_updated = any(item not in as_hook and not item.renews(job) for item in forecast.schedules)
        if is_updated and job.has_name and not job.expires and not re.search(_NAMED_BY_REVISION, job.name):
            # The author of a hook has thought of its upgrades, though not of a plain apply.
            severity: Severity = "note" if job.is_helm_hook else "warning"
            message = "is ordinary and keeps its name"
            yield Finding("job-immutable", severity, job, message, path=("metadata", "name"))
        if as_hook and (marker := mesh_marker(forecast.graph, job)) and not _ends_its_sidecar(job.pod):
            message = f"is a hook with a sidecar ({marker})"
            yield Finding("mesh-keeps-job-alive", "warning", job, message, path=job.pod.path[:-1])
        if any(schedule.times_out for schedule in as_hook) and has_no_limit(job) and retries_slowly(job.pod):
            yield Finding("hook-backoff-limit", "note", job, "is a hook with no backoffLimit", path=("spec",))


def _ends_its_sidecar(pod: Pod) -> bool:
    is_native = any("native" in key.lower() and value == "true" for key, value in pod.annotations.items())
    return is_native or any(re.search(_ENDS_ITS_SIDECAR, " ".join(item.words)) for item in pod.containers)
