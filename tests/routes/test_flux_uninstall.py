"""How Flux will uninstall reaches the planner."""

import pytest

from postrender.errors import PostrenderError
from postrender.routes.flux.refreshing import Request, refresh
from tests.routes.support import EXAMPLES, helmrelease, policy

pytestmark = pytest.mark.programs


@pytest.fixture
def planned(shell, monkeypatch):
    """The two settings that the planner gets for this spec, under a policy with these settings."""
    for name, value in shell.env.items():
        monkeypatch.setenv(name, value)

    def run(spec, settings):
        shell.write("release.yaml", helmrelease(**spec))
        shell.write("policy.yaml", policy() | {"settings": settings})
        request = Request(
            file=shell.folder / "release.yaml",
            chart=EXAMPLES / "operator-teardown",
            chart_out=shell.folder / "out",
            flux_version="2.9",
            name=None,
            namespace=None,
            values_from=(),
            kube_version=None,
            api_versions=(),
            policies=[str(shell.folder / "policy.yaml")],
        )
        given = refresh(request).rendering.before.settings
        return given["deletionPropagation"], given["resourcePolicy"]

    return run


def common(part, value):
    return {"commonMetadata": {part: {"helm.sh/resource-policy": value}}}


@pytest.mark.parametrize(
    ("spec", "settings", "wanted"),
    [
        (common("labels", "keep"), {}, ("background", "")),
        ({}, {"deletionPropagation": "orphan", "resourcePolicy": "keep"}, ("orphan", "keep")),
        (
            {"uninstall": {"deletionPropagation": "orphan"}},
            {"deletionPropagation": "foreground"},
            ("orphan", ""),
        ),
        (common("annotations", "retain"), {"resourcePolicy": ""}, ("background", "retain")),
        (common("annotations", ""), {}, ("background", "empty")),
    ],
)
def test_what_the_helmrelease_states_wins_over_a_policy(planned, spec, settings, wanted):
    assert planned(spec, settings) == wanted


def test_an_unknown_propagation_is_refused(planned):
    with pytest.raises(PostrenderError, match=r"line \d+: spec.uninstall.deletionPropagation .*mean orphan"):
        planned({"uninstall": {"deletionPropagation": "Orphan"}}, {})
