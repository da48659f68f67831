"""An operator, its fail-closed webhook, and the resources that the webhook intercepts, in one release."""

import pytest

from tests.lab.objects import holds
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

CRDS_AS_TEMPLATES = {"crdsAsTemplates": True}


def wait_for_the_server(cluster, namespace):
    api = cluster.api
    wait_for(lambda: holds(api.get("Deployment", "demo-server", namespace), "Available"), "the server")
    wait_for(lambda: holds(api.get("APIService", "v1alpha1.solver.example.com"), "Available"), "its API")


def test_plain_helm_is_refused_by_the_webhook(cluster, release):
    cluster.node.slow("demo-webhook-*")
    result = release("certificate-chain").install()
    assert not result.ok
    assert 'failed calling webhook "webhook.cert-manager.io"' in result.stderr
    assert "connection refused" in result.stderr


def test_plain_helm_does_not_know_kinds_whose_crds_are_templates(release):
    result = release("certificate-chain").install("--skip-crds", values=CRDS_AS_TEMPLATES)
    assert not result.ok
    assert 'no matches for kind "Issuer"' in result.stderr


@pytest.mark.parametrize("slow", ["webhook", "cainjector"])
def test_the_chain_installs_whichever_part_is_slow(cluster, namespace, release, slow):
    cluster.node.slow(f"demo-{slow}-*")
    release("certificate-chain").through_postrender(enable=["deferral"]).install().check()
    wait_for_the_server(cluster, namespace)
    assert [holds(c, "Ready") for c in cluster.api.list("Certificate", namespace)] == [True, True]


def test_the_chain_installs_when_its_crds_are_templates(cluster, namespace, release):
    release("certificate-chain").through_postrender(enable=["deferral"]).install(
        "--skip-crds", values=CRDS_AS_TEMPLATES
    ).check()
    wait_for_the_server(cluster, namespace)
    assert [holds(c, "Ready") for c in cluster.api.list("Certificate", namespace)] == [True, True]
