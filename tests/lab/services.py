"""Cluster DNS and kube-proxy: a Service's name resolves, and its address answers while a pod is ready."""

import ipaddress
import ssl
import threading

from tests.lab.backend import Backend
from tests.lab.objects import dig, name_of

_HEADLESS_RANGE = ipaddress.ip_network("127.78.0.0/16")


class Services:
    def __init__(self, network, api, folder):
        self._network = network
        self._api = api
        self._folder = folder
        self._folder.mkdir(parents=True)
        self._lock = threading.Lock()
        self.real_ports = set()  # on which a real server listens
        self._backends = {}
        self._headless = {}
        self._records = []
        self._written = {}

    def hosts_file(self, namespace):
        """The /etc/hosts of the pods in a namespace, kept up to date from now on."""
        with self._lock:
            self._write_hosts(namespace)
        return self._folder / namespace

    def sync(self, pods):
        with self._lock:
            records, wanted = [], {}
            for service in self._api.list("Service"):
                ready = [pod for pod in pods() if pod.ready and _selects(service, pod)]
                if address := self._address(service, ready):
                    records.append((address, service["metadata"]["namespace"], _names(service, ready)))
                if address and ready:
                    ports = (port for port in _ports(service) if port not in self.real_ports)
                    wanted |= {(address, port): (service, ready[0]) for port in ports}
            self._listen(wanted)
            self._records = records
            for namespace in self._written:
                self._write_hosts(namespace)

    def close(self):
        with self._lock:
            self._listen({})

    def _address(self, service, ready):
        if not _is_headless(service):
            return service["spec"].get("clusterIP")
        address = self._headless.setdefault(
            service["metadata"]["uid"], _HEADLESS_RANGE[len(self._headless) + 1]
        )
        return str(address) if ready else None

    def _listen(self, wanted):
        for address in self._backends.keys() - wanted.keys():
            self._backends.pop(address).close()
        for address in wanted.keys() - self._backends.keys():
            service, pod = wanted[address]
            hosts = _spellings(name_of(service), pod.namespace, pod.namespace)
            try:
                certificate = pod.mounted_certificate() or pod.authority.issue(hosts)
                self._backends[address] = Backend(self._network, address, *certificate)
            except ssl.SSLError:
                # The corpus has placeholders where its charts had private keys.
                self._backends[address] = Backend(self._network, address, *pod.authority.issue(hosts))

    def _write_hosts(self, seen_from):
        text = "127.0.0.1 localhost\n" + "".join(
            f"{address} {' '.join(_spellings(name, namespace, seen_from))}\n"
            for address, namespace, names in self._records
            for name in names
        )
        if self._written.get(seen_from) != text:
            self._written[seen_from] = text
            (self._folder / ".new").write_text(text)
            (self._folder / ".new").replace(self._folder / seen_from)


def _selects(service, pod):
    selector = service["spec"].get("selector")
    labels = dig(pod.manifest, "metadata", "labels", default={})
    return (
        selector and pod.namespace == service["metadata"]["namespace"] and selector.items() <= labels.items()
    )


def _is_headless(service):
    return service["spec"].get("clusterIP") == "None"


def _ports(service):
    return [port["port"] for port in service["spec"].get("ports", []) if port["protocol"] == "TCP"]


def _names(service, ready):
    members = [f"{pod.name}.{name_of(service)}" for pod in ready if _is_headless(service)]
    return [name_of(service), *members]


def _spellings(name, namespace, seen_from):
    qualified = [f"{name}.{namespace}{suffix}" for suffix in ("", ".svc", ".svc.cluster.local")]
    return [*qualified, name] if namespace == seen_from else qualified
