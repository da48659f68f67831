import pytest

from tests.charts import ARGO_HOOK, HOOK, deployment, job, obj, run

POLICY = "argocd.argoproj.io/hook-delete-policy"
EARLY = obj("ConfigMap", "early", wave=-1)


def expiring(**options):
    return job("j", spec={"ttlSecondsAfterFinished": 0, **options.pop("spec", {})}, **options)


@pytest.mark.parametrize("target", ["argocd", "all"])
@pytest.mark.parametrize("wave", [None, -3, 2])
def test_it_becomes_a_sync_hook_in_its_own_wave(wave, target):
    result = run(expiring(wave=wave), deployment("web"), target=target)
    marks = [result.annotation("Job/j", key) for key in (ARGO_HOOK, POLICY, HOOK)]
    assert marks == ["Sync", "BeforeHookCreation", None]
    assert (result.wave("Job/j"), result.left()) == (wave or 0, [])


@pytest.mark.parametrize(
    ("subject", "target"),
    [
        (job("j"), "argocd"),
        (expiring(skip="true"), "argocd"),
        (expiring(hook="post-install"), "argocd"),
        (expiring(), "helm"),
    ],
)
def test_other_jobs_stay_what_they_are(subject, target):
    assert run(subject, deployment("web"), target=target).annotation("Job/j", ARGO_HOOK) is None


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([expiring()], "only hooks"),
        ([expiring(), EARLY, obj("Ingress", "public")], "Ingress/public"),
        ([expiring(), EARLY, obj("Widget", "w")], "Widget/w"),
        ([expiring(spec={"suspend": True}), EARLY], "suspended"),
        ([expiring(pod_labels={"sidecar.istio.io/inject": "true"}), EARLY], "sidecar"),
        ([expiring(), deployment("web", needs="Job/j")], "each new pod of Deployment/web"),
    ],
)
def test_a_sync_that_passes_is_not_put_at_risk(objects, why):
    result = run(objects, target="argocd")
    assert result.annotation("Job/j", ARGO_HOOK) is None
    assert why in result.declined()


@pytest.mark.parametrize("wave", [None, -1])
def test_what_may_stall_is_no_obstacle_while_it_stays_unawaited(wave):
    result = run(expiring(wave=wave), obj("Ingress", "public"), target="argocd")
    assert result.annotation("Job/j", ARGO_HOOK) == "Sync"
