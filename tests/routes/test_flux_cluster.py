"""What Flux's controllers are built from: the HelmRelease CRD, and Helm 4 with kustomize and waiting on."""

import json

import pytest

from tests.corpus import upstream_crd
from tests.lab.objects import holds, is_ours, name_of, parse
from tests.lab.waiting import wait_for
from tests.programs import program
from tests.routes.support import EXAMPLES, helmrelease

pytestmark = pytest.mark.cluster

KUSTOMIZE = '#!/bin/sh\nset -e\ncd "$HELM_PLUGIN_DIR"\ncat >chart.yaml\nexec kustomize build\n'


@pytest.fixture
def helm_controller(shell, cluster, namespace, flux):
    """Refreshes a HelmRelease of an example, and returns a function that runs Helm on it as Flux would."""

    def prepare(example):
        spec = flux("--chart-out=out", chart=EXAMPLES / example, namespace=namespace)
        patches = [
            patch for entry in spec.get("postRenderers", []) for patch in entry["kustomize"]["patches"]
        ]
        shell.write("flux/kustomization.yaml", {"resources": ["chart.yaml"], "patches": patches})
        shell.write("flux/run", KUSTOMIZE).chmod(0o755)
        runtime = {"platformCommand": [{"command": "${HELM_PLUGIN_DIR}/run"}]}
        plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "flux", "version": "1.0.0"}
        shell.write("flux/plugin.yaml", plugin | {"runtime": "subprocess", "runtimeConfig": runtime})
        shell.output("helm", "plugin", "install", "./flux")
        env = shell.having(kustomize="kustomize").env

        def helm(verb):
            rendering = [shell.folder / "out", "--post-renderer=flux", "--wait-for-jobs", "--force-conflicts"]
            flags = ["--wait", "--timeout=90s", f"--namespace={namespace}"]
            cluster.run(
                program("helm"), verb, "demo", *([] if verb == "uninstall" else rendering), *flags, env=env
            ).check()

        return helm

    return prepare


def test_the_api_server_accepts_the_helmrelease(cluster, namespace, flux):
    (crd,) = parse(upstream_crd("flux-helmrelease"))
    cluster.api.create(crd)
    wait_for(lambda: holds(cluster.api.get(crd["kind"], name_of(crd)), "Established"), "Flux's CRD")
    wait_for(lambda: "helmreleases" in cluster.kubectl("api-resources").stdout, "its discovery")
    for example in ("hook-rbac", "migration", "policy-engine"):
        spec = flux("--chart-out=out", chart=EXAMPLES / example, namespace=namespace)
        stored = cluster.api.create(helmrelease(namespace=namespace, **spec), dry_run=True)["spec"]
        assert (stored["postRenderers"], stored["postRenderStrategy"]) == (spec["postRenderers"], "combined")


@pytest.mark.parametrize(
    ("example", "kind"), [("operator-teardown", "IstioOperator"), ("policy-engine", "RequiredLabel")]
)
def test_an_operator_installs_upgrades_and_uninstalls_with_nothing_stuck(
    cluster, namespace, helm_controller, example, kind
):
    def uids():
        return [obj["metadata"]["uid"] for obj in cluster.api.list(kind)]

    helm = helm_controller(example)
    helm("install")
    if kind == "IstioOperator":
        wait_for(lambda: "finalizers" in cluster.api.list(kind)[0]["metadata"], "the operator's finalizer")
    installed = uids()
    assert installed
    helm("upgrade")
    assert uids() == installed

    helm("uninstall")
    assert uids() == []
    kinds = "deployments,jobs,serviceaccounts,configmaps,roles,rolebindings,clusterroles,clusterrolebindings"
    left = json.loads(cluster.kubectl("get", kinds, f"--namespace={namespace}", "-ojson").check().stdout)[
        "items"
    ]
    assert [name_of(obj) for obj in left if is_ours(obj) or name_of(obj).startswith("demo-")] == []
