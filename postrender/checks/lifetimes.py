"""Objects that live longer, or shorter, than their role allows."""

import re
from collections.abc import Iterator

from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity
from postrender.judge.forecast import Forecast
from postrender.judge.verdicts import Judge
from postrender.kube import annotations as a
from postrender.kube.kinds import WEBHOOK_CONFIGURATIONS
from postrender.kube.pods import Pod
from postrender.kube.resource import Resource
from postrender.kube.webhooks import fail_closed_webhooks
from postrender.needs.mesh import mesh_marker
from postrender.needs.waits import api_wait, waits_in

_HOOK = ("metadata", "annotations", a.HOOK)
_APPLIED = frozenset({"pre-install", "post-install", "pre-upgrade", "post-upgrade"})
_NAMED_BY_REVISION = re.compile(r"[-.](?=[0-9a-z]*[0-9])[0-9a-z]+$")
_ENDS_ITS_SIDECAR = re.compile(r"quitquitquit|linkerd-await|scuttle|/shutdown")


def _lasting(schedule: Schedule, resource: Resource) -> bool:
    """An author's hook of an install or upgrade that nothing removes when the hooks are done."""
    if not schedule.is_hook(resource) or resource.role or resource.is_deferred:
        return False
    course = schedule.course(resource)
    return not course.is_temporary and any(
        phase.operation in ("install", "upgrade") for phase in course.created
    )


def long_lived_hooks(forecast: Forecast) -> Iterator[Finding]:
    for resource in forecast.release:
        if not (schedules := [schedule for schedule in forecast.schedules if _lasting(schedule, resource)]):
            continue
        recreated = any(
            schedule.renews(resource) and phase.operation == schedule.again
            for schedule in schedules
            for phase in schedule.course(resource).created
        )
        leaving = [schedule.name for schedule in schedules if not schedule.course(resource).is_removed]
        if not recreated and not leaving:
            continue
        user = next(
            (n.dependent for n in forecast.graph.needs_on(resource) if n.dependent.is_long_running), None
        )
        fate = "is recreated by every upgrade or sync" if recreated else "stays after an uninstall"
        finding = Finding(
            "long-lived-hook",
            "warning" if recreated else "note",
            resource,
            f"is a hook, and {fate}",
            path=_HOOK,
        )
        if resource.core_kind in ("PersistentVolumeClaim", "Namespace"):
            yield finding._replace(message=f"{finding.message}, with all it holds")
        elif resource.core_kind in ("ServiceAccount", "Secret") and user:
            # A Secret with the same content comes back unnoticed; an account's tokens do not.
            severity = finding.severity if resource.kind == "ServiceAccount" else "note"
            yield finding._replace(severity=severity, message=f"{finding.message}, but {user} uses it")
        elif resource.is_long_running or resource.core_kind in WEBHOOK_CONFIGURATIONS:
            message = "is a hook, and stays after an uninstall"
            yield from (
                finding._replace(severity="warning", message=message, deployer=name) for name in leaving
            )


def deferred_leftovers(judge: Judge) -> Iterator[Finding]:
    release, course = judge.graph.release, judge.schedule.course
    stranded = {verdict.need.dependent for verdict in judge.unmet if verdict.phase.does == "delete"}
    for resource in release.custom if not judge.graph.policy.settings["resourcePolicy"] else ():
        if (
            not resource.is_deferred
            or resource.is_kept
            or course(resource).is_removed
            or resource in stranded
        ):
            continue
        crd = release.crds.get((resource.group, resource.kind))
        if not (crd and course(crd).is_removed) and not judge.is_deleted_by_hook(resource):
            message = "is deferred, so Helm does not delete it, and no teardown Job does either"
            yield Finding("left-behind", "warning", resource, message, deployer=judge.schedule.name)


def webhook_lifetimes(forecast: Forecast) -> Iterator[Finding]:
    release = forecast.release
    last_acts = {
        words for job in release.of_kind("Job") if job.role == "leftovers" for words in waits_in(job)
    }
    for webhook in fail_closed_webhooks(release):
        configuration = webhook.configuration
        backends = release.backends(webhook.endpoint.service) if webhook.endpoint else []
        lost = [
            backend
            for schedule in forecast.schedules
            if (schedule.is_ordinary(configuration) or _lasting(schedule, configuration))
            and not schedule.course(configuration).is_removed
            for backend in backends
            if schedule.course(backend).is_removed
        ]
        if lost and api_wait(forecast.graph, "delete", configuration.id)[:2] not in last_acts:
            message = f"stays after an uninstall, which removes its backend {lost[0]}"
            yield Finding(
                "webhook-outlives-backend",
                "error",
                configuration,
                message,
                path=_HOOK,
                other=lost[0],
                at_uninstall=True,
            )
        if webhook.data.get("matchConditions") or not webhook.covers(release, "", "v1", "Pod"):
            continue
        for backend in backends:
            if backend.pod and webhook.selects(
                release.namespace_labels(backend.namespace), backend.pod.labels
            ):
                message = (
                    f"has the fail-closed webhook {webhook.name}, which intercepts the pods of {backend}"
                )
                yield Finding(
                    "webhook-blocks-itself",
                    "warning",
                    configuration,
                    message,
                    path=webhook.path,
                    other=backend,
                )


def jobs(forecast: Forecast) -> Iterator[Finding]:
    for job in (job for job in forecast.release.of_kind("Job") if not job.role):
        assert job.pod
        as_hook = [schedule for schedule in forecast.schedules if schedule.is_hook(job)]
        as_ordinary = [schedule for schedule in forecast.schedules if schedule not in as_hook]
        for schedule in as_ordinary:
            if schedule.self_heals and job.expires:
                path = ("spec", "ttlSecondsAfterFinished")
                yield Finding(
                    "job-ttl", "warning", job, "is ordinary and has a TTL", path=path, deployer=schedule.name
                )
        keeps_its_name = job.has_name and not job.expires and not _NAMED_BY_REVISION.search(job.name)
        if keeps_its_name and not all(schedule.renews(job) for schedule in as_ordinary):
            # The author of a hook has thought of its upgrades, though not of a plain apply.
            severity: Severity = "note" if job.is_helm_hook else "warning"
            yield Finding(
                "job-immutable", severity, job, "is ordinary and keeps its name", path=("metadata", "name")
            )
        if as_hook and (marker := mesh_marker(forecast.graph, job)) and not _ends_its_sidecar(job.pod):
            message = f"is a hook with a sidecar ({marker})"
            yield Finding("mesh-keeps-job-alive", "warning", job, message, path=job.pod.path[:-1])
        events = job.helm_events & _APPLIED
        for schedule in as_hook if events and all("upgrade" in event for event in events) else ():
            if schedule.course(job).installed:
                # After the workloads, it finds what it would find after an upgrade.
                severity = "warning" if "pre-upgrade" in events else "note"
                message = f"is a hook for {', '.join(sorted(events))} only"
                yield Finding(
                    "upgrade-hook-on-first-sync", severity, job, message, path=_HOOK, deployer=schedule.name
                )


def _ends_its_sidecar(pod: Pod) -> bool:
    is_native = any("native" in key.lower() and value == "true" for key, value in pod.annotations.items())
    return is_native or any(_ENDS_ITS_SIDECAR.search(" ".join(item.words)) for item in pod.containers)
