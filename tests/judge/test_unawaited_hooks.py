"""Among hooks, Helm waits only for Jobs and Pods."""

import pytest

from tests.charts import job, obj, run, service, workload

PRE = {"hook": "pre-install"}
CLAIM = obj("PersistentVolumeClaim", "data")


def severities(objects, target, name="store"):
    found = run(objects, target=target).rendering.input_findings
    return {item.severity for item in found if item.resource.name == name and item.other}


@pytest.mark.parametrize("target", ["helm", "flux", "argocd"])
@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "Job", "Pod"])
def test_a_hook_that_is_held_back_is_an_error_only_if_it_is_awaited(kind, target):
    objects = [CLAIM, workload(kind, "store", claim="data", **PRE), job("other", **PRE, weight=1)]
    is_awaited = target == "argocd" or kind in ("Job", "Pod")
    assert severities(objects, target) == {"error" if is_awaited else "warning"}


@pytest.mark.parametrize(("event", "severity"), [("pre-install", "error"), ("post-install", "warning")])
def test_it_is_an_error_too_if_a_job_of_its_phase_waits_for_it(event, severity):
    store = [workload("StatefulSet", "store", claim="data", **PRE), service("store", 5432, **PRE)]
    client = job("client", run="migrate postgres://store:5432/app", hook=event, weight=1)
    assert severities([CLAIM, *store, client], "helm") == {severity}
