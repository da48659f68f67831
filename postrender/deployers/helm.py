"""The order in which Helm installs, upgrades and removes a release."""

from postrender.deployers.base import Stage, Timing, in_steps, outlives_deletion
from postrender.kube.annotations import HELM_EVENTS, HOOK_DELETE_POLICY
from postrender.kube.kinds import KIND_ORDER
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.model import Need

MANIFEST = "manifest"
"""Stands beside the hook events for the moment at which ordinary objects are applied."""

_INSTALLED = frozenset({"pre-install", "post-install"})
_SURELY_BEFORE = {
    "pre-install": frozenset(),
    MANIFEST: frozenset({"pre-install"}),
    "post-install": frozenset({"pre-install"}),
    "post-upgrade": _INSTALLED | {"pre-upgrade"},
    "post-rollback": _INSTALLED | {"pre-rollback"},
    "post-delete": _INSTALLED | {"pre-delete"},
}


def events_of(resource: Resource) -> list[str]:
    if resource.in_crds_folder:
        return []
    return (
        [event for event in HELM_EVENTS if event in resource.helm_events]
        if resource.is_helm_hook
        else [MANIFEST]
    )


def is_ordinary(resource: Resource) -> bool:
    return not resource.is_helm_hook and not resource.in_crds_folder


def delete_policies(resource: Resource) -> list[str]:
    return [item.lower() for item in resource.annotation_items(HOOK_DELETE_POLICY)] or [
        "before-hook-creation"
    ]


def ran_before(resource: Resource, event: str) -> bool:
    return bool(resource.helm_events & _SURELY_BEFORE.get(event, _INSTALLED))


def timing(need: Need, event: str) -> Timing:
    other = need.prerequisite
    if other.in_crds_folder:
        return Timing.EARLIER
    if not other.is_helm_hook:
        if event == "post-delete" and not other.is_kept and not other.runs_once:
            return Timing.GONE
        return {"pre-install": Timing.LATER, MANIFEST: Timing.TOGETHER}.get(event, Timing.EARLIER)
    if event in other.helm_events:
        return Timing.TOGETHER
    if ran_before(other, event):
        removed = "hook-succeeded" in delete_policies(other) and not outlives_deletion(need)
        return Timing.GONE if removed else Timing.EARLIER
    later = "post-install" if event == MANIFEST else event.replace("pre-", "post-")
    return Timing.LATER if later in other.helm_events else Timing.NEVER


class Helm:
    def __init__(self, major: int, waits: bool) -> None:
        self.name = "Helm 3" if major == 3 else "Flux" if waits else "Helm"
        self.waits = waits
        webhooks = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"] if major > 3 else []
        self._ranks = {kind: rank for rank, kind in enumerate(["PriorityClass", *KIND_ORDER, *webhooks])}

    def is_hook(self, resource: Resource) -> bool:
        return resource.is_helm_hook

    def kind_order(self, resource: Resource) -> tuple[int, str]:
        return self._ranks.get(resource.kind, len(self._ranks)), resource.kind

    def hook_order(self, resource: Resource) -> tuple[int, str, tuple[int, str], int]:
        return resource.weight, resource.name, self.kind_order(resource), resource.key

    def hooks(self, release: Release, event: str) -> list[Resource]:
        return sorted((hook for hook in release if event in hook.helm_events), key=self.hook_order)

    def precedes(self, first: Resource, second: Resource, event: str) -> bool:
        """On a first install, whether `first` is there when `second` is sent in `event`."""
        if first.in_crds_folder or ran_before(first, event):
            return True
        if not first.is_helm_hook:
            return (
                self.kind_order(first) < self.kind_order(second)
                if event == MANIFEST
                else event != "pre-install"
            )
        return event in first.helm_events and self.hook_order(first) < self.hook_order(second)

    def stages(self, release: Release) -> list[Stage]:
        def hooks(operation: str, event: str) -> list[Stage]:
            return in_steps(operation, event, [(hook.weight, hook) for hook in self.hooks(release, event)])

        ordinary = sorted(filter(is_ordinary, release), key=self.kind_order)
        removed = [resource for resource in reversed(ordinary) if not resource.is_kept]
        removed.sort(key=lambda resource: resource.kind not in self._ranks)
        stages = [
            Stage("install", "crds/", None, [resource for resource in release if resource.in_crds_folder])
        ]
        for operation, verb in (("install", "install"), ("upgrade", "upgrade"), ("uninstall", "delete")):
            main = Stage(operation, MANIFEST, None, removed if verb == "delete" else ordinary)
            stages += [*hooks(operation, f"pre-{verb}"), main, *hooks(operation, f"post-{verb}")]
        stages += [
            *hooks("rollback", "pre-rollback"),
            *hooks("rollback", "post-rollback"),
            *hooks("test", "test"),
        ]
        return [stage for stage in stages if stage.resources]
