"""Whether a cluster that can pull the chart's images can also pull the one that is added."""

from collections.abc import Iterable, Iterator

from postrender.findings import Finding, listed
from postrender.judge import Forecast
from postrender.kube.pods import Pod


def added_image(outcome: Forecast) -> Iterator[Finding]:
    user = next((item for item in outcome.release.workloads if item.pod and item.pod.waiter), None)
    if not user or outcome.graph.policy.states("image"):
        return
    image = outcome.settings["image"]
    registries = registries_of(outcome.release.own_pods)
    if registries and _registry(image) not in registries:
        message = f"runs the added image {image}, but the chart pulls only from {listed(registries)}"
        yield Finding("added-image", "warning" if len(registries) == 1 else "note", user, message)


def registries_of(pods: Iterable[Pod]) -> list[str]:
    return sorted({_registry(container.image) for pod in pods for container in pod.containers})


def _registry(image: str) -> str:
    first, slash, _ = image.partition("/")
    is_host = slash and ("." in first or ":" in first or first == "localhost")
    return first.removeprefix("index.").removeprefix("registry-1.") if is_host else "docker.io"
