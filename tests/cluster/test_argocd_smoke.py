"""The lab's Argo CD syncs, prunes and deletes plain manifests. Its own schema accepts our example."""

import json

import pytest

from tests.corpus import upstream_crd
from tests.lab.api import ApiError, ignoring
from tests.lab.objects import manifest, parse
from tests.lab.waiting import wait_for
from tests.programs import ROOT

pytestmark = pytest.mark.cluster


def config_map(name, wave):
    annotations = {"argocd.argoproj.io/sync-wave": str(wave)}
    return json.dumps(manifest("v1", "ConfigMap", name, metadata={"annotations": annotations}))


def test_plain_manifests_are_applied_by_wave_then_pruned_then_deleted(cluster, namespace, argocd):
    late, early = {"a.json": config_map("late", 1)}, {"b.json": config_map("early", 0)}
    application = argocd.application("plain", late | early, namespace)

    assert application.sync()["phase"] == "Succeeded"
    application.wait_until_healthy()
    created = [w.name for w in cluster.audit.creations() if (w.user, w.namespace) == ("argocd", namespace)]
    assert created == ["early", "late"]

    argocd.commit("plain", early)
    assert application.sync()["phase"] == "Succeeded"
    wait_for(
        lambda: not cluster.api.get("ConfigMap", "late", namespace), "the prune, which is in the foreground"
    )
    assert cluster.api.get("ConfigMap", "early", namespace)

    application.delete()
    assert not cluster.api.get("ConfigMap", "early", namespace)


def test_argo_cds_own_schema_accepts_the_example_application(cluster, namespace):
    """The lab's CRD accepts any field. The real one gets another group, to stand beside it."""
    (crd,) = parse(upstream_crd("argocd-application"))
    crd["metadata"]["name"], crd["spec"]["group"] = "applications.upstream.example", "upstream.example"
    cluster.api.create(crd)
    (example,) = parse((ROOT / "deploy/argocd/application.yaml").read_bytes())
    example["apiVersion"], example["metadata"]["namespace"] = "upstream.example/v1alpha1", namespace

    def stored():
        with ignoring(404):
            return cluster.api.create(example, dry_run=True)

    assert wait_for(stored, "the kind to be served")["spec"] == example["spec"]
    example["spec"]["source"]["plugins"] = {}
    with pytest.raises(ApiError, match="unknown field"):
        stored()
