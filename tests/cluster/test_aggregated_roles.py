"""An operator whose rights are aggregated has them in its early wave, and until its resources are gone."""

import pytest

from postrender.pipeline import Options, render
from tests.charts import WAVE, policy_of
from tests.lab.objects import manifest, open_crd, stream_of

pytestmark = pytest.mark.cluster

RBAC, GROUP = "rbac.authorization.k8s.io/v1", "aggregated.example"
RULE = {"apiGroups": [GROUP], "resources": ["widgets", "widgets/finalizers"], "verbs": ["watch", "update"]}
LABELS = {"aggregated.example/to-operator": "true"}


def chart(namespace):
    security = {
        "runAsNonRoot": True,
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "seccompProfile": {"type": "RuntimeDefault"},
    }
    container = {"name": "main", "image": "example.test/operator:1", "securityContext": security}
    pod = {"serviceAccountName": "operator", "containers": [container]}
    spec = {"selector": {"matchLabels": LABELS}, "template": {"metadata": {"labels": LABELS}, "spec": pod}}
    role = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "whole"}
    subjects = [{"kind": "ServiceAccount", "name": "operator", "namespace": namespace}]
    return [
        manifest("v1", "ServiceAccount", "operator"),
        manifest(RBAC, "ClusterRole", "whole", aggregationRule={"clusterRoleSelectors": [spec["selector"]]}),
        manifest(RBAC, "ClusterRole", "part", metadata={"labels": LABELS}, rules=[RULE]),
        manifest(RBAC, "ClusterRoleBinding", "whole", roleRef=role, subjects=subjects),
        manifest("apps/v1", "Deployment", "operator", spec=spec),
        manifest(f"{GROUP}/v1", "Widget", "first"),
    ]


def test_argo_cd_deletes_the_resource_before_the_operator_and_its_roles(cluster, namespace, request):
    cluster.api.create(open_crd(GROUP, "Widget", ["v1"], "Namespaced"))
    policy = policy_of(rules=[{"match": {"kind": "Widget"}, "teardown": True}])
    output = render(stream_of(chart(namespace)).encode(), Options("argocd", namespace, policy)).output
    argocd = request.getfixturevalue("argocd")
    application = argocd.application("aggregated", {"all.yaml": output.decode()}, namespace)

    assert application.sync()["phase"] == "Succeeded"
    assert cluster.api.get("ClusterRole", "whole")["rules"] == [RULE]

    waves = [
        cluster.api.get("ClusterRole", name)["metadata"]["annotations"][WAVE] for name in ("whole", "part")
    ]
    assert waves == ["-1", "-1"]

    application.wait_until_healthy()  # Argo CD orders the deletion of what its cache has seen
    application.delete()
    deleted = [write.name for write in cluster.audit.deletions() if write.user == "argocd"]
    assert deleted.index("first") < min(deleted.index(name) for name in ("operator", "whole", "part"))
