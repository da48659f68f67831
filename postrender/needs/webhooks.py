"""What webhooks and APIServices need, and what the objects that must pass them need in turn."""

from collections import defaultdict
from collections.abc import Iterator

from postrender.kube.catalog import storage_version
from postrender.kube.fields import dig, mapping, walk
from postrender.kube.kinds import CRD, WEBHOOK_CONFIGURATIONS
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.kube.webhooks import Endpoint, endpoint_of, fail_closed_webhooks
from postrender.needs.interceptions import Interceptions
from postrender.needs.model import Address, Cause, Need, Until
from postrender.needs.operators import WRITE, allows
from postrender.needs.products import Products, finished
from postrender.policy.matching import matches
from postrender.policy.templates import expand

_CONVERSION = ("spec", "conversion", "webhook", "clientConfig")


def address_of(endpoint: Endpoint) -> Address:
    return Address(endpoint.service.id, endpoint.port, endpoint.service.written_namespace, endpoint.service)


def ca_suppliers(release: Release, products: Products) -> dict[int, list[Resource]]:
    """By the key of each webhook configuration, APIService or converting CRD."""
    receivers = release.of_kind(*WEBHOOK_CONFIGURATIONS, "APIService")
    receivers += [crd for crd in release.of_kind(CRD) if dig(crd.data, *_CONVERSION)]
    by_name: dict[str, list[Resource]] = defaultdict(list)
    by_annotation: dict[tuple[str, str], list[Resource]] = defaultdict(list)
    for receiver in receivers:
        by_name[receiver.name].append(receiver)
        for annotation in receiver.annotations.items():
            by_annotation[annotation].append(receiver)
    suppliers: dict[int, list[Resource]] = defaultdict(list)
    for supplier, entry in products.described:
        if how := entry.get("suppliesCA"):
            found = [r for match in how.get("to", []) for r in receivers if matches(match, r)]
            found += by_annotation.get((how.get("namedBy", ""), f"{supplier.namespace}/{supplier.name}"), [])
            found += [r for name, _ in expand(how.get("name", ""), supplier) for r in by_name.get(name, [])]
            for receiver in dict.fromkeys(found):
                suppliers[receiver.key].append(supplier)
    patchers = _undescribed_patchers(release, {resource.key for resource, _ in products.described})
    for configuration in release.of_kind(*WEBHOOK_CONFIGURATIONS) if patchers else ():
        bundles = [
            bundle for _, bundle in walk(configuration.data, ("webhooks", "*", "clientConfig", "caBundle"))
        ]
        if configuration.key not in suppliers and not any(bundles):
            suppliers[configuration.key] = [job for job in patchers if job.chart == configuration.chart]
    return suppliers


def _undescribed_patchers(release: Release, described: set[int]) -> list[Resource]:
    """A post-install Job with the express right to edit webhook configurations is there to set their CA."""
    group, plurals = "admissionregistration.k8s.io", [kind.lower() + "s" for kind in WEBHOOK_CONFIGURATIONS]
    return [
        job
        for job in release.of_kind("Job")
        if "post-install" in job.helm_events and job.key not in described and not job.role
        if any(
            allows(rule, group, plural, WRITE) and not allows(rule, group, "*", WRITE)
            for rule in release.permissions(job)
            for plural in plurals
        )
    ]


def backend_needs(release: Release, suppliers: dict[int, list[Resource]]) -> Iterator[Need]:
    for owner in release.of_kind(*WEBHOOK_CONFIGURATIONS, "APIService"):
        clients = ("spec",) if owner.kind == "APIService" else ("webhooks", "*", "clientConfig")
        for path, client in walk(owner.data, clients):
            if endpoint := endpoint_of(release, owner, mapping(client)):
                yield Need(owner, endpoint.service, "exists", Cause.BACKEND, "its requests go there", path)
                for backend in release.backends(endpoint.service):
                    yield Need(owner, backend, "exists", Cause.BACKEND, f"it serves {endpoint.service}", path)
        for supplier in suppliers.get(owner.key, []):
            yield Need(owner, supplier, finished(supplier), Cause.CA, "it supplies the CA")


def admission_needs(
    release: Release, suppliers: dict[int, list[Resource]], sorted_by_kind: bool
) -> Iterator[Need]:
    """Whether the configuration is in force when the object arrives is for each deployer's model to say."""
    interceptions = Interceptions(release, sorted_by_kind)
    for webhook in fail_closed_webhooks(release):
        if webhook.endpoint:
            reason = f"webhook {webhook.name} of {webhook.configuration} fails closed"
            for resource in interceptions.of(webhook):
                yield from _passing(
                    release, resource, webhook.configuration, webhook.endpoint, suppliers, reason
                )
    for resource in release.custom:
        crd = release.crds.get((resource.group, resource.kind))
        if crd and (endpoint := endpoint_of(release, crd, mapping(crd.data, *_CONVERSION))):
            # An object in the storage version is stored without a call to the webhook.
            until: Until = "exists" if resource.version == storage_version(crd.data) else "ready"
            for need in _passing(release, resource, crd, endpoint, suppliers, f"{crd} converts by webhook"):
                yield need if until == "ready" else need._replace(until=until)


def _passing(
    release: Release,
    resource: Resource,
    via: Resource,
    endpoint: Endpoint,
    suppliers: dict[int, list[Resource]],
    reason: str,
) -> Iterator[Need]:
    for backend in release.backends(endpoint.service):
        yield Need(resource, backend, "ready", Cause.WEBHOOK, reason, (), via, address_of(endpoint))
    for supplier in suppliers.get(via.key, []):
        yield Need(
            resource, supplier, finished(supplier), Cause.WEBHOOK, f"{reason}, and takes its CA", (), via
        )
