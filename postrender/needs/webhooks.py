"""What webhooks and APIServices need, and what the objects that must pass them need in turn."""

from collections.abc import Iterator

from postrender.kube.catalog import storage_version
from postrender.kube.fields import mapping, walk
from postrender.kube.kinds import WEBHOOK_CONFIGURATIONS
from postrender.kube.resource import Resource
from postrender.kube.webhooks import CONVERSION, Endpoint, endpoint_of
from postrender.needs.model import Address, Cause, Need, Until
from postrender.needs.products import finished
from postrender.needs.survey import Survey


def address_of(endpoint: Endpoint) -> Address:
    return Address(endpoint.service.id, endpoint.port, endpoint.service.written_namespace, endpoint.service)


def backend_needs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for owner in release.of_kind(*WEBHOOK_CONFIGURATIONS, "APIService"):
        clients = ("spec",) if owner.kind == "APIService" else ("webhooks", "*", "clientConfig")
        for path, client in walk(owner.data, clients):
            if endpoint := endpoint_of(release, owner, mapping(client)):
                yield Need(owner, endpoint.service, "exists", Cause.BACKEND, "its requests go there", path)
                for backend in release.backends(endpoint.service):
                    yield Need(owner, backend, "exists", Cause.BACKEND, f"it serves {endpoint.service}", path)
        for supplier in survey.ca_suppliers.get(owner.key, []):
            yield Need(owner, supplier, finished(supplier), Cause.CA, "it supplies the CA")


def admission_needs(survey: Survey) -> Iterator[Need]:
    """Whether the configuration is in force when the object arrives is for each deployer's model to say."""
    release = survey.release
    for webhook in survey.interceptions.webhooks:
        assert webhook.endpoint
        reason = f"webhook {webhook.name} of {webhook.configuration} fails closed"
        for resource in survey.interceptions.of(webhook):
            yield from _passing(survey, resource, webhook.configuration, webhook.endpoint, reason)
    for resource in release.custom:
        crd = release.crds.get((resource.group, resource.kind))
        if crd and (endpoint := endpoint_of(release, crd, mapping(crd.data, *CONVERSION))):
            # An object in the storage version is stored without a call to the webhook.
            until: Until = "exists" if resource.version == storage_version(crd.data) else "ready"
            for need in _passing(survey, resource, crd, endpoint, f"{crd} converts by webhook"):
                yield need if until == "ready" else need._replace(until=until)


def _passing(
    survey: Survey, resource: Resource, via: Resource, endpoint: Endpoint, reason: str
) -> Iterator[Need]:
    for backend in survey.release.backends(endpoint.service):
        yield Need(resource, backend, "ready", Cause.WEBHOOK, reason, (), via, address_of(endpoint))
    for supplier in survey.ca_suppliers.get(via.key, []):
        yield Need(
            resource, supplier, finished(supplier), Cause.WEBHOOK, f"{reason}, and takes its CA", (), via
        )
