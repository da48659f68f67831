"""Every kind of wait, really run with the pod's own permissions."""

import pytest

from tests.cluster.scenarios import job, service, workload
from tests.lab.objects import manifest
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

NEEDS = {
    "tcp": {"tcp": "server:8080"},
    "http": {"http": "http://server:8080/healthz"},
    "exists": {"kind": "ConfigMap", "name": "late", "until": "exists"},
    "condition": {"kind": "Deployment", "name": "server", "condition": "Available"},
    "ready": {"kind": "Deployment", "name": "server", "until": "ready"},
    "complete": {"kind": "Job", "name": "task", "until": "complete"},
}
ACCOUNT = manifest("v1", "ServiceAccount", "waiter")
AS_WAITER = {"serviceAccountName": "waiter"}
PREREQUISITES = [workload("server"), service("server", 8080), job("task")]


@pytest.fixture
def install(cluster, release):
    """Installs an object named `waiter` with one need, while all that it could need is held back."""

    def install(waiter, need, prerequisites=PREREQUISITES, **settings):
        rule = {"name": "wait", "match": {"kind": waiter["kind"], "name": "waiter"}, "needs": [need]}
        demo = release([ACCOUNT, waiter, *prerequisites]).through_postrender(rules=[rule], settings=settings)
        demo.install().check()

    cluster.node.hold("server-*")
    cluster.node.hold("task-*")
    return install


def waits(cluster):
    return cluster.node.runs_of("waiter-*", "postrender-*")


def assert_it_starts_only_when_the_need_is_met(cluster, namespace):
    wait_for(lambda: any(run.ended or run.seconds > 1.5 for run in waits(cluster)), "the wait to begin")
    assert [run.ended for run in waits(cluster)] == [None]
    assert not cluster.node.runs_of("waiter-*", "main")

    cluster.node.release("server-*")
    cluster.node.release("task-*")
    cluster.api.create(manifest("v1", "ConfigMap", "late", namespace))

    wait_for(lambda: cluster.node.runs_of("waiter-*", "main"), "the main container")
    assert [run.exit_code for run in waits(cluster)] == [0]


def may(cluster, namespace, verb, resource, name=""):
    attributes = {"namespace": namespace, "verb": verb, "group": "batch", "resource": resource, "name": name}
    spec = {"user": f"system:serviceaccount:{namespace}:waiter", "resourceAttributes": attributes}
    review = {
        "apiVersion": "authorization.k8s.io/v1",
        "kind": "SubjectAccessReview",
        "metadata": {},
        "spec": spec,
    }
    return cluster.api.create(review)["status"]["allowed"]


@pytest.mark.parametrize("need", NEEDS)
def test_a_deployment_waits(cluster, namespace, install, need):
    install(workload("waiter", **AS_WAITER), NEEDS[need])
    assert_it_starts_only_when_the_need_is_met(cluster, namespace)


@pytest.mark.parametrize("kind", ["StatefulSet", "DaemonSet"])
def test_other_workloads_wait(cluster, namespace, install, kind):
    install(workload("waiter", kind, **AS_WAITER), NEEDS["condition"])
    assert_it_starts_only_when_the_need_is_met(cluster, namespace)


def test_a_cron_jobs_pod_waits(cluster, namespace, install):
    spec = {
        "schedule": "@yearly",
        "suspend": True,
        "jobTemplate": {"spec": job("waiter", **AS_WAITER)["spec"]},
    }
    install(manifest("batch/v1", "CronJob", "waiter", spec=spec), NEEDS["complete"])
    cluster.kubectl("create", "job", "waiter-now", "--from=cronjob/waiter", "-n", namespace).check()
    assert_it_starts_only_when_the_need_is_met(cluster, namespace)


def test_a_pod_without_a_token_waits_and_its_own_container_still_gets_none(cluster, namespace, install):
    install(workload("waiter", automountServiceAccountToken=False, **AS_WAITER), NEEDS["complete"])
    assert_it_starts_only_when_the_need_is_met(cluster, namespace)
    (pod,) = cluster.node.pods("waiter-*")
    assert "volumeMounts" not in pod.spec["containers"][0]


def test_a_wait_may_read_only_the_object_that_it_names(cluster, namespace, install):
    install(workload("waiter", **AS_WAITER), NEEDS["complete"])
    wait_for(lambda: may(cluster, namespace, "get", "jobs", "task"), "the permission")
    assert not may(cluster, namespace, "get", "jobs", "another")
    assert not may(cluster, namespace, "list", "jobs")
    assert not may(cluster, namespace, "delete", "jobs", "task")


def test_a_failed_job_ends_the_wait_without_sitting_it_out(cluster, install):
    failing = job("task", container={"image": "curlimages/curl:8.12.1", "command": ["false"]})
    install(workload("waiter", **AS_WAITER), NEEDS["complete"], [failing], waitSeconds=240)
    cluster.node.release("task-*")

    first = wait_for(lambda: [run for run in waits(cluster) if run.ended], "the wait to end", seconds=60)[0]
    assert first.exit_code
    assert "task" in first.log
    assert "failed" in first.log.lower()
    assert not cluster.node.runs_of("waiter-*", "main")


@pytest.mark.parametrize(("need", "named"), [("tcp", "server:8080"), ("exists", "late")])
def test_a_wait_that_runs_out_says_what_it_waited_for(cluster, install, need, named):
    install(workload("waiter", **AS_WAITER), NEEDS[need], waitSeconds=2)
    first = wait_for(lambda: [run for run in waits(cluster) if run.ended], "the wait to end")[0]
    assert first.exit_code
    assert named in first.log


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_readiness_wait_does_not_pass_on_the_previous_revision(cluster, namespace, release, kind):
    release([workload("server", kind)], "old").install("--wait").check()
    cluster.node.hold("server-*")
    change = {"spec": {"template": {"metadata": {"annotations": {"revision": "2"}}}}}
    cluster.api.patch(cluster.api.get(kind, "server", namespace), change)
    rule = {"match": {"kind": "Deployment"}, "needs": [{"kind": kind, "name": "server"}]}
    release([ACCOUNT, workload("waiter", **AS_WAITER)]).through_postrender(rules=[rule]).install().check()
    cluster.node.hold("task-*")
    assert_it_starts_only_when_the_need_is_met(cluster, namespace)


def test_waits_share_one_deadline(cluster, release):
    rule = {"needs": [{"tcp": f"server:{port}"} for port in range(8000, 8030)]}
    release([workload("waiter")]).through_postrender(
        rules=[rule], settings={"waitSeconds": 1}
    ).install().check()
    first = wait_for(lambda: [run for run in waits(cluster) if run.ended], "the wait to end")[0]
    assert (first.exit_code, first.log.count("waiting for")) == (1, 1)


def test_a_wait_on_a_guess_gives_up_and_lets_the_job_try(cluster, release):
    task = job("waiter", container={"env": [{"name": "REPLICA", "value": "server:5432"}]})
    task["metadata"]["annotations"] = {"helm.sh/hook": "post-install"}
    cluster.node.hold("server-*")
    demo = release([workload("server"), service("server", 5432), task])
    settings = {"waitSeconds": 2, "publicRegistries": ["registry.example"]}
    demo.through_postrender(settings=settings).install().check()
    assert ["going on without it" in run.log for run in waits(cluster)] == [True]
