"""The order in which Argo CD syncs and deletes an Application."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

from postrender.deployers.schedule import Marks, Phase, Position, Schedule, Step
from postrender.kube import annotations as a
from postrender.kube.fields import dig, text
from postrender.kube.kinds import CRD, KIND_ORDER
from postrender.kube.resource import Resource

_PRE_SYNC = Phase("install", "PreSync", hooks="before", unit="wave", awaits="health")
_SYNC = Phase("install", "Sync", unit="wave", awaits="health")
_POST_SYNC = Phase("install", "PostSync", hooks="after", unit="wave", awaits="health")
_CLEARING = Phase("install", "its delete policy", does="delete", hooks="after", pace="at once")
_PRE_DELETE = Phase("uninstall", "PreDelete", hooks="before", pace="at once", awaits="jobs")
_CASCADE = Phase(
    "uninstall",
    "the deletion of the Application",
    does="delete",
    unit="wave",
    pace="at once",
    awaits="removal",
)
_POST_DELETE = Phase("uninstall", "PostDelete", hooks="after", pace="at once", awaits="jobs")
_LAST_CLEARING = _CLEARING._replace(operation="uninstall")
_SYNCING = _PRE_SYNC, _SYNC, _POST_SYNC

_HELM_EVENTS = {
    _PRE_SYNC: ("pre-install", "pre-upgrade"),
    _POST_SYNC: ("post-install", "post-upgrade"),
    _PRE_DELETE: ("pre-delete",),
    _POST_DELETE: ("post-delete",),
}
_OVERRIDING = frozenset({"PreSync", "Sync", "PostSync", "SyncFail", "Skip"})
"""With one of these, the object's Helm events no longer count for a sync."""
_POLICIES = {
    "before-hook-creation": "BeforeHookCreation",
    "hook-succeeded": "HookSucceeded",
    "hook-failed": "HookFailed",
}
_RANKS = {kind: rank for rank, kind in enumerate(KIND_ORDER)}


def _delete_policies(hook: Resource) -> set[str]:
    named = {*hook.annotation_items(a.ARGO_DELETE_POLICY)} & {*_POLICIES.values()}
    inherited = {_POLICIES[item] for item in hook.annotation_items(a.HOOK_DELETE_POLICY) if item in _POLICIES}
    return named | inherited or {"BeforeHookCreation"}


