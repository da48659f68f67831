"""Objects that become ready only once traffic from outside reaches the release, as in an HTTP challenge."""

from postrender.kube import Resource, walk
from postrender.needs.causes import Cause
from postrender.needs.graph import Graph
from postrender.policy.templates import expand

_INTERNAL_ENDINGS = (".svc", ".local", ".internal", ".localhost")


def awaits_traffic(graph: Graph, resource: Resource) -> bool:
    how = resource.is_custom and graph.described(resource).get("viaIngress")
    if not how or not graph.release.routes_traffic:
        return False
    hosts = [host for host, _ in expand(how["hosts"], resource)]
    if not any("." in host and not host.endswith(_INTERNAL_ENDINGS) for host in hosts):
        return False
    needs = graph.needs_of(resource)
    referred = [n.prerequisite for n in needs if n.cause is Cause.REFERENCE and n.until == "ready"]
    field = tuple(how["ifNeedHas"].split("."))
    return not referred or any(next(walk(other.data, field), None) for other in referred)
