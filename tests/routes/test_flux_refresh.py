"""scripts/flux-refresh, on a repository with every kind of chart source."""

import pytest
import yaml

from tests.lab.objects import manifest
from tests.programs import ROOT
from tests.routes.support import helmrelease, hook_job

pytestmark = pytest.mark.programs

SCRIPT = ROOT / "scripts" / "flux-refresh"


@pytest.fixture
def shell(shell):
    return shell.setting(POSTRENDER_CACHE=str(shell.folder.parent / "cache"))


def source(kind, name, **spec):
    return manifest("source.toolkit.fluxcd.io/v1", kind, name, "apps", spec=spec)


def from_repository(name, repository):
    reference = {"kind": "HelmRepository", "name": repository}
    return helmrelease(name, chart={"spec": {"chart": "app", "version": "1.0.0", "sourceRef": reference}})


def annotated(release, **annotations):
    release["metadata"]["annotations"] = {f"postrender/{key}": value for key, value in annotations.items()}
    return release


def test_every_release_is_refreshed_from_its_own_source(shell, chart_server):
    job = hook_job('{{ .Release.Name }}-{{ .Values.suffix | default "job" }}')
    digest = chart_server.publish(shell, shell.chart("chart", job))
    chart_server.publish(shell, shell.chart("newer", hook_job("newer"), version="2.0.0"))
    shell.write("chart/templates/_notes.yaml", "{{/* kind: HelmRelease */}} {{- if false }}: [{{ end }}")
    shell.write(
        "sources.yaml",
        source("HelmRepository", "classic", url=chart_server.url),
        source("HelmRepository", "registry", url=chart_server.oci_url, type="oci"),
        source("OCIRepository", "tag", url=f"{chart_server.oci_url}/app", ref={"tag": "1.0.0"}),
        source("OCIRepository", "digest", url=f"{chart_server.oci_url}/app", ref={"digest": digest}),
    )
    by_reference = [
        helmrelease(name, chart=None, chartRef={"kind": "OCIRepository", "name": name})
        for name in ("tag", "digest")
    ]
    files = [
        shell.write("my apps/two.yaml", from_repository("a", "classic"), from_repository("b", "registry")),
        shell.write("my apps/référence.yml", *by_reference),
        shell.write("git/release.yaml", helmrelease("git", valuesFrom=[{"kind": "ConfigMap", "name": "v"}])),
        shell.write("url.yaml", annotated(helmrelease("url"), chart=f"{chart_server.url}/app-1.0.0.tgz")),
        shell.write("skipped.yaml", annotated(helmrelease("skipped"), skip="true")),
    ]
    shell.write("git/values.yaml", manifest("v1", "ConfigMap", "v", data={"values.yaml": "suffix: own"}))
    shell.write("overlay.yaml", helmrelease("git") | {"spec": {"interval": "1h"}})
    shell.commit()
    user = shell.inside("git").setting(**chart_server.trust)

    user.output(SCRIPT, "--write")
    text = "".join(file.read_text() for file in files)
    for name in ("a-job", "b-job", "tag-job", "digest-job", "git-own", "url-job"):
        assert f"name: {name}\n" in text
    assert "skipped-job" not in text
    assert user.run(SCRIPT, "--check").returncode == 0


def test_a_stale_or_broken_release_fails_the_run_but_not_the_others(shell):
    shell.chart("chart", hook_job())
    good = shell.write("z.yaml", helmrelease())
    shell.commit()
    assert shell.run(SCRIPT, "--check").returncode == 1

    shell.write("a.yaml", from_repository("lost", "unknown"))
    done = shell.run(SCRIPT, "--write")
    assert done.returncode == 2
    assert "a.yaml: lost: this repository does not define exactly one HelmRepository unknown" in done.stderr
    assert "backoffLimit" in good.read_text()


def test_a_repository_without_releases_does_not_pass_the_check(shell):
    shell.write("README.md", "")
    shell.commit()
    assert "no HelmRelease" in shell.refusal(SCRIPT, "--check")


def test_the_workflows_check_step_runs(shell):
    workflow = yaml.safe_load((ROOT / "deploy/flux/github-workflow.yaml").read_text())["jobs"]["check"]
    shell.chart("fleet/chart", hook_job())
    shell.write("fleet/release.yaml", helmrelease())
    (shell.folder / "postrender").symlink_to(ROOT)
    runner = shell.inside("fleet").setting(RUNNER_TEMP=str(shell.folder), **workflow["env"])
    runner.commit()
    done = runner.run("sh", "-ec", workflow["steps"][-1]["run"])
    assert done.returncode == 1
    assert "release.yaml is stale" in done.stderr
