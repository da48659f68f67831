"""Whether a cluster that can pull the chart's images can also pull the one that is added."""

from collections.abc import Iterator

from postrender.findings import Finding, listed
from postrender.judge import Forecast
from postrender.kube.pods import registry_of


def added_image(outcome: Forecast) -> Iterator[Finding]:
    user = next((item for item in outcome.release.workloads if item.pod and item.pod.waiter), None)
    if not user or outcome.graph.policy.states("image"):
        return
    image = outcome.settings["image"]
    registries = outcome.release.registries
    if registries and registry_of(image) not in registries:
        message = f"runs the added image {image}, but the chart pulls only from {listed(registries)}"
        yield Finding("added-image", "warning" if len(registries) == 1 else "note", user, message)
