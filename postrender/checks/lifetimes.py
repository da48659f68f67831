"""Objects that live longer, or shorter, than their role allows."""

import re
from collections.abc import Iterator

from postrender.deployers import argocd, helm
from postrender.findings import Finding, Severity
from postrender.kube import annotations as a
from postrender.kube.kinds import WEBHOOK_CONFIGURATIONS
from postrender.kube.resource import Resource
from postrender.kube.webhooks import fail_closed_webhooks
from postrender.needs.mesh import mesh_marker
from postrender.repairs.model import Situation

_HOOK = ("metadata", "annotations", a.HOOK)
_APPLIED = frozenset({"pre-install", "post-install", "pre-upgrade", "post-upgrade"})
_NAMED_BY_REVISION = re.compile(r"[-.](?=[0-9a-z]*[0-9])[0-9a-z]+$")
_ENDS_ITS_SIDECAR = re.compile(r"quitquitquit|linkerd-await|scuttle|/shutdown")


def _stays(situation: Situation, resource: Resource) -> bool:
    """A hook of an install or sync that nothing removes when the hooks are done."""
    target = situation.target
    if resource.role or resource.is_deferred or argocd.is_removed_on_success(resource):
        return False
    in_sync = argocd.is_hook(resource) and bool(argocd.sync_phases(resource))
    return bool(target.helm and resource.helm_events & _APPLIED) or bool(target.argocd and in_sync)


def long_lived_hooks(situation: Situation) -> Iterator[Finding]:
    target = situation.target
    for resource in situation.release:
        if not _stays(situation, resource):
            continue
        user = next(
            (n.dependent for n in situation.graph.needs_on(resource) if n.dependent.is_long_running), None
        )
        on_upgrade = resource.helm_events & {"pre-upgrade", "post-upgrade"}
        recreated = "before-hook-creation" in helm.delete_policies(resource) and bool(
            target.argocd or on_upgrade
        )
        fate = "is recreated by every upgrade or sync" if recreated else "stays after an uninstall"
        severity: Severity = "warning" if recreated else "note"
        if resource.core_kind in ("PersistentVolumeClaim", "Namespace"):
            yield Finding(
                "long-lived-hook", severity, resource, f"is a hook, and {fate}, with all it holds", _HOOK
            )
        elif resource.core_kind in ("ServiceAccount", "Secret") and user:
            # A Secret with the same content comes back unnoticed; an account's tokens do not.
            severity = severity if resource.kind == "ServiceAccount" else "note"
            yield Finding(
                "long-lived-hook", severity, resource, f"is a hook, and {fate}, but {user} uses it", _HOOK
            )
        elif target.helm and (resource.is_long_running or resource.core_kind in WEBHOOK_CONFIGURATIONS):
            message = "is a hook, and stays after an uninstall"
            yield Finding("long-lived-hook", "warning", resource, message, _HOOK, deployer=target.helm.name)


def webhook_lifetimes(situation: Situation) -> Iterator[Finding]:
    release = situation.release
    removed = {
        (entry["kind"], entry["name"])
        for entry in situation.settings["leftovers"]
        if situation.target.adds_jobs
    }
    for webhook in fail_closed_webhooks(release):
        configuration = webhook.configuration
        backends = release.backends(webhook.endpoint.service) if webhook.endpoint else []
        survives = configuration.is_kept or (
            situation.target.helm and configuration.is_helm_hook and _stays(situation, configuration)
        )
        if survives and (configuration.kind, configuration.name) not in removed:
            for backend in [item for item in backends if not item.is_kept and not item.is_helm_hook][:1]:
                message = f"stays after an uninstall, which removes its backend {backend}"
                yield Finding("webhook-outlives-backend", "error", configuration, message, _HOOK, backend)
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
                    "webhook-blocks-itself", "warning", configuration, message, webhook.path, backend
                )


def jobs(situation: Situation) -> Iterator[Finding]:
    target = situation.target
    for job in situation.release.of_kind("Job"):
        assert job.pod
        if job.role:
            continue
        if target.argocd and job.expires and not argocd.is_hook(job):
            path = ("spec", "ttlSecondsAfterFinished")
            yield Finding("job-ttl", "warning", job, "is ordinary and has a TTL", path, deployer=argocd.NAME)
        replaced = not target.helm and "Replace=true" in job.annotation_items(a.SYNC_OPTIONS)
        if (
            not target.is_hook(job)
            and job.has_name
            and not (job.expires or replaced or _NAMED_BY_REVISION.search(job.name))
        ):
            # A chart that made it a hook for one deployer has most likely thought of the other.
            severity: Severity = "note" if argocd.is_hook(job) else "warning"
            yield Finding(
                "job-immutable", severity, job, "is ordinary and keeps its name", ("metadata", "name")
            )
        if any(deployer.is_hook(job) for deployer in target.deployers) and (
            marker := mesh_marker(situation.graph, job)
        ):
            native = any(
                "native" in key.lower() and value == "true" for key, value in job.pod.annotations.items()
            )
            if not native and not any(
                _ENDS_ITS_SIDECAR.search(" ".join(item.words)) for item in job.pod.containers
            ):
                yield Finding(
                    "mesh-keeps-job-alive",
                    "warning",
                    job,
                    f"is a hook with a sidecar ({marker})",
                    job.pod.path[:-1],
                )
        events = job.helm_events & _APPLIED
        if target.argocd and events and all("upgrade" in event for event in events) and argocd.phases_of(job):
            # After the workloads, it finds what it would find after an upgrade.
            severity = "warning" if "pre-upgrade" in events else "note"
            message = f"is a hook for {', '.join(sorted(events))} only"
            yield Finding("upgrade-hook-on-first-sync", severity, job, message, _HOOK, deployer=argocd.NAME)
