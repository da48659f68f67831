"""Objects that live longer, or shorter, than their role allows."""

from collections.abc import Iterator

from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity
from postrender.judge import Forecast, Judge
from postrender.kube import WEBHOOK_CONFIGURATIONS, Resource
from postrender.kube import annotations as a

_HOOK = ("metadata", "annotations", a.HOOK)


def lasts(schedule: Schedule, resource: Resource) -> bool:
    """An author's hook of an install or upgrade that nothing removes when the hooks are done."""
    course = schedule.course(resource)
    is_applied = any(phase.operation in ("install", "upgrade") for phase in course.created)
    is_ours = resource.role or resource.is_deferred
    return schedule.is_hook(resource) and is_applied and not course.is_temporary and not is_ours


def long_lived_hooks(forecast: Forecast) -> Iterator[Finding]:
    for hook in (resource for resource in forecast.release if resource.is_any_hook):
        is_active = hook.is_long_running or hook.core_kind in WEBHOOK_CONFIGURATIONS
        holds = hook.core_kind in ("PersistentVolumeClaim", "Namespace")
        users = [need.dependent for need in forecast.graph.needs_on(hook) if need.dependent.is_long_running]
        is_relied_on = holds or (hook.core_kind in ("ServiceAccount", "Secret") and users)
        if not is_active and not is_relied_on:
            continue
        courses = {item: item.course(hook) for item in forecast.schedules if lasts(item, hook)}
        again = (item for item in courses for phase in courses[item].created if phase.operation == item.again)
        is_recreated = any(schedule.renews(hook) for schedule in again)
        leaving = [schedule.name for schedule, course in courses.items() if not course.is_removed]
        if not is_recreated and not leaving:
            continue
        fate = "every upgrade or sync recreates it" if is_recreated else "it stays after an uninstall"
        # A Secret with the same content comes back unnoticed; an account's tokens do not.
        severity: Severity = "warning" if is_recreated and hook.kind != "Secret" else "note"
        if is_relied_on:
            loss = " with all that it holds" if holds else f". {users[0]} uses it"
            message = f"is a hook, so {fate}{loss}"
            yield Finding("long-lived-hook", severity, hook, message, path=_HOOK)
        for name in leaving if is_active else ():
            message = "is a hook, so it stays after an uninstall"
            yield Finding("long-lived-hook", "warning", hook, message, path=_HOOK, deployer=name)


def deferred_leftovers(judge: Judge) -> Iterator[Finding]:
    release, course = judge.graph.release, judge.schedule.course
    stranded = {verdict.need.dependent for verdict in judge.unmet if verdict.phase.does == "delete"}
    deferred = [r for r in release.custom if r.is_deferred and not r.is_kept and r not in stranded]
    for resource in deferred if not judge.graph.policy.settings["resourcePolicy"] else ():
        holders = filter(None, (resource, release.crds.get(resource.id.group_kind)))
        if not any(course(item).is_removed for item in holders) and not judge.is_deleted_by_hook(resource):
            message = "was turned into a hook, so Helm does not delete it. No teardown Job does either"
            yield Finding("left-behind", "warning", resource, message)


def spared_resources(judge: Judge) -> Iterator[Finding]:
    for resource in (item for item in judge.graph.release.custom if a.SPARED in item.annotations):
        if not judge.schedule.course(resource).is_removed and not resource.is_kept:
            message = (
                f"has {a.NO_DELETE}, because its operator now outlasts it and its finalizer may destroy data"
            )
            yield Finding("left-behind", "warning", resource, message, cases=("not deleted",))
