"""What a Service offers."""

from postrender.kube.fields import dig, mapping, mappings, number, text
from postrender.kube.resource import Resource


class ServiceSpec:
    def __init__(self, service: Resource) -> None:
        spec = mapping(service.data, "spec")
        self._ports = mappings(spec, "ports")
        tcp = (number(port, "port") for port in self._ports if text(port, "protocol") in ("", "TCP"))
        self.tcp_ports = [port for port in tcp if port]
        self.is_headless = text(spec, "clusterIP") == "None"
        self.publishes_unready = bool(dig(spec, "publishNotReadyAddresses"))

    def target_of(self, port: int) -> object:
        """The number or name of the container's port."""
        targets = (item.get("targetPort") for item in self._ports if item.get("port") == port)
        return next(targets, None) or port
