"""The targets: who applies the output, and so what may be done to it."""

from typing import NamedTuple

from postrender.deployers import argocd_hazards, kubectl
from postrender.deployers.argocd import ArgoCd
from postrender.deployers.base import Deployer
from postrender.deployers.helm import Helm
from postrender.deployers.helm_hazards import HelmJudge
from postrender.findings import Finding
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph


class Target(NamedTuple):
    name: str
    helm: Helm | None = None
    argocd: ArgoCd | None = None
    adds_jobs: bool = False
    sees_hooks: bool = True

    @property
    def deployers(self) -> list[Deployer]:
        return [deployer for deployer in (self.helm, self.argocd) if deployer] or [kubectl.Kubectl()]

    @property
    def is_plain(self) -> bool:
        return not self.helm and not self.argocd

    def is_hook(self, resource: Resource) -> bool:
        """For every deployer of the target."""
        return all(deployer.is_hook(resource) for deployer in self.deployers)

    def hazards(self, graph: Graph) -> list[Finding]:
        return [
            *(HelmJudge(self.helm, graph).hazards() if self.helm else ()),
            *(argocd_hazards.hazards(graph) if self.argocd else ()),
            *(kubectl.hazards(graph) if self.is_plain else ()),
        ]


TARGETS = {
    target.name: target
    for target in (
        Target("all", Helm(4, waits=False), ArgoCd()),
        Target("helm", Helm(4, waits=False), adds_jobs=True),
        Target("flux", Helm(4, waits=True), adds_jobs=True),
        Target("argocd", None, ArgoCd(), adds_jobs=True),
        Target("helm3", Helm(3, waits=False), sees_hooks=False),
        Target("kubectl"),
    )
}
