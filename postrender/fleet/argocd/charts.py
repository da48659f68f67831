"""A Helm source, native or through postrender's plugin."""

import json
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from postrender.fleet.charts import RemoteChart
from postrender.fleet.workspace import Unrenderable, Workspace
from postrender.kube import mappings, text
from postrender.kube.fields import as_text, strings
from postrender.pipeline import Options, render
from postrender.policy import load_policy
from postrender.routes.argocd.dependencies import lacks_dependencies
from postrender.routes.argocd.generating import plugin_template
from postrender.routes.argocd.helm_source import Surroundings, reads_the_chart, template_of
from postrender.routes.argocd.parameters import Parameters, parse_parameters
from postrender.routes.argocd.repository import Repository
from postrender.routes.files import read_yaml, write_folder
from postrender.routes.flux.fields import Field
from postrender.routes.helm import Template
from postrender.routes.programs import ProgramFailed
from postrender.stream import UnreadableInput


class Charts:
    """For one Application."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._rendered: list[Template] = []

    def values(self) -> Iterator[str]:
        """Helm may quote one when it fails, and any may be meant for a Secret."""
        for inputs in self._rendered:
            yield from (item.partition("=")[2] for item in (*inputs.set_values, *inputs.set_strings))
            for file in inputs.value_files:
                try:
                    yield from (value for d in read_yaml(file).documents for _, value in strings(d.data))
                except UnreadableInput:
                    continue

    def native(self, source: Field, around: Surroundings) -> bytes:
        chart = around.folder
        if not chart:
            url = source["repoURL"].required_text()
            url = url if "://" in url else f"oci://{url}"
            version = as_text(source["targetRevision"].value)
            chart = self._workspace.chart(RemoteChart(url, source["chart"].text(), version))
            if reads_the_chart(source["helm"]):
                folder = self._unpacked(chart)
                around = replace(around, folder=folder, root=folder)
        return self._template(template_of(source["helm"], chart, around, self._workspace.folder()))

    def through_plugin(self, parameters: Parameters, folder: Path, env: Mapping[str, str]) -> bytes:
        workspace, remote = self._workspace, parameters.remote_chart
        repository = Repository(folder, env["ARGOCD_APP_SOURCE_PATH"])
        chart = workspace.chart(
            RemoteChart(remote.repository, remote.name, remote.version) if remote else folder
        )
        inputs = plugin_template(parameters, repository, chart, env, workspace.folder())
        policies = [repository.find(name, "the policy") for name in parameters.policy_files]
        policy = load_policy(policies) if policies else workspace.policy
        options = Options(target="argocd", namespace=inputs.namespace, policy=policy)
        return render(self._template(inputs), options, "helm template").output

    def _template(self, inputs: Template) -> bytes:
        self._rendered.append(inputs)
        try:
            return self._workspace.template(inputs)
        except ProgramFailed as failure:
            if not inputs.chart.is_dir() or not lacks_dependencies(failure):
                raise
        whole = self._workspace.folder() / "chart"
        self._complete(inputs.chart, whole, ())
        return self._workspace.template(replace(inputs, chart=whole))

    def _complete(self, chart: Path, copy: Path, users: tuple[Path, ...]) -> None:
        """A copy with the subcharts that it declares, at the versions of its lock if it has one."""
        if chart.resolve() in users or not (chart / "Chart.yaml").is_file():
            raise Unrenderable(f"its dependency {chart.name} is no chart, or depends on itself. Correct it")
        shutil.copytree(chart, copy, ignore=shutil.ignore_patterns(".git"), ignore_dangling_symlinks=True)
        (copy / "charts").mkdir(exist_ok=True)
        names = ("Chart.lock", "requirements.lock", "requirements.yaml", "Chart.yaml")
        declaring = read_yaml(next(chart / name for name in names if (chart / name).is_file()))
        for item in (item for d in declaring.documents for item in mappings(d.data, "dependencies")):
            name, url = text(item, "name"), text(item, "repository")
            place = copy / "charts" / Path(name).name
            if url.startswith("file://") and not place.exists():
                self._complete(chart / url.removeprefix("file://"), place, (*users, chart.resolve()))
            elif "://" in url and not place.exists():
                archive = self._workspace.chart(RemoteChart(url, name, as_text(item.get("version"))))
                shutil.copyfile(archive, copy / "charts" / archive.name)

    def _unpacked(self, archive: Path) -> Path:
        folder = self._workspace.folder()
        with tarfile.open(archive) as packed:
            for entry in packed:
                parts = PurePosixPath(entry.name).parts[1:]
                if entry.isfile() and parts and ".." not in parts and (content := packed.extractfile(entry)):
                    write_folder(folder, {"/".join(parts): content.read()})
        return folder


def plugin_parameters(plugin: Field) -> Parameters:
    return parse_parameters(json.dumps(plugin["parameters"].value))
