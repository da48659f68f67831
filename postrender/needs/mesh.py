"""Whether a service mesh gives a pod a sidecar, by the markers that the policy lists."""

from postrender.kube import Resource
from postrender.needs.graph import Graph
from postrender.policy.matching import any_fits


def mesh_marker(graph: Graph, workload: Resource) -> str | None:
    """The label or annotation, of the pod or else of its Namespace, that asks for a sidecar."""
    if not workload.pod:
        return None
    settings = graph.policy.settings
    own = {**workload.pod.annotations, **workload.pod.labels}
    if any(own.get(key) == value for key, value in settings["meshOptOut"].items()):
        return None
    namespace = graph.release.named("Namespace", workload.namespace, workload)
    inherited = {**namespace.annotations, **namespace.labels} if namespace else {}
    markers = {**inherited, **own}
    for key, values in settings["meshInjection"].items():
        if key in markers and any_fits([markers[key]], values):
            return f"{key}: {markers[key]}"
    return None
