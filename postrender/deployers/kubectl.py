"""A plain apply: everything in the order of the stream, with no hooks and no waiting."""

from postrender.deployers.schedule import Phase, Schedule
from postrender.kube import Resource
from postrender.records import lazy


class Kubectl(Schedule):
    name = "kubectl"
    phases = (
        Phase("install", "apply", pace="as written"),
        Phase("uninstall", "the deletion", does="delete", pace="as written"),
    )

    def takes(self, phase: Phase, resource: Resource) -> bool:
        return True

    def turn(self, resource: Resource, phase: Phase) -> tuple[int]:
        return (self._positions[resource.key],)

    @lazy
    def _positions(self) -> dict[int, int]:
        return {resource.key: index for index, resource in enumerate(self.release)}
