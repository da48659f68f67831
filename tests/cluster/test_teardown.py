"""Uninstalling an operator together with a resource whose finalizer only it can clear."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from postrender.pipeline import Options, render
from tests import charts
from tests.cluster.scenarios import wait_for_operators, workload
from tests.lab.helm import EXAMPLES
from tests.lab.objects import name_of, open_crd, parse
from tests.lab.operators.istio import FINALIZER
from tests.lab.waiting import wait_for
from tests.programs import program

pytestmark = pytest.mark.cluster

LAYOUTS = {
    "one release": {"demo": {}},
    "two releases": {"operator": {"controlPlane.enabled": False}, "demo": {"operator.enabled": False}},
}
STUCK = "example.com/never-cleared"


def install(cluster, releases, layout):
    cluster.node.operator_seconds = 0.5
    for release in releases:
        release.install(values=LAYOUTS[layout][release.name]).check()
    wait_for_operators(cluster, releases[0].namespace)


def uninstall_at_once(cluster, releases):
    cluster.node.operator_seconds = 4  # far longer than two Helm commands started together can differ
    with ThreadPoolExecutor() as pool:
        for result in pool.map(lambda release: release.uninstall(), releases):
            result.check()


def control_plane_of(release):
    return release.cluster.api.get("IstioOperator", "demo-control-plane", release.namespace)


def operator_of(release):
    return release.cluster.api.get("Deployment", f"{release.name}-operator", release.namespace)


def install_with_a_stuck_finalizer(cluster, release):
    install(cluster, [release], "one release")
    cluster.api.patch(control_plane_of(release), {"metadata": {"finalizers": [FINALIZER, STUCK]}})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_plain_helm_leaves_the_resource_terminating(cluster, release, layout):
    releases = [release("operator-teardown", name) for name in LAYOUTS[layout]]
    install(cluster, releases, layout)
    uninstall_at_once(cluster, releases)

    wait_for(lambda: not cluster.node.pods("*-operator-*"), "the operator's pod to go")
    metadata = control_plane_of(releases[0])["metadata"]
    assert "deletionTimestamp" in metadata
    assert metadata["finalizers"] == [FINALIZER]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_uninstall_leaves_nothing_terminating_and_reinstall_works(cluster, release, layout):
    releases = [release("operator-teardown", name).through_postrender() for name in LAYOUTS[layout]]
    install(cluster, releases, layout)
    uninstall_at_once(cluster, releases)
    assert not control_plane_of(releases[0])
    assert not operator_of(releases[0])

    install(cluster, releases, layout)
    assert control_plane_of(releases[0])["status"] == {"status": "HEALTHY"}


def test_a_teardown_that_runs_out_of_time_stops_the_uninstall_and_names_what_remains(cluster, release):
    demo = release("operator-teardown").through_postrender(settings={"teardownSeconds": 4})
    install_with_a_stuck_finalizer(cluster, demo)

    result = demo.uninstall()

    assert not result.ok
    assert "deadline exceeded" not in result.stderr, "it was Helm's timeout that ended the wait"
    (failed,) = [run for run in cluster.node.runs if run.exit_code]
    assert "demo-control-plane" in failed.log
    assert STUCK in control_plane_of(demo)["metadata"]["finalizers"]
    assert operator_of(demo)


def test_a_setting_lets_the_uninstall_go_on(cluster, release):
    settings = {"teardownSeconds": 4, "teardownOnTimeout": "continue"}
    demo = release("operator-teardown").through_postrender(settings=settings)
    install_with_a_stuck_finalizer(cluster, demo)

    demo.uninstall().check()

    assert not operator_of(demo)
    assert STUCK in control_plane_of(demo)["metadata"]["finalizers"]


def test_a_refused_uninstall_has_deleted_nothing_and_says_how_to_go_on_or_back(cluster, namespace, release):
    demo = release("operator-teardown").through_postrender(settings={"teardownSeconds": 4})
    install(cluster, [demo], "one release")
    release("operator-teardown", "tenant").install(values={"operator.enabled": False}).check()
    wait_for_operators(cluster, namespace)

    assert not demo.uninstall().ok

    (failed,) = [run for run in cluster.node.runs if run.exit_code]
    assert f"these remain: {namespace}/tenant-control-plane \n" in failed.log
    assert f"helm uninstall demo -n {namespace} --no-hooks" in failed.log
    assert f"helm rollback demo -n {namespace} REVISION" in failed.log
    live = cluster.api.list("IstioOperator", namespace)
    assert ["deletionTimestamp" in obj["metadata"] for obj in live] == [False, False]
    assert demo.status() == "uninstalling"
    demo.rollback(1).check()
    assert demo.status() == "deployed"


def test_an_operator_does_not_wait_for_what_another_instance_can_serve(cluster, release):
    spare = release("operator-teardown", "operator").through_postrender(settings={"teardownSeconds": 4})
    install(cluster, [spare, release("operator-teardown")], "two releases")
    release("operator-teardown", "other").install(values={"controlPlane.enabled": False}).check()

    spare.uninstall().check()

    assert not operator_of(spare)
    assert "deletionTimestamp" not in control_plane_of(spare)["metadata"]


def test_a_deployer_with_the_edit_role_can_uninstall(cluster, namespace, release):
    example = release("operator-teardown")
    objects = parse(example.template("--include-crds"))
    modest = [obj for obj in objects if obj["kind"] in ("Deployment", "IstioOperator")]
    for obj in objects:
        if obj["kind"] == "ClusterRole":
            obj["rules"][0]["verbs"] = ["*"]
            obj["rules"].append({"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["get"]})
        if obj not in modest:
            cluster.api.create(obj, namespace)
    for role in ("edit", "demo-operator"):
        cluster.kubectl(
            "create", "rolebinding", role, f"--clusterrole={role}", "--user=dev", "-n", namespace
        ).check()
    wait_for(lambda: cluster.kubectl("get", "istiooperators", "--as=dev", "-n", namespace).ok, "the kind")
    demo = release(modest).through_postrender()
    demo.install("--kube-as-user=dev").check()
    wait_for_operators(cluster, namespace)

    demo.uninstall("--kube-as-user=dev").check()

    assert not control_plane_of(demo)
    assert not operator_of(demo)


def test_the_last_deferred_resource_to_leave_the_chart_does_not_block_the_uninstall(
    cluster, namespace, release
):
    rights = [{"apiGroups": ["install.istio.io"], "resources": ["*"], "verbs": ["*"]}]
    access = charts.cluster_rbac("operator", rights)
    access[-1]["subjects"][0]["namespace"] = namespace
    operator = workload("operator", container={"image": "istio/operator:1"}, serviceAccountName="operator")
    rest = [open_crd("install.istio.io", "IstioOperator", ["v1alpha1"], "Namespaced"), *access, operator]
    release([*rest, charts.obj("IstioOperator", "mesh")]).through_postrender().install().check()
    wait_for(lambda: cluster.api.get("IstioOperator", "mesh", namespace).get("status"), "the finalizer")
    shutil.rmtree(cluster.folder / "demo")
    demo = release(rest).through_postrender(settings={"teardownSeconds": 20})
    demo.upgrade().check()

    demo.uninstall().check()

    wait_for(lambda: not cluster.api.get("CustomResourceDefinition", name_of(rest[0])), "the CRD to go", 10)


def test_argo_cd_keeps_an_operator_until_another_applications_resource_is_gone(cluster, namespace, argocd):
    def synced(name, *flags):
        chart = EXAMPLES / "operator-teardown"
        plain = cluster.run(program("helm"), "template", name, chart, f"--namespace={namespace}", *flags)
        output = render(plain.check().stdout.encode(), Options("argocd", namespace)).output
        application = argocd.application(name, {"all.yaml": output}, namespace)
        assert application.sync()["phase"] == "Succeeded"
        return application

    operator = synced("operator", "--include-crds", "--set=controlPlane.enabled=false")
    mesh = synced("mesh", "--set=operator.enabled=false")
    wait_for_operators(cluster, namespace)

    operator.start_deletion()

    def told():
        return [run.log for run in cluster.node.runs_of("*-guard-*") if "To go on" in run.log]

    assert f"{namespace}/mesh-control-plane" in wait_for(told, "the guard to say what it waits for")[0]
    assert cluster.api.get("Deployment", "operator-operator", namespace)
    mesh.delete(60)
    wait_for(lambda: not operator.exists(), "the operator's Application to go", 60)
    assert cluster.api.list("IstioOperator", namespace) == cluster.api.list("Deployment", namespace) == []
