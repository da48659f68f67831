import pytest

from tests.charts import (
    HOOK,
    certificate,
    custom,
    deployment,
    job,
    obj,
    pod_of,
    run,
    server,
    service,
    waiter_of,
    weight_of,
    workload,
)  # fmt: skip

DATABASE = server("db", 5432)
DB_WAIT = [("tcp", "db.ns.svc:5432")]


def needing(*needs, name="w"):
    return [{"match": {"name": name}, "needs": list(needs)}]


def migration(**options):
    return job(
        "j", **{"hook": "post-install", "env": {"DB": "postgres://user:hunter2@db:5432/app"}, **options}
    )


def test_a_hook_job_waits_first_for_its_database_with_no_rbac_and_no_password():
    own = {"initContainers": [{"name": "own", "image": "app"}]}
    result = run(DATABASE, migration(pod=own))
    waiter, second = pod_of(result["Job/j"])["initContainers"]
    assert (result.waits("Job/j"), second["name"]) == (DB_WAIT, "own")
    assert len(result.objects) == 3
    assert "hunter2" not in str(waiter)


@pytest.mark.parametrize("target", ["flux", "argocd", "kubectl", "helm3"])
def test_no_wait_is_inferred_where_the_deployer_waits_or_has_no_hooks(target):
    assert run(DATABASE, migration(), target=target).waits("Job/j") == []


@pytest.mark.parametrize(
    "options",
    [
        {"hook": None},
        {"hook": "pre-delete"},
        {"run": "until psql; do sleep 2; done"},
    ],
)
def test_no_wait_is_inferred_for_other_jobs(options):
    assert run(DATABASE, migration(**options)).waits("Job/j") == []


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "CronJob"])
def test_other_workloads_wait_only_when_told_to(kind):
    assert run(DATABASE, workload(kind, "w", env={"DB": "db:5432"})).unchanged
    assert run(DATABASE, workload(kind, "w", needs="deployment/db")).waits(f"{kind}/w") == DB_WAIT


@pytest.mark.parametrize(
    ("need", "wait"),
    [
        ({"tcp": "cache.data.svc:6379"}, ("tcp", "cache.data.svc:6379")),
        ({"http": "https://api.example.com/up?a=1&b=2"}, ("http", "https://api.example.com/up?a=1&b=2")),
        ({"kind": "Secret", "name": "s"}, ("exists", "/api/v1/namespaces/ns/secrets/s")),
        ({"kind": "Job", "name": "x"}, ("complete", "/apis/batch/v1/namespaces/ns/jobs/x")),
        ({"kind": "StatefulSet", "name": "x"}, ("replicas", "/apis/apps/v1/namespaces/ns/statefulsets/x")),
        (
            {"kind": "Certificate", "name": "c", "namespace": "o"},
            ("condition=Ready", "/apis/cert-manager.io/v1/namespaces/o/certificates/c"),
        ),
        (
            {"kind": "Thing", "group": "x.io", "version": "v2", "name": "t", "condition": "Done"},
            ("condition=Done", "/apis/x.io/v2/namespaces/ns/things/t"),
        ),
    ],
)
def test_each_kind_of_need_has_its_wait(need, wait):
    assert run(deployment("w"), rules=needing(need)).waits("Deployment/w") == [wait]


def test_an_api_wait_may_read_the_named_object_only_and_keeps_the_token_to_itself():
    web = deployment("w", account="sa", needs="Job/x", pod={"automountServiceAccountToken": False})
    result = run(job("x"), web)
    (role,), (binding,) = result.added("wait", "Role"), result.added("wait", "RoleBinding")
    assert role["rules"] == [
        {"apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": ["x"], "verbs": ["get"]}
    ]
    assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "sa", "namespace": "ns"}]
    pod = pod_of(result["Deployment/w"])
    assert pod["automountServiceAccountToken"] is False
    assert "volumeMounts" not in pod["containers"][0]
    assert pod["initContainers"][0]["volumeMounts"][0]["name"] == pod["volumes"][0]["name"]


def test_the_rbac_of_a_waiting_hook_is_a_hook_ahead_of_it():
    result = run(certificate("c", "i"), job("j", hook="post-install", weight=3, needs="Certificate/c"))
    (role,) = result.added("wait", "Role")
    assert (role["metadata"]["annotations"][HOOK], weight_of(role)) == ("post-install", 2)


def test_with_no_namespace_a_wait_uses_the_pods_own_or_asks_for_one():
    result = run(job("x"), deployment("w", needs="Job/x"), namespace=None)
    assert result.waits("Deployment/w") == [
        ("complete", "/apis/batch/v1/namespaces/$(POSTRENDER_NAMESPACE)/jobs/x")
    ]
    assert b"namespace: " not in result.output
    cluster_wide = run(deployment("w", needs="StorageClass/fast"), namespace=None)
    assert cluster_wide.unchanged
    assert "--namespace" in cluster_wide.declined()


def isolate(app, **spec):
    return obj("NetworkPolicy", "np", spec={"podSelector": {"matchLabels": {"app": app}}, **spec})


FROM_W = {"from": [{"podSelector": {"matchLabels": {"app": "w"}}}]}
TCP = needing({"tcp": "db:5432"})


