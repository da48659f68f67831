"""Services that a pod connects to. A mention is not a need: only a probe or a data store's port makes one."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from postrender.kube.fields import as_text, dotted, mappings, text, text_map, walk
from postrender.kube.pods import Container
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs import commands
from postrender.needs.model import Address, Cause, Need
from postrender.needs.services import Mention, Service, Services
from postrender.needs.survey import Survey
from postrender.stream import Path

_NAMES_A_HOST = re.compile(
    r"""(?i)(?:(?:host|hostname|addr|address|server|broker|endpoint)s?|\s-h)["'\s:=\[]+$"""
)
_MAKES_CERTIFICATES = re.compile(r"(?i)cert-?gen|gen-?cert|openssl|cfssl|certtool|certificate")
_WAITS = re.compile(r"wait|check|ready")
_STARTS_WORD = re.compile(r"(?:[a-z][a-z0-9+]*://(?:[^\s/@]*@)?)?")


class _Evidence(NamedTuple):
    service: Service
    port: int | None
    strength: int
    path: Path
    reason: str
    patient: bool = False


_NAMED, _DATA_STORE, _PROBED = range(3)


def address_needs(survey: Survey) -> Iterator[Need]:
    release, services = survey.release, survey.services
    store_ports = survey.policy.settings["dataStorePorts"]
    for workload in release.workloads if services else ():
        readings = list(_readings(release, workload))
        found = [*_probed(services, workload, readings), *_named(release, services, workload, store_ports)]
        if not found:
            continue
        best: dict[object, _Evidence] = {}
        for evidence in sorted(found, key=lambda item: (-item.strength, not item.patient)):
            best.setdefault(evidence.service.id, evidence)
        waits_first = any(
            reading.polls or (item.init and _WAITS.search(item.name)) for item, reading in readings
        )
        for evidence in best.values():
            yield from _needs(release, workload, evidence, waits_first)


def sole_probes(release: Release, workload: Resource) -> list[commands.Probe]:
    """The probes of a workload that does nothing else."""
    readings = [reading for _, reading in _readings(release, workload)]
    if not all(reading.only_probes for reading in readings):
        return []
    return [probe for reading in readings for probe in reading.probes]


def _needs(release: Release, workload: Resource, evidence: _Evidence, waits_first: bool) -> Iterator[Need]:
    service, port, strength, path, reason, patient = evidence
    owner = service.owner
    is_service = owner.core_kind == "Service"
    servers = release.backends(owner) if is_service else [owner]
    if workload in servers:
        return
    # A long-running pod reconnects, unless an init container holds it back.
    binding = strength > _NAMED if workload.runs_once else strength == _PROBED and "initContainers" in path
    cause = Cause.ADDRESS if binding else Cause.MENTION
    address = (
        Address(service.id, port, owner.written_namespace, owner if is_service else None) if port else None
    )
    # A policy gives no port to a Service that may never answer, such as that of a database's replicas.
    is_left_alone = strength == _DATA_STORE and (waits_first or not (is_service or service.ports))
    patient = patient or not workload.runs_once or is_left_alone
    need = Need(
        workload, owner, "exists", cause, reason, path, None, address, "", patient, strength == _PROBED
    )
    if is_service:
        yield need
    for server in servers:
        yield need._replace(prerequisite=server, until="ready" if strength > _NAMED else "exists")


def _probed(
    services: Services, workload: Resource, readings: list[tuple[Container, commands.Reading]]
) -> Iterator[_Evidence]:
    for container, reading in readings:
        for probe in reading.probes:
            for word in probe.words if not probe.tolerant else ():
                for mention in services.mentioned(word, workload.namespace):
                    service = mention.service
                    ports = [mention.implied_port] if mention.implied_port else [*probe.ports, 5432, 80]
                    port = next((port for port in ports if service.headless or _offers(service, port)), None)
                    if port and _STARTS_WORD.fullmatch(mention.before):
                        reason = f"container {container.name} connects to {service.id} on port {port}"
                        yield _Evidence(service, port, _PROBED, container.path, reason, probe.patient)


