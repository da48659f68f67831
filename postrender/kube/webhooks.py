"""Admission webhooks, and which requests they intercept."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from postrender.kube.fields import Data, mapping, mappings, number, text, texts, walk
from postrender.kube.kinds import WEBHOOK_CONFIGURATIONS
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.kube.selectors import selects
from postrender.stream import Path

CONVERSION = ("spec", "conversion", "webhook", "clientConfig")


class Endpoint(NamedTuple):
    service: Resource
    port: int


def endpoint_of(release: Release, owner: Resource, client: Data) -> Endpoint | None:
    """The stream's Service behind a webhook's or an APIService's client configuration."""
    reference = mapping(client, "service")
    identity = release.identify("Service", text(reference, "namespace"), text(reference, "name"))
    service = release.find(identity, owner)
    return Endpoint(service, number(reference, "port") or 443) if service else None


def lacks_ca(owner: Resource) -> bool:
    """Of a configuration or CRD. Some charts put an encoded line break there, for a Job to replace."""
    pattern = (
        ("webhooks", "*") if owner.core_kind in WEBHOOK_CONFIGURATIONS else ("spec", "conversion", "webhook")
    )
    return all(
        len(text(hook, "clientConfig", "caBundle")) <= len("Cg==") for _, hook in walk(owner.data, pattern)
    )


class Webhook(NamedTuple):
    configuration: Resource
    data: Data
    path: Path
    endpoint: Endpoint | None

    @property
    def name(self) -> str:
        return text(self.data, "name")

    @property
    def groups(self) -> set[str]:
        return {group for rule in mappings(self.data, "rules") for group in texts(rule, "apiGroups")}

    @property
    def fails_closed(self) -> bool:
        default = "Ignore" if self.configuration.version == "v1beta1" else "Fail"
        return (text(self.data, "failurePolicy") or default) == "Fail"

    def covers(self, release: Release, group: str, version: str, kind: str) -> bool:
        """Whether the rules take in the creation of this kind."""
        api = release.catalog.api(group, kind)
        exact = text(self.data, "matchPolicy") == "Exact"
        return any(
            {"*", "CREATE"} & {*texts(rule, "operations")}
            and {"*", group} & {*texts(rule, "apiGroups")}
            and (not exact or {"*", version} & {*texts(rule, "apiVersions")})
            and {"*", "*/*", api.plural} & {*texts(rule, "resources")}
            and text(rule, "scope") in ("", "*", "Namespaced" if api.namespaced else "Cluster")
            for rule in mappings(self.data, "rules")
        )

    def intercepts(self, release: Release, resource: Resource) -> bool:
        """No namespace selector exempts a cluster-scoped object."""
        if not self.covers(release, resource.group, resource.version, resource.kind):
            return False
        if release.catalog.api(resource.group, resource.kind).namespaced:
            return self.selects(release.namespace_labels(resource.namespace), resource.labels)
        return selects(mapping(self.data, "objectSelector"), resource.labels)

    def selects(self, namespace_labels: Mapping[str, str], labels: Mapping[str, str]) -> bool:
        in_namespace = selects(mapping(self.data, "namespaceSelector"), namespace_labels)
        return in_namespace and selects(mapping(self.data, "objectSelector"), labels)


def fail_closed_webhooks(release: Release) -> Iterator[Webhook]:
    for configuration in release.of_kind(*WEBHOOK_CONFIGURATIONS):
        for path, data in walk(configuration.data, ("webhooks", "*")):
            endpoint = endpoint_of(release, configuration, mapping(data, "clientConfig"))
            webhook = Webhook(configuration, mapping(data), path, endpoint)
            if webhook.fails_closed:
                yield webhook
