import pytest

from postrender.errors import PostrenderError
from tests.charts import crd, custom, deployment, obj, rbac, run, server, webhook, workload


def container(**fields):
    return {"containers": [{"name": "c", **fields}]}


def references(optional):
    name = {"name": "x", "optional": optional}
    return [
        ("Secret", container(env=[{"name": "A", "valueFrom": {"secretKeyRef": name}}])),
        ("ConfigMap", container(env=[{"name": "A", "valueFrom": {"configMapKeyRef": name}}])),
        ("Secret", container(envFrom=[{"secretRef": name}])),
        ("ConfigMap", {"initContainers": [{"name": "i", "envFrom": [{"configMapRef": name}]}]}),
        ("Secret", {"volumes": [{"secret": {"secretName": "x", "optional": optional}}]}),
        ("ConfigMap", {"volumes": [{"configMap": name}]}),
        ("Secret", {"volumes": [{"projected": {"sources": [{"secret": name}]}}]}),
    ]


ALWAYS = [
    ("Secret", {"imagePullSecrets": [{"name": "x"}]}),
    ("PersistentVolumeClaim", {"volumes": [{"persistentVolumeClaim": {"claimName": "x"}}]}),
    ("PriorityClass", {"priorityClassName": "x"}),
    ("RuntimeClass", {"runtimeClassName": "x"}),
    ("ServiceAccount", {"serviceAccount": "x"}),
]


@pytest.mark.parametrize(("kind", "pod"), [*references(False), *ALWAYS])
def test_a_pod_needs_what_it_names(kind, pod):
    assert run(obj(kind, "x"), deployment("w", pod=pod)).needs("Deployment/w") == {f"{kind}/x"}


@pytest.mark.parametrize(("kind", "pod"), references(True))
def test_an_optional_reference_makes_no_edge(kind, pod):
    assert run(obj(kind, "x"), deployment("w", pod=pod)).needs("Deployment/w") == set()


@pytest.mark.parametrize("kind", ["Pod", "Job", "CronJob", "Deployment", "StatefulSet", "DaemonSet"])
def test_every_workload_kind_needs_its_rbac(kind):
    needs = run(rbac("sa"), rbac("other"), workload(kind, "w", account="sa")).needs(f"{kind}/w")
    assert needs == {"ServiceAccount/sa", "Role/sa", "RoleBinding/sa"}


@pytest.mark.parametrize(
    ("namespace", "needs"), [("ns", {"Secret/s"}), (None, {"Secret/s"}), ("other", set())]
)
def test_an_object_without_a_namespace_is_in_the_releases(namespace, needs):
    assert run(obj("Secret", "s", namespace), deployment("w", secrets=["s"])).needs("Deployment/w") == needs


def expression(operator, *values):
    return {
        "matchExpressions": [
            {"key": "kubernetes.io/metadata.name", "operator": operator, "values": list(values)}
        ]
    }


def rule(**fields):
    return {
        "rules": [
            {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"], **fields}
        ]
    }


@pytest.mark.parametrize(
    ("entry", "intercepted"),
    [
        ({}, True),
        ({"failurePolicy": "Ignore"}, False),
        ({"objectSelector": {"matchLabels": {"a": "b"}}}, True),
        ({"objectSelector": {"matchLabels": {"a": "c"}}}, False),
        ({"namespaceSelector": expression("In", "ns")}, True),
        ({"namespaceSelector": expression("NotIn", "ns")}, False),
        (rule(), True),
        (rule(operations=["DELETE"]), False),
        (rule(resources=["widgets/status"]), False),
        (rule(scope="Cluster"), False),
        (rule(apiVersions=["v2"]), True),
        (rule(apiVersions=["v2"]) | {"matchPolicy": "Exact"}, False),
    ],
)
def test_a_webhook_is_needed_by_what_it_intercepts(entry, intercepted):
    result = run(server("op"), webhook("m", "op", entry=entry), obj("Widget", "w", labels={"a": "b"}))
    assert result.needs("Widget/w") == ({"Deployment/op"} if intercepted else set())


@pytest.mark.parametrize(("version", "wave"), [("v1", 0), ("v2", -1)])
def test_a_conversion_webhook_must_be_up_unless_the_storage_version_is_used(version, wave):
    conversion = {"conversion": {"webhook": {"clientConfig": {"service": {"name": "op", "namespace": "ns"}}}}}
    result = run(
        crd(spec=conversion), server("op"), obj("Widget", "w") | {"apiVersion": f"example.com/{version}"}
    )
    assert "Deployment/op" in result.needs("Widget/w")
    assert result.wave("Deployment/op") == wave


def test_a_malformed_needs_annotation_names_the_object_and_the_form():
    with pytest.raises(PostrenderError, match=r"document 1.*Deployment/w.*\n.*Job/migrate"):
        run(deployment("w", needs="migrate"))


BINDING = obj(
    "ClusterRoleBinding", "b", subjects=[{"kind": "ServiceAccount", "name": "sa", "namespace": "home"}]
)


@pytest.mark.parametrize(
    ("objects", "expected"),
    [
        ([obj("Secret", "a")], ("", False)),
        ([obj("Secret", "a", "home"), obj("ClusterRole", "c", "noise")], ("home", True)),
        ([obj("Secret", "a", "home"), obj("Secret", "b")], ("home", False)),
        ([obj("Secret", "a", "home"), obj("Secret", "b", "home"), obj("Secret", "c", "x")], ("home", False)),
        ([obj("ServiceAccount", "sa"), BINDING], ("home", True)),
        ([obj("ServiceAccount", "sa"), BINDING, obj("Role", "r", "kube-system")], ("home", False)),
    ],
)
def test_the_namespace_is_inferred_and_certain_only_if_unanimous(objects, expected):
    assert run(objects, namespace=None).rendering.before.release.namespace[:2] == expected


def test_each_item_of_a_list_names_its_own_kind():
    refs = [{"name": "a", "kind": "ClusterTriggerAuthentication"}, {"name": "b"}]
    scaled = custom(
        "keda.sh/v1alpha1", "ScaledJob", "s", spec={"triggers": [{"authenticationRef": r} for r in refs]}
    )
    named = [
        custom("keda.sh/v1alpha1", kind, name)
        for kind in ("TriggerAuthentication", "ClusterTriggerAuthentication")
        for name in "ab"
    ]
    assert run(scaled, named).needs("ScaledJob/s") == {
        "ClusterTriggerAuthentication/a",
        "TriggerAuthentication/b",
    }