def _offers(service: Service, port: int) -> bool:
    return port in service.ports or not service.ports


def _named(
    release: Release, services: Services, workload: Resource, store_ports: list[int]
) -> Iterator[_Evidence]:
    for path, config, content in _texts(release, workload):
        for mention in services.mentioned(content, workload.namespace):
            where, port = config or dotted(path), data_store_port(mention, store_ports)
            # A Job that makes a data store's certificate names it as a host too, and must run before it.
            if port and (mention.port or not makes_certificates(workload)):
                reason = f"{where} names {mention.service.id}, a data store on port {port}"
                yield _Evidence(mention.service, port, _DATA_STORE, path, reason)
            elif mention.port or mention.scheme or _NAMES_A_HOST.search(mention.before):
                yield _Evidence(mention.service, None, _NAMED, path, f"{where} names {mention.service.id}")


def makes_certificates(workload: Resource) -> bool:
    assert workload.pod
    runs = (f"{item.image} {' '.join(item.words)}" for item in workload.pod.containers if not item.init)
    return bool(_MAKES_CERTIFICATES.search(" ".join([workload.name, *runs])))


def data_store_port(mention: Mention, store_ports: list[int]) -> int | None:
    if port := mention.implied_port:
        return port if port in store_ports and _offers(mention.service, port) else None
    if mention.scheme or _NAMES_A_HOST.search(mention.before):
        return next((port for port in mention.service.ports if port in store_ports), None)
    return None


def _texts(release: Release, workload: Resource) -> Iterator[tuple[Path, Resource | None, str]]:
    """Commands, variables and ConfigMaps. No need rests on a Secret, so that no message can leak one."""
    assert workload.pod
    for container in workload.pod.containers:
        environment = environment_of(release, workload, container)
        yield container.path, None, commands.expand(" ".join(container.words), environment)
        if environment:
            yield (*container.path, "env"), None, "\n".join(map("=".join, environment.items()))
    for path, config in _mounted(release, workload):
        for content in text_map(config.data, "data").values():
            yield path, config, content


def _mounted(release: Release, workload: Resource) -> Iterator[tuple[Path, Resource]]:
    assert workload.pod
    for kind, name, path, _ in workload.pod.references:
        if kind == "ConfigMap" and "volumes" in path and (config := release.named(kind, name, workload)):
            yield path, config


def _readings(release: Release, workload: Resource) -> Iterator[tuple[Container, commands.Reading]]:
    assert workload.pod
    files = {
        name: content
        for _, config in _mounted(release, workload)
        for name, content in text_map(config.data, "data").items()
        if name.endswith(".sh") or content.startswith(("#!/bin/", "#!/usr/bin/env bash", "#!/usr/bin/env sh"))
    }
    for container in workload.pod.containers:
        if container.init or workload.runs_once:
            yield container, commands.read(container, environment_of(release, workload, container), files)


def environment_of(release: Release, workload: Resource, container: Container) -> dict[str, str]:
    def entries(name: str) -> dict[str, str]:
        config = release.named("ConfigMap", name, workload) if name else None
        return text_map(config.data, "data") if config else {}

    environment: dict[str, str] = {}
    for source in mappings(container.data, "envFrom"):
        prefix = text(source, "prefix")
        environment |= {
            prefix + key: value for key, value in entries(text(source, "configMapRef", "name")).items()
        }
    for _, variable in walk(container.data, ("env", "*")):
        if not (name := text(variable, "name")):
            continue
        if "valueFrom" not in variable:
            environment[name] = commands.expand(as_text(variable.get("value")), environment)
        elif text(variable, "valueFrom", "fieldRef", "fieldPath") == "metadata.namespace":
            environment[name] = workload.namespace or "release"
        elif key := text(variable, "valueFrom", "configMapKeyRef", "key"):
            environment[name] = entries(text(variable, "valueFrom", "configMapKeyRef", "name")).get(key, "")
    return environment
