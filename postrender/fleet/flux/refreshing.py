"""Works out each HelmRelease's patches from its built form."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from postrender.errors import PostrenderError
from postrender.fleet.charts import RemoteChart
from postrender.fleet.flux.releases import chart_of, helm_release, values_for
from postrender.fleet.flux.scope import Scope
from postrender.fleet.flux.sources import Sources
from postrender.fleet.flux.units import Unit
from postrender.fleet.repositories import without_password
from postrender.fleet.workspace import Unrenderable
from postrender.kube.secrets import SecretValues
from postrender.routes.flux.abilities import parse_version
from postrender.routes.flux.helmrelease import HelmRelease
from postrender.routes.flux.refreshing import Refresh, Request, refresh_release
from postrender.routes.flux.values import Values

T = TypeVar("T")
_CHART, _CHART_OUT, _SKIP = "postrender/chart", "postrender/chart-out", "postrender/skip"


class Refresher:
    def __init__(self, scope: Scope, shared: Request) -> None:
        """`shared` has the options that are the same for all releases."""
        parse_version(shared.flux_version)
        self.scope, self._shared = scope, shared
        self._stand_ins = [item for file in shared.values_from for item in scope.builder.written(file)]
        self.results: dict[Unit, Refresh] = {}
        self.failures: dict[Unit, str] = {}
        self.secrets: set[str] = set()

    def run(self, units: Sequence[Unit]) -> None:
        """Each gets a result or a failure, unless it is to be skipped."""
        new = [u for u in units if u not in self.results and u not in self.failures]
        self.scope.builder.workspace.each(self._try, [u for u in new if u.annotations.get(_SKIP) != "true"])

    def chart_out(self, unit: Unit) -> Path | None:
        return self.scope.root / folder if (folder := unit.annotations.get(_CHART_OUT)) else None

    def inputs(self, unit: Unit) -> tuple[HelmRelease, Values]:
        namespace = self._shared.namespace or ""
        release = self._resolved(unit, lambda sources: helm_release(unit, sources, namespace))
        way_out = "Pass a manifest of it, or of a stand-in with the same keys, with --values-from."
        values = self._resolved(
            unit, lambda sources: values_for(unit, release, sources, self._stand_ins), way_out
        )
        if cluster := self.scope.cluster_of(unit):
            values.secrets |= cluster.secrets
        self.secrets |= values.secrets
        return release, values

    def _try(self, unit: Unit) -> None:
        try:
            release, values = self.inputs(unit)
            chart = self.scope.builder.workspace.chart(self._chart(unit, release))
            file = unit.site.file if unit.site else self._shared.file
            request = replace(self._shared, file=file, chart=chart, chart_out=self.chart_out(unit))
            self.results[unit] = refresh_release(request, release, values)
        except (Unrenderable, PostrenderError) as why:
            self.failures[unit] = without_password(
                SecretValues([], set(self.secrets)).hidden_in_prose(str(why))
            )

    def _chart(self, unit: Unit, release: HelmRelease) -> Path | RemoteChart:
        if upstream := unit.annotations.get(_CHART):
            return RemoteChart(upstream) if "://" in upstream else self.scope.root / upstream
        return self._resolved(unit, lambda sources: chart_of(unit, release, sources))

    def _resolved(self, unit: Unit, find: Callable[[Sources], T], way_out: str = f"Set {_CHART}.") -> T:
        """An overlay that no Kustomization names has its sources elsewhere in the repository."""
        try:
            try:
                cluster = self.scope.cluster_of(unit)
                return find(cluster.sources if cluster else self.scope.as_they_lie(unit))
            except Unrenderable:
                return find(self.scope.as_they_lie(unit))
        except Unrenderable as why:
            raise Unrenderable(f"{why}. {way_out}") from None
