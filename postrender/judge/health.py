"""What an object's health does, under a deployer that waits for it."""

from postrender.deployers.schedule import Schedule
from postrender.kube import Resource
from postrender.needs.graph import Graph
from postrender.needs.ingress import awaits_traffic


def health_of(graph: Graph, resource: Resource) -> str | None:
    """The policy's word for a custom resource. Without one, only a step of its own is known to be safe."""
    if not resource.is_custom:
        return None
    entries = graph.policy.entries_for(resource)
    return next((part.value["health"] for part in reversed(entries) if "health" in part.value), None)


def stalls(graph: Graph, schedule: Schedule, resource: Resource) -> str | None:
    """Why the object may never be healthy, in whatever order it comes."""
    if not resource.is_custom:
        is_unused = resource.core_kind == "PersistentVolumeClaim" and not graph.needs_on(resource)
        pending = "may stay Pending, because no pod of the chart uses it"
        return pending if is_unused else schedule.stall(resource)
    if awaits_traffic(graph, resource):
        return "may be ready only once traffic reaches the release"
    if health_of(graph, resource) == "unsteady":
        return "is Degraded or Suspended at times in its normal life"
    return None
