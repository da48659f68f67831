"""Uninstalling an operator together with a resource whose finalizer only it can clear."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from postrender.pipeline import Options, render
from tests import charts
from tests.cluster.scenarios import wait_for_operators
from tests.lab.helm import EXAMPLES
from tests.lab.objects import parse
from tests.lab.operators.istio import FINALIZER
from tests.lab.waiting import wait_for
from tests.programs import program

pytestmark = pytest.mark.cluster

LAYOUTS = {
    "one release": {"demo": {}},
    "two releases": {"operator": {"controlPlane.enabled": False}, "demo": {"operator.enabled": False}},
}
ON = ["teardown"]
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
    releases = [release("operator-teardown", name).through_postrender(enable=ON) for name in LAYOUTS[layout]]
    install(cluster, releases, layout)
    uninstall_at_once(cluster, releases)
    assert not control_plane_of(releases[0])
    assert not operator_of(releases[0])

    install(cluster, releases, layout)
    assert control_plane_of(releases[0])["status"] == {"status": "HEALTHY"}


def test_a_teardown_that_runs_out_of_time_stops_the_uninstall_and_names_what_remains(cluster, release):
    demo = release("operator-teardown").through_postrender(enable=ON, settings={"teardownSeconds": 4})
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
    demo = release("operator-teardown").through_postrender(enable=ON, settings=settings)
    install_with_a_stuck_finalizer(cluster, demo)

    demo.uninstall().check()

    assert not operator_of(demo)
    assert STUCK in control_plane_of(demo)["metadata"]["finalizers"]


def test_a_refused_uninstall_has_deleted_nothing_and_says_how_to_go_on_or_back(cluster, namespace, release):
    demo = release("operator-teardown").through_postrender(enable=ON, settings={"teardownSeconds": 4})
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
    spare = release("operator-teardown", "operator").through_postrender(
        enable=ON, settings={"teardownSeconds": 4}
    )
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
    demo = release(modest).through_postrender(enable=ON)
    demo.install("--kube-as-user=dev").check()
    wait_for_operators(cluster, namespace)

    demo.uninstall("--kube-as-user=dev").check()

    assert not control_plane_of(demo)
    assert not operator_of(demo)


def test_by_default_no_job_holds_up_the_uninstall(cluster, namespace, release):
    operator = release("operator-teardown", "operator").through_postrender()
    install(cluster, [operator, release("operator-teardown")], "two releases")

    operator.uninstall(timeout=10).check()

    assert not operator_of(operator)
    assert not any(run.real for run in cluster.node.runs)


def test_a_job_that_was_rendered_for_another_namespace_deletes_nothing_there(cluster, namespace, release):
    """Helm's command line would show the mistake, but a namespace may also come from the kubeconfig."""
    production = release("operator-teardown").through_postrender(enable=ON)
    install(cluster, [production], "one release")
    rendered = [obj for obj in parse(production.template()) if not obj["kind"].startswith("ClusterRole")]
    preview = replace(release(rendered, "preview"), namespace=cluster.namespace())
    preview.install().check()

    preview.uninstall().check()

    assert "deletionTimestamp" not in control_plane_of(production)["metadata"]
    assert all(f"was rendered for {namespace}" in run.log for run in cluster.node.runs if run.real)
    assert any(run.real for run in cluster.node.runs)


@pytest.mark.parametrize("late", ["guard", "teardown"])
def test_a_job_that_an_interrupted_uninstall_leaves_deletes_nothing_after_the_rollback(
    cluster, release, late
):
    demo = release("operator-teardown").through_postrender(enable=ON, settings={"teardownSeconds": 8})
    install(cluster, [demo], "one release")
    cluster.node.hold(f"*-{late}-*")
    assert not demo.uninstall(timeout=6).ok
    wait_for(lambda: cluster.node.pods(f"*-{late}-*"), "the Job's pod")

    demo.rollback(1).check()
    cluster.node.release(f"*-{late}-*")

    def is_over():
        pods = cluster.node.pods(f"*-{late}-*")
        return any(pod.waiting_for for pod in pods) or any(
            r.ended for r in cluster.node.runs_of(f"*-{late}-*")
        )

    wait_for(is_over, "the pod to end, or to lack its token")
    assert "deletionTimestamp" not in control_plane_of(demo)["metadata"]


def test_argo_cd_keeps_an_operator_until_another_applications_resource_is_gone(cluster, namespace, argocd):
    def synced(name, *flags):
        chart = EXAMPLES / "operator-teardown"
        plain = cluster.run(program("helm"), "template", name, chart, f"--namespace={namespace}", *flags)
        output = render(
            plain.check().stdout.encode(), Options("argocd", namespace, charts.EVERY_REPAIR)
        ).output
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
