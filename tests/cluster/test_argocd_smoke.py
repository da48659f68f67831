"""The lab's Argo CD syncs, prunes and deletes plain manifests."""

import json

import pytest

from tests.lab.objects import manifest
from tests.lab.waiting import wait_for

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
