"""Warnings that Flux may take another chart than the one that `postrender flux` rendered or wrote."""

import pytest

from tests.lab.objects import manifest
from tests.routes.support import helmrelease, hook_job

pytestmark = pytest.mark.programs

REPOSITORY = {"kind": "HelmRepository", "name": "r"}


@pytest.fixture
def said(shell):
    shell.chart("chart", hook_job())

    def run(*documents, options=()):
        shell.write("apps/release.yaml", *documents)
        done = shell.run("postrender", "flux", "apps/release.yaml", "--chart=chart", *options)
        assert done.returncode == 0, done.stderr
        return done.stderr

    return run


def source(kind="OCIRepository", namespace="apps", **spec):
    return manifest("source.toolkit.fluxcd.io/v1", kind, "app", namespace, spec=spec)


def referring(kind="OCIRepository"):
    return helmrelease(chart=None, chartRef={"kind": kind, "name": "app"})


def in_git(path):
    return helmrelease(chart={"spec": {"chart": path, "sourceRef": {"kind": "GitRepository", "name": "r"}}})


@pytest.mark.parametrize(
    ("ref", "words"),
    [
        ({"semver": "1.x", "tag": "1.0.0"}, "spec.ref.semver is '1.x', so Flux may take another"),
        ({"tag": "latest"}, "spec.ref.tag is 'latest', so"),
        (None, "spec.ref.tag is not set, so"),
        ({"tag": "2.0.0"}, "spec.ref.tag is 2.0.0, but --chart is 1.0.0"),
        ({"tag": "1.0.0_build.7"}, ""),
        ({"semver": "1.0.0"}, ""),
        ({"digest": "sha256:0", "semver": "*"}, ""),
    ],
)
def test_an_oci_repository_must_pin_the_chart(said, ref, words):
    stderr = said(referring(), source(ref=ref))
    assert words in stderr if words else not stderr


def test_an_absent_version_is_the_latest(said):
    chart = {"chart": "app", "sourceRef": REPOSITORY}
    assert "spec.chart.spec.version is not set" in said(helmrelease(chart={"spec": chart}))
    assert ": spec.version is not set" in said(referring("HelmChart"), source("HelmChart", **chart))


def test_the_source_is_found_beside_the_release_or_in_a_given_file(shell, said):
    shell.write("apps/broken.yaml", "\t: [")
    shell.write("apps/other.yaml", source(namespace="other"))
    assert "OCIRepository app, which is in no file at hand" in said(referring())
    shell.write("apps/source.yml", source(ref={"semver": "*"}))
    assert "apps/source.yml, line 8: spec.ref.semver" in said(referring())
    shell.write("given.yaml", source(ref={"tag": "1.0.0"}))
    assert not said(referring(), options=["--values-from=given.yaml"])


@pytest.mark.parametrize(
    ("release", "is_warned"),
    [
        (in_git("./charts/out/"), False),
        (in_git("./chart"), True),
        (in_git("out"), True),
        (
            helmrelease(chart={"spec": {"chart": "charts/out", "version": "1.0.0", "sourceRef": REPOSITORY}}),
            True,
        ),
    ],
)
def test_the_release_must_point_at_chart_out(shell, said, release, is_warned):
    shell.commit()
    stderr = said(release, options=["--chart-out=charts/out"])
    assert ("spec.chart does not name the folder of --chart-out" in stderr) == is_warned