class ArgoCd(Schedule):
    name = "Argo CD"
    phases = *_SYNCING, _CLEARING, _PRE_DELETE, _CASCADE, _POST_DELETE, _LAST_CLEARING
    reads = a.ARGO_HOOK, a.HOOK, a.ARGO_DELETE_POLICY, a.HOOK_DELETE_POLICY, a.RESOURCE_POLICY, a.SYNC_OPTIONS
    level_keys = a.SYNC_WAVE, a.HOOK_WEIGHT
    operation_names = {"install": "sync"}  # noqa: RUF012
    self_heals = True

    def takes(self, phase: Phase, resource: Resource) -> bool:
        if phase.does == "create":
            return self._creates(phase, resource)
        is_synced = any(self._creates(phase, resource) for phase in _SYNCING)
        is_cleared = self.is_hook(resource) and "HookSucceeded" in _delete_policies(resource)
        if phase.hooks:
            return is_cleared and (is_synced if phase == _CLEARING else self._creates(_POST_DELETE, resource))
        survives = (
            resource.core_kind == CRD
            or "keep" in resource.annotation_items(a.RESOURCE_POLICY)
            or "Delete=false" in resource.annotation_items(a.SYNC_OPTIONS)
        )
        return not survives and ((is_synced and not is_cleared) or self._creates(_PRE_DELETE, resource))

    def _creates(self, phase: Phase, resource: Resource) -> bool:
        if not self.is_hook(resource):
            return phase == _SYNC
        named = resource.annotation_items(a.ARGO_HOOK)
        inherits = phase not in _SYNCING or _OVERRIDING.isdisjoint(named)
        events = resource.annotation_items(a.HOOK) if inherits else ()
        return phase.name in named or any(event in events for event in _HELM_EVENTS.get(phase, ()))

    def turn(self, resource: Resource, phase: Phase) -> tuple[Any, ...]:
        rank = _RANKS.get(resource.kind, len(_RANKS))
        sign = -1 if phase == _CASCADE else 1
        return sign * resource.wave, sign * rank, resource.name

    def level(self, resource: Resource) -> int:
        return resource.wave

    def is_hook(self, resource: Resource) -> bool:
        marks = resource.annotations
        return a.ARGO_HOOK in marks or marks.get(a.HOOK, "crd-install") != "crd-install"

    def awaits(self, resource: Resource, phase: Phase) -> bool:
        is_spared = phase == _SYNC and resource.wave == self._unawaited_wave and not self.is_hook(resource)
        return not is_spared and super().awaits(resource, phase)

    @cached_property
    def _unawaited_wave(self) -> int | None:
        """A sync ends without a look at its last wave, unless that holds a hook and is not the only one."""
        if self.members(_POST_SYNC):
            return None
        waves = {resource.wave for resource in self.members(_SYNC)}
        last = max(waves, default=0)
        is_hooked = any(self.is_hook(resource) and resource.wave == last for resource in self.members(_SYNC))
        return None if is_hooked and (len(waves) > 1 or self.members(_PRE_SYNC)) else last

    def prepares(self, resource: Resource) -> bool:
        return resource.core_kind in (CRD, "Namespace")

    def steps(self) -> list[Step]:
        """What it prepares is moved directly in front of its first user, into that one's phase and wave."""
        steps = super().steps()
        tasks = [
            (step[:2], resource) for step in steps if step.phase in _SYNCING for resource in step.resources
        ]
        pending = {resource for _, resource in tasks if self.prepares(resource)}
        home = self.release.namespace.name
        hoisted, ordered = set(), []
        for place, resource in tasks:
            namespace = self.release.named("Namespace", resource.namespace or home, resource)
            for used in (namespace, self.release.crds.get((resource.group, resource.kind))):
                if used in pending and used is not resource:
                    pending.remove(used)
                    hoisted.add(used)
                    ordered.append((place, used))
            pending.discard(resource)
            if resource in hoisted:
                hoisted.remove(resource)
            else:
                ordered.append((place, resource))
        synced = [
            Step(place[0], place[1], [task[1] for task in group])
            for place, group in groupby(ordered, lambda task: task[0])
        ]
        return synced + [step for step in steps if step.phase not in _SYNCING]

    def renews(self, resource: Resource) -> bool:
        if self.is_hook(resource):
            return "BeforeHookCreation" in _delete_policies(resource)
        return {"Replace=true", "Force=true"} <= {*resource.annotation_items(a.SYNC_OPTIONS)}

    def dry_runs(self, resource: Resource) -> bool:
        is_exempt = a.SKIP_DRY_RUN in resource.annotation_items(a.SYNC_OPTIONS)
        return bool(self.course(resource).installed) and not is_exempt

    def stall(self, resource: Resource) -> str | None:
        kind = resource.core_kind
        if kind == "Ingress" or (kind == "Service" and text(resource.data, "spec", "type") == "LoadBalancer"):
            return "is healthy only once it has an address"
        if kind == "HorizontalPodAutoscaler":
            return "is Degraded until it has metrics"
        switch = "paused" if kind == "Deployment" else "suspend" if kind == "Job" else None
        return (
            "is suspended, and so never healthy"
            if switch and dig(resource.data, "spec", switch) is True
            else None
        )

    def unknown_hooks(self, resource: Resource) -> Iterator[tuple[str, str, Sequence[str]]]:
        known = (*a.HELM_EVENTS, "test-success", "test-failure", "crd-install")
        yield from (
            (a.HOOK, name, a.HELM_EVENTS) for name in resource.annotation_items(a.HOOK) if name not in known
        )
        names = resource.annotation_items(a.ARGO_HOOK)
        yield from ((a.ARGO_HOOK, name, a.ARGO_HOOKS) for name in names if name not in a.ARGO_HOOKS)

    def hook_at(self, phases: Sequence[Phase], level: int) -> Position:
        marks = {
            a.ARGO_HOOK: ",".join(phase.name for phase in phases),
            a.ARGO_DELETE_POLICY: "BeforeHookCreation,HookSucceeded",
            a.SYNC_WAVE: str(level),
        }
        return Position(marks, marks)

    def marks_in_main(self, hook: Resource, instead_of: Phase) -> Marks:
        kept = [name for name in hook.annotation_items(a.ARGO_HOOK) if name != instead_of.name]
        return {a.ARGO_HOOK: ",".join([_SYNC.name, *kept])}

    def marks_ahead_of(self, hooks: Sequence[Resource], marks: Marks) -> Marks:
        """A hook may have phases and a wave of its own. What is made in PreSync lasts for the whole sync."""
        events = {*a.items(marks[a.HOOK])}
        for hook in hooks:
            own = [p for p in self.course(hook).created if p.name in hook.annotation_items(a.ARGO_HOOK)]
            events |= {_HELM_EVENTS[_PRE_SYNC if phase in _SYNCING else phase][0] for phase in own}
        marks = marks | {a.HOOK: ",".join(event for event in a.HELM_EVENTS if event in events)}
        waves = [hook.wave for hook in hooks if any(phase.hooks for phase in self.course(hook).installed)]
        is_late = waves and min(waves) <= int(marks[a.HOOK_WEIGHT])
        return marks | {a.SYNC_WAVE: str(min(waves) - 1)} if is_late else marks
