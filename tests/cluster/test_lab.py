"""The stand-in node is strict enough for the other tests to mean something."""

import pytest

from tests.cluster.scenarios import job, service, workload
from tests.lab.objects import holds, manifest, secret
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster


@pytest.fixture
def shell(cluster, namespace):
    """Runs a script as a Job on the curl image, and gives its finished run."""

    def shell(name, script, **container):
        container |= {"image": "curlimages/curl:8.12.1", "command": ["sh", "-c", script]}
        task = job(name, container=container)
        task["spec"]["template"]["spec"]["containers"][0]["securityContext"] |= {
            "readOnlyRootFilesystem": True
        }
        cluster.api.create(task, namespace)
        return wait_for(lambda: [run for run in cluster.node.runs_of(f"{name}-*") if run.ended], name)[0]

    return shell


def test_a_container_has_its_user_a_read_only_root_and_only_loopback(shell):
    run = shell("look", "id -u; touch /tmp/file; awk -F: 'NR > 2 {print $1}' /proc/net/dev; exit 3")
    assert run.exit_code == 3
    assert run.log.split() == ["1000", "touch:", "/tmp/file:", "Read-only", "file", "system", "lo"]


def test_variables_are_expanded_as_the_kubelet_does(shell, namespace):
    env = [
        {"name": "HERE", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
        {"name": "ABSENT", "valueFrom": {"configMapKeyRef": {"name": "none", "key": "a", "optional": True}}},
    ]
    run = shell("expand", "echo '$(HERE) $$(HERE) $(ABSENT) $$'", env=env)
    assert run.log == f"{namespace} $(HERE) $(ABSENT) $\n"


def test_a_container_calls_the_api_as_its_service_account(shell, namespace):
    script = (
        "cd /var/run/secrets/kubernetes.io/serviceaccount;"
        'curl -sS --cacert ca.crt -H "Authorization: Bearer `cat token`" '
        "https://$KUBERNETES_SERVICE_HOST:$KUBERNETES_SERVICE_PORT/api/v1/secrets"
    )
    assert rf"system:serviceaccount:{namespace}:default\" cannot list" in shell("call", script).log


def test_a_service_answers_only_while_it_has_a_ready_pod(cluster, namespace, shell):
    cluster.api.create(service("server", 80), namespace)
    assert shell("early", "curl -sS http://server").exit_code == 7
    server = cluster.api.create(workload("server"), namespace)
    wait_for(lambda: holds(cluster.live(server, namespace), "Available"), "the server")
    assert shell("late", f"curl -sSf http://server.{namespace}.svc").exit_code == 0


def test_a_pod_waits_for_its_secret_and_binds_its_claim(cluster, namespace):
    size = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = cluster.api.create(manifest("v1", "PersistentVolumeClaim", "data", spec=size), namespace)
    volumes = [
        {"name": "login", "secret": {"secretName": "login"}},
        {"name": "data", "persistentVolumeClaim": {"claimName": "data"}},
    ]
    task = cluster.api.create(job("task", volumes=volumes), namespace)
    wait_for(lambda: [pod for pod in cluster.node.pods() if "login" in pod.waiting_for], "the pod to wait")
    assert cluster.live(claim, namespace)["status"]["phase"] == "Pending"

    cluster.api.create(secret("login", namespace, {}))
    wait_for(lambda: holds(cluster.live(task, namespace), "Complete"), "the Job")
    assert cluster.live(claim, namespace)["status"]["phase"] == "Bound"


def test_a_daemon_set_runs_and_a_load_balancer_gets_an_address(cluster, namespace):
    agent = cluster.api.create(workload("agent", "DaemonSet"), namespace)
    exposed = service("agent", 80)
    exposed["spec"]["type"] = "LoadBalancer"
    cluster.api.create(exposed, namespace)
    assert wait_for(lambda: cluster.live(agent, namespace)["status"].get("numberAvailable"), "the pod") == 1
    assert wait_for(lambda: cluster.live(exposed, namespace)["status"]["loadBalancer"], "an address")[
        "ingress"
    ]
