"""Finds the stream's Services in text."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from postrender.kube.fields import mappings, number, text
from postrender.kube.release import Release
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.products import Products

_LABEL = re.compile(r"[a-z0-9][a-z0-9-]*")
_REST_OF_ADDRESS = re.compile(r"((?:\.[a-z0-9-]+)*)\.?(?::([0-9]{1,5}))?(?![\w-]|://)")
_SCHEME = re.compile(r"([a-z][a-z0-9+]*)://(?:[^\s/@]*@)?$")
_POD_NAME = re.compile(r"[\w$(){}-]+\.$")
_SCHEME_PORTS = {"http": 80, "https": 443}
_CONTEXT = 200


class Service(NamedTuple):
    id: ObjectId
    owner: Resource
    """The Service itself, or the object from which an operator makes it."""
    ports: list[int]
    headless: bool


class Mention(NamedTuple):
    service: Service
    port: int | None
    scheme: str
    before: str
    """The text of its line that leads up to it."""

    @property
    def implied_port(self) -> int | None:
        return self.port or _SCHEME_PORTS.get(self.scheme)


def tcp_ports(service: Resource) -> list[int]:
    ports = [
        port for port in mappings(service.data, "spec", "ports") if text(port, "protocol") in ("", "TCP")
    ]
    return [found for port in ports if (found := number(port, "port"))]


@lru_cache(maxsize=4096)
def _labels(content: str) -> frozenset[str]:
    return frozenset(_LABEL.findall(content))


class Services:
    def __init__(self, release: Release, products: Products) -> None:
        known = [
            Service(identity, product.maker, [product.port] if product.port else [], False)
            for identity, product in products.objects.items()
            if identity[:2] == ("", "Service")
        ]
        for service in release.of_kind("Service"):
            headless = text(service.data, "spec", "clusterIP") == "None"
            known.append(Service(service.id, service, tcp_ports(service), headless))
        self._known = {(service.id.name, service.id.namespace): service for service in known}
        self._names = frozenset(name for name, _ in self._known)

    def __bool__(self) -> bool:
        return bool(self._known)

    def mentioned(self, content: str, namespace: str) -> Iterator[Mention]:
        """As a pod in `namespace` would resolve them."""
        for name in sorted(_labels(content) & self._names):
            start = content.find(name)
            while start >= 0:
                if mention := self._at(content, start, name, namespace):
                    yield mention
                start = content.find(name, start + len(name))

    def _at(self, content: str, start: int, name: str, namespace: str) -> Mention | None:
        before = content[max(start - _CONTEXT, 0) : start].rpartition("\n")[2]
        rest = _REST_OF_ADDRESS.match(content, start + len(name))
        last = before[-1:]
        if not rest or last.isalnum() or last in ("-", "_") or (last == "/" and not before.endswith("//")):
            return None
        domain = rest[1].split(".")[1:]
        if domain[1:2] not in ([], ["svc"]):
            return None
        service = self._known.get((name, domain[0] if domain else namespace))
        if not service and domain[1:]:
            service = self._known.get((name, ""))
        if not service or (last == "." and not service.headless):
            return None
        before = _POD_NAME.sub("", before) if last == "." else before
        scheme = _SCHEME.search(before)
        return Mention(service, int(rest[2]) if rest[2] else None, scheme[1] if scheme else "", before)
