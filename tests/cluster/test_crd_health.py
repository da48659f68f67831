"""What Argo CD's health check makes of a CRD that the API server has yet to establish."""

import contextlib
import json

import pytest
import yaml

from tests.lab.api import ApiError
from tests.lab.argocd import PATIENT_CRD_HEALTH, ArgoCD
from tests.lab.objects import dig, holds, manifest, name_of, open_crd
from tests.lab.waiting import wait_for
from tests.routes.support import manual_blocks

CRD = open_crd("health.example", "Slow", ["v1"], "Namespaced")
ADMISSION = "admissionregistration.k8s.io/v1"


@pytest.fixture
def establish(cluster):
    """Draws out the instant in which CRD is being installed, until the returned function is called."""
    rule = {
        "apiGroups": ["apiextensions.k8s.io"],
        "apiVersions": ["*"],
        "operations": ["CREATE", "UPDATE"],
        "resources": ["customresourcedefinitions", "customresourcedefinitions/status"],
        "resourceNames": [name_of(CRD)],
    }
    established = "object.status.conditions.exists(c, c.type == 'Established' && c.status == 'True')"
    # Refusing dry runs too shows when the policy is in force.
    check = {"expression": f"!request.dryRun && !(request.operation == 'UPDATE' && {established})"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
    cluster.api.create(manifest(ADMISSION, "ValidatingAdmissionPolicy", "hold", spec=policy))
    deny = {"policyName": "hold", "validationActions": ["Deny"]}
    binding = cluster.api.create(manifest(ADMISSION, "ValidatingAdmissionPolicyBinding", "hold", spec=deny))

    def in_force():
        try:
            cluster.api.create(CRD, dry_run=True)
        except ApiError as error:
            return "ValidatingAdmissionPolicy 'hold'" in str(error)
        return False

    def release():
        cluster.api.delete(binding)
        wait_for(lambda: holds(cluster.live(CRD, None), "Established"), "the CRD", 400)

    wait_for(in_force, "the admission policy")
    return release


@pytest.fixture
def stock_argocd(cluster, tmp_path_factory, helm_env):
    folder = tmp_path_factory.mktemp("argocd")
    with contextlib.closing(ArgoCD(cluster, folder, helm_env, None, stock_crd_health=True)) as argocd:
        yield argocd


def crd_and_config_map(wave):
    annotations = {"argocd.argoproj.io/sync-wave": str(wave)}
    config_map = manifest("v1", "ConfigMap", "after", metadata={"annotations": annotations})
    return {"crd.json": json.dumps(CRD), "after.json": json.dumps(config_map)}


def refresh_until(application, condition, what):
    """A change to a CRD does not wake the controller."""
    return wait_for(lambda: condition() or application.refresh(), what, 400)


def health_of(application):
    return dig(application.status(), "health", "status")


@pytest.mark.cluster
def test_the_stock_check_fails_a_sync_that_awaits_a_new_crd_and_passes_the_next(
    cluster, namespace, establish, stock_argocd
):
    application = stock_argocd.application("demo", crd_and_config_map(wave=1), namespace)
    application.start_sync()
    operation = refresh_until(application, application.finished_operation, "the sync")
    assert operation["phase"] == "Failed"
    assert [item["message"] for item in operation["syncResult"]["resources"]] == ["CRD is not established"]
    assert not cluster.api.get("ConfigMap", "after", namespace)

    refresh_until(application, lambda: health_of(application) == "Degraded", "the verdict on the CRD")
    establish()
    refresh_until(application, lambda: health_of(application) != "Degraded", "a new verdict")
    assert application.sync()["phase"] == "Succeeded"
    assert cluster.api.get("ConfigMap", "after", namespace)


@pytest.mark.cluster
def test_the_stock_check_spares_a_sync_of_one_wave(cluster, namespace, establish, stock_argocd):
    application = stock_argocd.application("demo", crd_and_config_map(wave=0), namespace)
    assert application.sync()["phase"] == "Succeeded"
    assert not holds(cluster.live(CRD, None), "Established")


@pytest.mark.cluster
def test_the_manuals_check_waits_instead(cluster, namespace, establish, argocd):
    application = argocd.application("demo", crd_and_config_map(wave=1), namespace)
    application.start_sync()
    refresh_until(application, lambda: "waiting for healthy" in str(application.operation()), "the wait")
    assert not cluster.api.get("ConfigMap", "after", namespace)

    establish()
    assert refresh_until(application, application.finished_operation, "the sync")["phase"] == "Succeeded"


def test_the_manuals_check_is_the_labs():
    assert {"data": PATIENT_CRD_HEALTH} in map(yaml.safe_load, manual_blocks("argocd.md", "yaml"))