@pytest.mark.parametrize(
    ("objects", "rules", "why"),
    [
        (server("w", needs="Service/w"), [], "its own pods"),
        ([deployment("w", pod_labels={"sidecar.istio.io/inject": "true"})], TCP, "mesh"),
        ([deployment("w"), obj("Namespace", "ns", labels={"istio-injection": "enabled"})], TCP, "mesh"),
        ([deployment("w"), isolate("db")], TCP, "NetworkPolicy/np"),
        (
            [deployment("w"), isolate("db", ingress=[{**FROM_W, "ports": [{"port": 1}]}])],
            TCP,
            "NetworkPolicy/np",
        ),
        ([deployment("w", needs="Secret/s"), isolate("w", policyTypes=["Egress"])], [], "NetworkPolicy/np"),
        ([deployment("w", pod={"hostNetwork": True})], TCP, "DNS"),
        ([deployment("w", pod={"os": {"name": "windows"}})], TCP, "Windows"),
        ([deployment("w", needs="Job/x"), job("x", hook="post-install")], [], "comes later"),
        (
            [deployment("w", needs="Job/x"), job("x", hook="pre-install", delete="hook-succeeded")],
            [],
            "deleted",
        ),
        ([deployment("w", needs="Job/x"), job("x", spec={"ttlSecondsAfterFinished": 9})], [], "deleted"),
        ([deployment("w", needs="Deployment/x"), deployment("x", spec={"replicas": 0})], [], "no replicas"),
        (
            [deployment("w", needs="Widget/x"), obj("Widget", "x")],
            needing({"kind": "Widget", "name": "x", "until": "ready"}),
            "ready",
        ),
        ([deployment("w", needs="Gadget/x")], [], "group and version"),
    ],
)
def test_a_wait_that_could_do_harm_is_reported_instead(objects, rules, why):
    result = run(DATABASE, objects, rules=rules, target="helm")
    assert b"postrender-wait" not in result.output
    assert why in result.declined()


def test_a_network_policy_that_admits_the_waiter_is_no_obstacle():
    result = run(
        DATABASE, deployment("w"), isolate("db", ingress=[{**FROM_W, "ports": [{"port": 5432}]}]), rules=TCP
    )
    assert result.waits("Deployment/w") == [("tcp", "db:5432")]


def test_a_service_that_publishes_unready_pods_does_not_show_readiness():
    objects = [deployment("db"), service("db", 5432, spec={"publishNotReadyAddresses": True})]
    result = run(objects, deployment("w", needs="Deployment/db"))
    assert result.waits("Deployment/w") == [
        ("condition=Available", "/apis/apps/v1/namespaces/ns/deployments/db")
    ]


def test_the_image_can_be_mirrored_or_switched_off():
    settings = {"image": "mirror.example/curl:8", "imagePullSecrets": ["login"]}
    pod = pod_of(run(DATABASE, migration(), settings=settings)["Job/j"])
    assert (pod["initContainers"][0]["image"], pod["imagePullSecrets"]) == (
        "mirror.example/curl:8",
        [{"name": "login"}],
    )
    assert run(DATABASE, migration(), settings={"image": ""}).waits("Job/j") == []


def test_wait_rbac_on_a_shared_account_is_no_need_of_its_other_users():
    result = run(
        job("x-1"), deployment("w", needs="Job/x-1"), job("early", hook="pre-install"), target="helm"
    )
    assert result.waits("Deployment/w")
    assert (result.added("copy", "RoleBinding"), result.left()) == ([], [])


def test_no_wait_is_inferred_for_a_service_that_may_never_answer():
    env = {"READ": "postgres://pg-ro:5432/app", "WRITE": "postgres://pg-rw:5432/app"}
    result = run(custom("postgresql.cnpg.io/v1", "Cluster", "pg"), migration(env=env), target="helm")
    assert (result.waits("Job/j"), result.left()) == ([("tcp", "pg-rw.ns.svc:5432")], [])


def waiter_in(container, pod=None, **settings):
    web = deployment("w", needs="Deployment/db", pod=pod)
    pod_of(web)["containers"][0] |= container
    return waiter_of(run(DATABASE, web, **({"settings": settings} if settings else {}))["Deployment/w"])


LARGE, SMALL = {"cpu": "2", "memory": "1Gi"}, {"cpu": "50m", "memory": "32Mi"}
WISH = {"resources": {"requests": {"cpu": "1m"}, "limits": SMALL}}


@pytest.mark.parametrize(
    ("own", "settings", "expected"),
    [
        ({}, {}, None),
        ({}, WISH, None),
        ({"limits": LARGE | {"example.com/gpu": 1}}, {}, {"limits": LARGE}),
        ({"requests": LARGE, "limits": LARGE}, WISH, {"requests": SMALL, "limits": SMALL}),
        ({"requests": LARGE}, {}, {"requests": LARGE}),
        ({"requests": LARGE}, WISH, WISH["resources"]),
    ],
)
def test_a_pod_keeps_its_qos_class(own, settings, expected):
    assert waiter_in({"resources": own}, **settings).get("resources") == expected


SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}


@pytest.mark.parametrize(
    ("own", "shared", "settings", "expected"),
    [
        ({}, {}, {}, {}),
        ({"runAsUser": 999}, {}, {}, {"runAsNonRoot": True, "runAsUser": 999}),
        ({}, {"runAsUser": 999, **SECCOMP}, {}, {"runAsNonRoot": True}),
        ({"runAsNonRoot": True, **SECCOMP}, {}, {}, {"runAsNonRoot": True, "runAsUser": 65532, **SECCOMP}),
        ({"runAsNonRoot": True}, {}, {"runAsUser": 0}, {"runAsNonRoot": True}),
        ({}, {}, {"runAsUser": 7}, {"runAsNonRoot": True, "runAsUser": 7}),
    ],
)
def test_a_wait_names_a_user_or_a_seccomp_profile_only_where_its_pod_does(own, shared, settings, expected):
    context = waiter_in({"securityContext": own}, {"securityContext": shared}, **settings)["securityContext"]
    harmless = ("allowPrivilegeEscalation", "readOnlyRootFilesystem", "capabilities")
    assert {key: value for key, value in context.items() if key not in harmless} == expected
