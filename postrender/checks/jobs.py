"""Jobs that run when they should not, vanish too soon, or cannot be upgraded."""

import re
from collections.abc import Iterator

from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity, listed
from postrender.judge import Forecast, Judge
from postrender.kube import Resource, dig, number, text
from postrender.kube.annotations import HOOK, INLINED, RENAMED
from postrender.kube.pods import Pod

_UPGRADE = frozenset({"pre-upgrade", "post-upgrade"})
_APPLIED = _UPGRADE | {"pre-install", "post-install"}
_TTL = ("spec", "ttlSecondsAfterFinished")
_TIMEOUT = 300
"""The seconds that a deployer which times out allows for a wait, unless it is told otherwise."""
_NAME_VARIES = r"[-.](?=[0-9a-z]*[0-9])[0-9a-z]+$"
_FIRST_REVISION = r"(?<![0-9])[-.](?:r|rev|revision)?0*1$"
"""After a digit, a 1 is more likely the end of a version."""


def has_no_limit(job: Resource) -> bool:
    return all(dig(job.data, "spec", key) is None for key in ("backoffLimit", "backoffLimitPerIndex"))


def runs_one_pod(job: Resource) -> bool:
    """With more, the limit counts the failures of all pods together."""
    return all(number(job.data, "spec", key) in (None, 1) for key in ("completions", "parallelism"))


def retries_slowly(pod: Pod) -> bool:
    """With OnFailure, the limit counts the kubelet's quicker restarts."""
    return text(pod.spec, "restartPolicy") != "OnFailure"


def _authored_jobs(judge: Judge | Forecast) -> list[Resource]:
    return [job for job in judge.graph.release.of_kind("Job") if not job.role]


def _is_for_upgrades(job: Resource) -> bool:
    return bool(events := job.helm_events & _APPLIED) and events <= _UPGRADE


def expiring_jobs(judge: Judge) -> Iterator[Finding]:
    schedule = judge.schedule
    for job in _authored_jobs(judge):
        if (ttl := number(job.data, *_TTL)) is None or not schedule.is_ordinary(job):
            continue
        if schedule.self_heals:
            yield Finding("job-ttl", "warning", job, "has a TTL and is not a hook", path=_TTL)
        elif schedule.times_out and schedule.awaits(job, schedule.main) and ttl < _TIMEOUT:
            message = f"has a TTL of {ttl} s, so it may be gone while the deployer still waits for it"
            yield Finding("job-ttl", "warning", job, message, path=_TTL)


def early_upgrade_hooks(judge: Judge) -> Iterator[Finding]:
    schedule = judge.schedule
    for job in filter(_is_for_upgrades, _authored_jobs(judge)):
        is_whole = job not in judge.graph.release.twins
        if is_whole and schedule.is_hook(job) and (phases := schedule.course(job).installed):
            message = f"is a hook for {listed(sorted(job.helm_events & _APPLIED))} only"
            # With or after the workloads, it finds what it would find in an upgrade.
            missed = _expected_of_the_release(judge, job) if phases[0].hooks == "before" else None
            message += f", and it expects {missed} to exist" if missed else ""
            severity: Severity = "warning" if missed else "note"
            at = ("metadata", "annotations", HOOK)
            yield Finding("upgrade-hook-on-first-sync", severity, job, message, path=at)


def _expected_of_the_release(judge: Judge, job: Resource) -> Resource | None:
    """What a hook uses apart from the hooks that come with it. A copy stands for its original."""
    needs = [*judge.graph.needs_of(job), *(need for need in judge.graph.mentions if need.dependent is job)]
    used = (need.prerequisite for need in needs if not judge.is_incidental(need))
    return next((item for item in used if item.role == "copy" or not judge.schedule.is_hook(item)), None)


def immutable_jobs(forecast: Forecast) -> Iterator[Finding]:
    jobs = _authored_jobs(forecast)
    upgraders = {_images(job) for job in jobs if _is_for_upgrades(job)}
    named_by_hand = (job for job in jobs if job.has_name and not {INLINED, RENAMED} & job.annotations.keys())
    for job in (job for job in named_by_hand if not job.expires):
        # The author of a hook has thought of its upgrades, though not of a plain apply. And where a hook
        # does the same work for upgrades, the chart most likely renders this Job for an install alone.
        severity: Severity = "note" if job.is_helm_hook or _images(job) in upgraders else "warning"
        for schedule in forecast.schedules:
            is_updated = schedule.is_ordinary(job) and not schedule.replaces_if_refused(job)
            if is_updated and (why := _same_name(schedule, job)):
                at = ("metadata", "name")
                yield Finding("job-immutable", severity, job, why, path=at, deployer=schedule.name)


def _images(job: Resource) -> frozenset[str]:
    return frozenset(item.image for item in job.pod.containers if not item.init) if job.pod else frozenset()


def _same_name(schedule: Schedule, job: Resource) -> str | None:
    if not re.search(_NAME_VARIES, job.name):
        return "is not a hook and keeps its name across upgrades"
    if schedule.again == "install" and re.search(_FIRST_REVISION, job.name):
        return "never gets a new name, because every render counts as revision 1"
    return None


def slow_retries(forecast: Forecast) -> Iterator[Finding]:
    for job in _authored_jobs(forecast):
        is_timed = any(schedule.times_out and schedule.is_hook(job) for schedule in forecast.schedules)
        if is_timed and has_no_limit(job) and runs_one_pod(job) and job.pod and retries_slowly(job.pod):
            yield Finding("hook-backoff-limit", "note", job, "is a hook with no backoffLimit", path=("spec",))
