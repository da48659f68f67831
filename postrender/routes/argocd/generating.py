"""Renders an Application's chart as Argo CD's Helm source would, then rewrites it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from postrender.errors import PostrenderError
from postrender.pipeline import Options, Rendering, render
from postrender.policy import load_policy
from postrender.routes.argocd.dependencies import build_dependencies, lacks_dependencies
from postrender.routes.argocd.parameters import Parameters, parse_parameters
from postrender.routes.argocd.repository import Repository
from postrender.routes.files import scratch_folder
from postrender.routes.helm import Helm, Template
from postrender.routes.programs import ProgramFailed


def generate(folder: Path, env: Mapping[str, str], policies: Sequence[str]) -> Rendering:
    """`policies` are the sidecar's own. The Application's come after them, and win."""
    parameters = parse_parameters(env.get("ARGOCD_APP_PARAMETERS", ""))
    repository = Repository(folder, env.get("ARGOCD_APP_SOURCE_PATH", ""))
    own_policies = [repository.find(name, "the policy") for name in parameters.policy_files]
    policy = load_policy([*policies, *own_policies])
    namespace = env.get("ARGOCD_APP_NAMESPACE") or None
    with scratch_folder() as scratch:
        helm = Helm(scratch / "helm")
        inputs = plugin_template(parameters, repository, folder, env, scratch)
        inputs = replace(inputs, chart=_chart(parameters, repository, helm))
        try:
            manifests = helm.template(inputs)
        except ProgramFailed as failure:
            if parameters.remote_chart or not lacks_dependencies(failure):
                raise
            build_dependencies(helm, inputs.chart, repository)
            manifests = helm.template(inputs)
    return render(manifests, Options(target="argocd", namespace=namespace, policy=policy), "helm template")


def plugin_template(
    parameters: Parameters, repository: Repository, chart: Path, env: Mapping[str, str], scratch: Path
) -> Template:
    return Template(
        chart=chart,
        release=_release_name(parameters, env),
        namespace=env.get("ARGOCD_APP_NAMESPACE") or None,
        value_files=_value_files(parameters, repository, scratch),
        set_values=parameters.set_values,
        set_strings=parameters.set_strings,
        kube_version=env.get("KUBE_VERSION"),
        api_versions=env.get("KUBE_API_VERSIONS", "").split(","),
        include_crds=not parameters.skip_crds,
    )


def _release_name(parameters: Parameters, env: Mapping[str, str]) -> str:
    # An Application outside Argo CD's own namespace is called <namespace>_<name>.
    name = parameters.release_name or env.get("ARGOCD_APP_NAME", "").rpartition("_")[2]
    if not name:
        raise PostrenderError(
            "ARGOCD_APP_NAME is not set. Argo CD sets it for a plugin; to try the command yourself, "
            "set it and ARGOCD_APP_NAMESPACE."
        )
    return name


def _value_files(parameters: Parameters, repository: Repository, scratch: Path) -> list[Path]:
    files = [repository.find(name, "the value file") for name in parameters.value_files]
    if parameters.values:
        files.append(scratch / "values-parameter.yaml")
        files[-1].write_bytes(parameters.values.encode())
    return files


def _chart(parameters: Parameters, repository: Repository, helm: Helm) -> Path:
    if remote := parameters.remote_chart:
        return helm.pull(remote.repository, remote.name, remote.version)
    if not (repository.folder / "Chart.yaml").exists():
        raise PostrenderError(
            "spec.source.path holds no Chart.yaml. Point it at a chart, or name a remote chart with the "
            "parameters repoURL, chart and version."
        )
    return repository.confine(repository.folder, "the chart")
