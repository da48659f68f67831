"""A kind that a package brings, under a plural that its name does not give away."""

from functools import partial

import pytest

from tests.charts import crd, custom

pytestmark = pytest.mark.cluster

GROUP = "zoo.crossplane.io"
CHART = [
    custom("pkg.crossplane.io/v1", "Provider", "zoo", spec={"package": "packages.example/provider-zoo:v1"}),
    custom(f"{GROUP}/v1", "Mouse", "jerry"),
]


def definition(kind, plural, group):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1", "served": True, "storage": True, "schema": schema}]
    spec = {"scope": "Cluster", "names": {"kind": kind, "plural": plural}, "versions": versions}
    return crd(kind, group, spec) | {"metadata": {"name": f"{plural}.{group}"}}


def install_packages(api):
    if api.list("Provider") and not api.get("CustomResourceDefinition", f"mice.{GROUP}"):
        yield "install the package", partial(api.create, definition("Mouse", "mice", GROUP))


def test_a_providers_kind_installs_with_it_and_a_wrong_plural_loses_nothing(cluster, release):
    cluster.api.create(definition("Provider", "providers", "pkg.crossplane.io"))
    cluster.kubectl("wait", "--for=condition=Established", "crd/providers.pkg.crossplane.io").check()
    cluster.node.operate(install_packages)
    assert 'no matches for kind "Mouse"' in release(CHART, "plain").install().stderr

    zoo = release(CHART).through_postrender(enable=["deferral"])
    zoo.install().check()
    uid = cluster.api.get("Mouse", "jerry")["metadata"]["uid"]

    assert not zoo.upgrade().ok
    assert "its plural and scope are mice=Cluster" in cluster.node.report()
    kinds = [{"group": GROUP, "kind": "Mouse", "plural": "mice"}]
    zoo.through_postrender(enable=["deferral"], kinds=kinds).upgrade().check()
    assert cluster.api.get("Mouse", "jerry")["metadata"]["uid"] == uid
