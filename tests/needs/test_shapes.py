"""One need, written in the ways of real charts, ends in the same finding and repair under each deployer."""

import pytest

from tests.charts import ARGO_HOOK, HOOK, cluster_rbac, deployment, job, obj, run, server, workload
from tests.needs.test_operators import WIDGET, gathering, operator, rule

TARGETS = ("helm", "flux", "argocd")
AFTER = "post-install,post-upgrade,post-rollback"
SUCCEEDED = "kubectl -n $NS get jobs.batch/load -o jsonpath='{.status.succeeded}'"
OWN_NAMESPACE = {"name": "NS", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}


def pods(script, field="containers"):
    """By `command`, by `args`, and from a ConfigMap."""
    forms = [
        {"command": ["sh", "-c", f"set -e\n{script}"]},
        {"command": ["/bin/bash", "-ec"], "args": [script]},
        {"command": ["/scripts/go.sh"]},
    ]
    for form in forms:
        hook = {"hook": "pre-install", "weight": -1}
        scripts = obj("ConfigMap", "s", data={"go.sh": f"#!/bin/bash -e\n{script}\n"}, **hook)
        container = {"name": "c", "image": "tools:1", "env": [OWN_NAMESPACE], **form}
        yield scripts, {field: [container], "volumes": [{"name": "s", "configMap": {"name": "s"}}]}


def is_repaired(result, name):
    return any(item.rule == name for item in result.rendering.input_findings) and not result.left(name)


def assert_the_job_joins_the_workloads(*objects):
    helm, flux, argo = (run(*objects, target=target, enable=["inlining"]) for target in TARGETS)
    assert helm.annotation("Job/load", HOOK) == AFTER and not helm.left("waits-for-post-install")
    assert is_repaired(flux, "waits-for-post-install") and is_repaired(argo, "waits-for-post-install")
    assert argo.annotation("Job/load", ARGO_HOOK) == "Sync"
    assert argo.wave("Job/load") <= argo.wave("Deployment/web")


@pytest.mark.parametrize(
    "script",
    [
        f"for i in $(seq 60); do {SUCCEEDED} | grep -q 1 && exit 0; sleep 3; done; exit 1",
        f'for ((i=0; i<60; i++)); do [[ "$({SUCCEEDED})" == 1 ]] && exit 0; sleep 3; done; exit 1',
        f'while true; do s=$({SUCCEEDED} || true); if [ "${{s:-0}}" -ge 1 ]; then break; fi; sleep 2; done',
        "until kubectl get pods -l job-name=load | grep -q Completed; do sleep 2; done",
        "for j in load; do kubectl wait --for=condition=complete job/$j; done",
    ],
)
def test_an_init_container_waits_for_a_post_install_job(script):
    for scripts, pod in pods(script, "initContainers"):
        assert_the_job_joins_the_workloads(scripts, deployment("web", pod=pod), job("load", hook=AFTER))


@pytest.mark.parametrize(
    "script",
    [
        "kubectl -n $NS create secret tls key --cert a --key b --dry-run=client -o yaml | kubectl apply -f -",
        "if ! kubectl get secret key >/dev/null 2>&1; then kubectl create secret generic key; fi",
        "kubectl delete secret key --ignore-not-found; kubectl create secret generic key || true",
        'for s in key other; do kubectl create secret generic "$s"; done',
    ],
)
def test_a_post_install_job_makes_a_workload_s_secret(script):
    for scripts, pod in pods(script):
        maker = job("load", hook=AFTER, pod=pod)
        assert_the_job_joins_the_workloads(scripts, deployment("web", secrets=["key"]), maker)


@pytest.mark.parametrize(
    ("script", "other"),
    [
        ("P=$(kubectl --namespace $NS get secret/key -o jsonpath={.data.p}); register", "Secret/key"),
        ("set -o pipefail; kubectl get secret key -o json | jq -r .data.p > p; register", "Secret/key"),
        ("if ! kubectl get secrets key; then echo missing; exit 1; fi; register", "Secret/key"),
        ("kubectl -n $NS rollout status sts db --timeout=5m; register", "StatefulSet/db"),
        ("until kubectl get po db-0 | grep -q Running; do sleep 2; done; register", "StatefulSet/db"),
        ("kubectl wait pod -l app=db --for condition=Ready; register", "StatefulSet/db"),
        ("kubectl get secret key || true; register", None),
        ("if kubectl get sts db; then kubectl rollout status sts/db; fi; register", None),
        ("set +e; kubectl rollout status sts/db; register", None),
    ],
)
def test_a_pre_install_job_names_an_ordinary_object(script, other):
    for scripts, pod in pods(script):
        objects = (
            scripts,
            obj("Secret", "key"),
            workload("StatefulSet", "db"),
            job("j", hook="pre-install", pod=pod),
        )
        helm, flux, argo = (run(*objects, target=target, enable=["inlining"]) for target in TARGETS)
        assert {is_repaired(result, "hook-needs-ordinary") for result in (helm, flux, argo)} == {bool(other)}
        assert helm.annotation("Job/j", HOOK) == ("post-install" if other else "pre-install")
        assert argo.wave(other) < argo.wave("Job/j") if other else argo.unchanged


@pytest.mark.parametrize(
    "script",
    [
        "for i in $(seq 5); do curl -fs -X POST http://api:8080/users/$i; sleep 1; done",
        "for ((i=0; i<5; i++)); do curl -fs -X POST http://api:8080/users/$i; sleep 1; done",
        "i=0; while [ $i -lt 5 ]; do curl -fs api:8080/$i; i=$((i+1)); sleep 1; done",
        "cat /teams | while read t; do wget -q http://api.$NS.svc:8080/$t; sleep 1; done",
        'put() { curl -fs -X PUT "$1"; }; URL=http://api:8080; for t in a b; do put "$URL/$t"; sleep 1; done',
    ],
)
def test_a_loop_over_items_gets_a_wait(script):
    for scripts, pod in pods(script):
        objects = scripts, server("api", 8080), job("j", hook="post-install", pod=pod)
        for target in TARGETS:
            assert run(*objects, target=target).waits("Job/j") == [("tcp", "api.ns.svc:8080")]


def on_crds(*verbs):
    return rule("customresourcedefinitions", verbs=verbs, group="apiextensions.k8s.io")


def aggregated(*rules):
    account, _, binding = cluster_rbac("op")
    parts = [
        obj("ClusterRole", f"part{at}", labels={"to-op": ""}, rules=[item]) for at, item in enumerate(rules)
    ]
    return [account, binding, gathering("op", "to-op"), *parts, deployment("op", account="op")]


@pytest.mark.parametrize(
    ("objects", "registers"),
    [
        (operator(on_crds("create"), rule("widgets")), True),
        (operator(on_crds("*"), rule("*", verbs=["*"])), True),
        (aggregated(on_crds("create"), rule("widgets")), True),
        (operator(on_crds("get", "list"), rule("widgets")), False),
        (operator(rule("*", verbs=["*"], group="*")), False),
    ],
)
def test_a_workload_registers_the_kind_that_it_watches(objects, registers):
    helm, flux, argo = (run(objects, WIDGET, target=target) for target in TARGETS)
    assert helm.unchanged and flux.unchanged and bool(flux.left("crd-not-ready")) == registers
    assert argo.wave("Deployment/op") < argo.wave("Widget/w") if registers else argo.unchanged
