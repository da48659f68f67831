"""Webhooks and APIServices that the API server calls while nothing can answer."""

import re
from collections.abc import Iterator

from postrender.checks.lifetimes import lasts
from postrender.deployers.schedule import Schedule
from postrender.findings import Finding, Severity
from postrender.judge import Forecast, Judge
from postrender.kube import CRD, WEBHOOK_CONFIGURATIONS, Release, Resource
from postrender.kube.annotations import HOOK
from postrender.kube.webhooks import Webhook, ca_bundles, endpoints_of, fail_closed_webhooks
from postrender.needs.waits import api_wait, waits_in

_HOOK = ("metadata", "annotations", HOOK)
_ASKS_FOR_A_CA = r"inject-(?:\w+-)?ca"
_SHORTEST_CA = 200
"""In base64. The smallest certificates are twice as long."""


def _serving(release: Release, service: Resource) -> list[Resource]:
    return [*release.backends(service), service]


def outlived_backends(forecast: Forecast) -> Iterator[Finding]:
    release = forecast.release
    closed = [(item.configuration, item.endpoint) for item in forecast.graph.interceptions.webhooks]
    served = [
        (api, endpoint) for api in release.of_kind("APIService") for _, endpoint in endpoints_of(release, api)
    ]
    swept = {words for job in release.of_kind("Job") if job.role == "leftovers" for words in waits_in(job)}
    for owner, endpoint in (*closed, *served) if not forecast.settings["resourcePolicy"] else ():
        backends = _serving(release, endpoint.service) if endpoint else []
        applying = (item for item in forecast.schedules if item.is_ordinary(owner) or lasts(item, owner))
        leaving = (schedule for schedule in applying if not schedule.course(owner).is_removed)
        lost = [item for schedule in leaving for item in backends if schedule.course(item).is_removed]
        if not lost or release.deletes_by_hook(owner.kind):
            continue
        if api_wait(forecast.graph, "delete", owner.id).words not in swept:
            message = f"stays after an uninstall, but its backend {lost[0]} is deleted"
            finding = Finding("webhook-outlives-backend", "error", owner, message, path=_HOOK, other=lost[0])
            if owner.kind == "APIService":
                finding = finding._replace(rule="apiservice-outlives-backend", severity="warning")
            yield finding._replace(at_uninstall=True)


def refused_deletions(judge: Judge) -> Iterator[Finding]:
    """The removal takes a webhook's backend first, and then sends it a deletion."""
    release, schedule = judge.graph.release, judge.schedule
    is_kept = judge.graph.policy.settings["resourcePolicy"]
    for webhook in fail_closed_webhooks(release, "DELETE") if not is_kept else ():
        owner = webhook.configuration
        if not (webhook.groups and (endpoint := webhook.endpoint) and schedule.course(owner).is_removed):
            continue
        removed = (item for item in _serving(release, endpoint.service) if schedule.course(item).is_removed)
        backend = min(removed, key=lambda item: _moment(schedule, item), default=None)
        if not backend or _moment(schedule, backend) >= _moment(schedule, owner):
            continue
        if release.deletes_by_hook(owner.kind):
            continue
        if refused := next(_deleted_in_between(judge, webhook, backend), None):
            # Without a release, what is deleted, and when, is the user's choice.
            is_unsure = webhook.is_conditional or schedule.removal.pace == "as written"
            severity: Severity = "warning" if is_unsure else "error"
            message = (
                f"is deleted after its backend {backend}. In between, it blocks the deletion of {refused}"
            )
            finding = Finding("webhook-outlives-backend", severity, owner, message, path=webhook.path)
            yield finding._replace(other=backend, at_uninstall=True)


def _moment(schedule: Schedule, resource: Resource) -> tuple[object, ...]:
    """In the removal. Of objects that go at once, only the level counts."""
    turn = schedule.turn(resource, schedule.removal)
    return turn[:1] if schedule.removal.pace == "at once" else turn


def _deleted_in_between(judge: Judge, webhook: Webhook, backend: Resource) -> Iterator[Resource]:
    schedule = judge.schedule
    start, end = _moment(schedule, backend), _moment(schedule, webhook.configuration)
    for item in schedule.members(schedule.removal):
        # The API server calls no webhook about a webhook's configuration.
        is_seen = item.core_kind not in WEBHOOK_CONFIGURATIONS and webhook.intercepts(item)
        if is_seen and start < _moment(schedule, item) < end and not judge.is_deleted_by_hook(item):
            yield item


def self_blocking(forecast: Forecast) -> Iterator[Finding]:
    release = forecast.release
    for webhook in forecast.graph.interceptions.webhooks:
        owner = webhook.configuration
        sees_pods = not webhook.is_conditional and webhook.covers("", "v1", "Pod")
        for server in release.backends(webhook.endpoint.service) if sees_pods and webhook.endpoint else ():
            around = release.namespace_labels(server.namespace)
            if server.pod and webhook.selects(around, server.pod.labels):
                why = f"has the fail-closed webhook {webhook.name}, which intercepts the pods of {server}"
                yield Finding("webhook-blocks-itself", "warning", owner, why, path=webhook.path, other=server)


def placeholder_cas(judge: Judge) -> Iterator[Finding]:
    """A field that the manifest gives is the deployer's, which undoes what others write there."""
    graph, schedule = judge.graph, judge.schedule
    for owner in graph.release.of_kind(*WEBHOOK_CONFIGURATIONS, "APIService", CRD):
        if not any(0 < len(bundle) < _SHORTEST_CA for bundle in ca_bundles(owner)):
            continue
        asking = [f"the injector of {key}" for key in owner.annotations if re.search(_ASKS_FOR_A_CA, key)]
        suppliers = [*map(str, graph.ca_suppliers.get(owner.key, [])), *asking]
        if suppliers and schedule.is_ordinary(owner):
            again = schedule.operation_names.get(schedule.again, "upgrade")
            message = f"has a placeholder in caBundle. Each {again} writes it over the CA from {suppliers[0]}"
            # Otherwise the CA is missing only for a moment in an upgrade.
            severity: Severity = "warning" if schedule.self_heals else "note"
            yield Finding("placeholder-ca", severity, owner, message)
