"""What Flux's controllers are built from: the HelmRelease CRD, and Helm 4 with kustomize and waiting on."""

import json

import pytest

from tests.corpus import upstream_crd
from tests.lab.objects import holds, is_ours, name_of, parse
from tests.lab.waiting import wait_for
from tests.programs import program
from tests.routes.support import EXAMPLES, helmrelease, with_post_renderers

pytestmark = [pytest.mark.cluster, pytest.mark.usefixtures("every_repair")]

OUT, INLINE = "--chart-out=out", "--inline-objects"


@pytest.fixture
def helm_controller(shell, cluster, namespace, flux):
    """Refreshes a HelmRelease of an example, and returns a function that runs Helm on it as Flux would."""

    def prepare(example, *options):
        spec = flux(*options, chart=EXAMPLES / example, namespace=namespace)
        chart = shell.folder / "out" if OUT in options else EXAMPLES / example
        env = with_post_renderers(shell, spec).env

        def helm(verb):
            rendering = [chart, "--post-renderer=flux", "--wait-for-jobs", "--force-conflicts"]
            flags = ["--wait", "--timeout=90s", f"--namespace={namespace}"]
            return cluster.run(
                program("helm"), verb, "demo", *([] if verb == "uninstall" else rendering), *flags, env=env
            )

        return helm

    return prepare


def test_the_api_server_accepts_the_helmrelease(cluster, namespace, flux):
    (crd,) = parse(upstream_crd("flux-helmrelease"))
    cluster.api.create(crd)
    wait_for(lambda: holds(cluster.api.get(crd["kind"], name_of(crd)), "Established"), "Flux's CRD")
    wait_for(lambda: "helmreleases" in cluster.kubectl("api-resources").stdout, "its discovery")
    for example, option in (("hook-rbac", OUT), ("migration", OUT), ("policy-engine", INLINE)):
        spec = flux(option, chart=EXAMPLES / example, namespace=namespace)
        stored = cluster.api.create(helmrelease(namespace=namespace, **spec), dry_run=True)["spec"]
        assert (stored["postRenderers"], stored["postRenderStrategy"]) == (spec["postRenderers"], "combined")


def test_without_added_objects_the_policy_engine_does_not_install(helm_controller):
    done = helm_controller("policy-engine")("install")
    assert not done.ok
    assert 'no matches for kind "RequiredLabel"' in done.stderr


@pytest.mark.parametrize("option", [OUT, INLINE])
@pytest.mark.parametrize(
    ("example", "kind"), [("operator-teardown", "IstioOperator"), ("policy-engine", "RequiredLabel")]
)
def test_an_operator_installs_upgrades_and_uninstalls_with_nothing_stuck(
    cluster, namespace, helm_controller, example, kind, option
):
    def uids():
        return [obj["metadata"]["uid"] for obj in cluster.api.list(kind)]

    helm = helm_controller(example, option)
    helm("install").check()
    if kind == "IstioOperator":
        wait_for(lambda: "finalizers" in cluster.api.list(kind)[0]["metadata"], "the operator's finalizer")
    installed = uids()
    assert installed
    helm("upgrade").check()
    assert uids() == installed

    helm("uninstall").check()
    assert uids() == []
    kinds = "deployments,jobs,serviceaccounts,configmaps,roles,rolebindings,clusterroles,clusterrolebindings"
    left = json.loads(cluster.kubectl("get", kinds, f"--namespace={namespace}", "-ojson").check().stdout)[
        "items"
    ]
    assert [name_of(obj) for obj in left if is_ours(obj) or name_of(obj).startswith("demo-")] == []
