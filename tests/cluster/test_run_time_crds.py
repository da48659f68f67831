"""Constraints, whose CRDs an operator makes from ConstraintTemplates after it has started."""

import pytest

pytestmark = pytest.mark.cluster

PARTS = ("controller", "templates", "constraints")


def only(part):
    return {f"{other}.enabled": other == part for other in PARTS}


def constraints_exist(cluster):
    return cluster.api.get("RequiredLabel", "namespaces-have-an-owner") and cluster.api.get(
        "NoLatestTag", "images-are-pinned"
    )


@pytest.fixture(autouse=True)
def slow_controller(cluster):
    cluster.node.slow("*-controller-*")


def test_plain_helm_cannot_install_templates_and_constraints_together(release):
    result = release("policy-engine").install()
    assert not result.ok
    assert 'no matches for kind "RequiredLabel"' in result.stderr


def test_templates_and_constraints_install_together(cluster, release):
    release("policy-engine").through_postrender(enable=["deferral"]).install().check()
    assert constraints_exist(cluster)


def test_plain_helm_cannot_install_three_releases_back_to_back(release):
    results = [release("policy-engine", part).install(values=only(part)) for part in PARTS]
    assert [result.ok for result in results] == [True, True, False]
    assert 'no matches for kind "RequiredLabel"' in results[-1].stderr


def test_three_releases_install_back_to_back(cluster, release):
    for part in PARTS:
        closed = release("policy-engine", part).through_postrender(settings={"closingGate": True})
        closed.install(values=only(part)).check()
    assert constraints_exist(cluster)
