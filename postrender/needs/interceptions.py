"""The objects whose creation a webhook may see, found without trying every pair."""

from collections import defaultdict
from collections.abc import Iterator

from postrender.kube.fields import mapping
from postrender.kube.kinds import KIND_ORDER, WEBHOOK_CONFIGURATIONS
from postrender.kube.records import lazy
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.kube.selectors import LabelIndex
from postrender.kube.webhooks import Webhook, fail_closed_webhooks

_EVERYWHERE, _CLUSTER = "*", "/"
_Shelf = dict[str, dict[tuple[str, str], LabelIndex[Resource]]]
"""By API group, then by version and kind."""


class Interceptions:
    def __init__(self, release: Release, sorted_by_kind: bool) -> None:
        self._release = release
        self.webhooks = [webhook for webhook in fail_closed_webhooks(release) if webhook.endpoint]
        self.keys = [resource.key for resource in self._candidates(sorted_by_kind)] if self.webhooks else []
        """Of the objects in question. Only through these does a weight or wave bear on the needs."""

    def of(self, webhook: Webhook) -> Iterator[Resource]:
        groups = webhook.groups
        selector = mapping(webhook.data, "namespaceSelector")
        # No namespace selector exempts a cluster-scoped object.
        for scope in [_CLUSTER, *self._namespaces.select(selector)] if selector else [_EVERYWHERE]:
            shelf = self._shelves.get(scope, {})
            for group in sorted(shelf if "*" in groups else filter(shelf.__contains__, groups)):
                for (version, kind), index in shelf[group].items():
                    if webhook.covers(self._release, group, version, kind):
                        yield from index.select(mapping(webhook.data, "objectSelector"))

    @lazy
    def _namespaces(self) -> LabelIndex[str]:
        names = (name for name in self._shelves if name not in (_EVERYWHERE, _CLUSTER))
        return LabelIndex((name, self._release.namespace_labels(name)) for name in names)

    @lazy
    def _shelves(self) -> dict[str, _Shelf]:
        release = self._release
        entries = defaultdict(list)
        for resource in (release.by_key[key] for key in self.keys):
            scope, labels = resource.namespace, resource.labels
            if resource.core_kind == "Namespace":
                scope, labels = resource.name, release.namespace_labels(resource.name)
            elif not release.catalog.api(resource.group, resource.kind).namespaced:
                scope = _CLUSTER
            for name in {_EVERYWHERE, scope}:
                entries[name, resource.group, resource.version, resource.kind].append((resource, labels))
        shelves: dict[str, _Shelf] = {}
        for (scope, group, version, kind), found in entries.items():
            shelves.setdefault(scope, {}).setdefault(group, {})[version, kind] = LabelIndex(found)
        return shelves

    def _candidates(self, sorted_by_kind: bool) -> Iterator[Resource]:
        """All but those that kind order puts ahead of every configuration anyway."""
        configurations = self._release.of_kind(*WEBHOOK_CONFIGURATIONS)
        has_hook = any(configuration.is_any_hook for configuration in configurations)
        early = set(KIND_ORDER) if sorted_by_kind and not has_hook else set()
        first_wave = min(configuration.wave for configuration in configurations)
        groups = {group for webhook in self.webhooks for group in webhook.groups}
        for resource in (item for item in self._release if item.group in groups or "*" in groups):
            is_ahead = resource.kind in early and resource.wave <= first_wave and not resource.is_any_hook
            if not is_ahead and resource.core_kind not in WEBHOOK_CONFIGURATIONS:
                yield resource
