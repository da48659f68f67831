"""Hook Jobs that are still trying when the deployer gives up."""

from collections.abc import Iterator

from postrender.findings import Finding
from postrender.judge.forecast import Forecast
from postrender.kube.fields import dig, text
from postrender.kube.resource import Resource


def has_no_limit(job: Resource) -> bool:
    return all(dig(job.data, "spec", key) is None for key in ("backoffLimit", "backoffLimitPerIndex"))


def retries_slowly(job: Resource) -> bool:
    """With OnFailure, the limit counts the kubelet's quicker restarts."""
    return bool(job.pod) and text(job.pod and job.pod.spec, "restartPolicy") != "OnFailure"


def late_retries(forecast: Forecast) -> Iterator[Finding]:
    impatient = [schedule for schedule in forecast.schedules if schedule.times_out]
    for job in forecast.release.of_kind("Job"):
        if any(schedule.is_hook(job) for schedule in impatient) and has_no_limit(job) and retries_slowly(job):
            yield Finding("hook-backoff-limit", "note", job, "is a hook with no backoffLimit", path=("spec",))
