"""Picks a way of waiting that a given pod can really carry out."""

import re
from collections.abc import Iterable
from itertools import islice

from postrender.errors import Declined
from postrender.kube import Resource, dig, text
from postrender.needs.dns import resolvable
from postrender.needs.graph import Graph
from postrender.needs.mesh import mesh_marker
from postrender.needs.model import Need
from postrender.needs.waits import Unobservable, Wait, waits_for
from postrender.repairs.added.access import ASK_FOR_NAMESPACE

_URL_PORT = re.compile(r"(?:(https?)://)?[^/?]*?(?::([0-9]+))?(?:[/?].*)?")


def choose_wait(graph: Graph, need: Need, waiter: Resource) -> Wait:
    """An inferred need for an address gets no API wait in its place: nobody asked for that RBAC."""
    ways = waits_for(graph, need)
    return first_possible(graph, islice(ways, 1) if need.consequence == "crashes" else ways, waiter)


def first_possible(graph: Graph, ways: Iterable[Wait], waiter: Resource) -> Wait:
    obstacles = []
    try:
        for wait in ways:
            if not (why := obstacle(graph, wait, waiter)):
                return wait
            obstacles.append(why)
    except Unobservable as why:
        obstacles.append(str(why))
    raise Declined(obstacles[0])


def obstacle(graph: Graph, wait: Wait, waiter: Resource) -> str | None:
    assert waiter.pod
    if wait.relative and waiter.written_namespace:
        return ASK_FOR_NAMESPACE
    if wait.target:
        policy = graph.network.blocks_api(waiter)
    elif wait.address and wait.address.resource:
        for backend in graph.release.backends(wait.address.resource):
            if marker := mesh_marker(graph, backend):
                return f"{backend} is in a mesh ({marker}), whose proxy answers in its place"
        policy = graph.network.blocks_service(waiter, wait.address.resource, wait.address.port)
    else:
        parts = _URL_PORT.fullmatch(wait.subject)
        port = int(parts[2] or (443 if parts[1] == "https" else 80)) if parts else 0
        policy = graph.network.blocks_outside(waiter, port)
    if policy:
        return f"{policy} would block the connection"
    spec = waiter.pod.spec
    on_host = dig(spec, "hostNetwork") is True and text(spec, "dnsPolicy") != "ClusterFirstWithHostNet"
    if wait.address and (on_host or text(spec, "dnsPolicy") in ("Default", "None")):
        return "its pods do not use the cluster's DNS"
    if not wait.target and not resolvable(wait.subject, waiter):
        return "with its `ndots`, the wait image cannot resolve a Service. Declare a need with the full name"
    return None
