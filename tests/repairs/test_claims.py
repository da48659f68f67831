import pytest

from tests.charts import deployment, job, obj, run, server, workload

CLAIM = "PersistentVolumeClaim"
WEB = deployment("web", claim="data", wave=2)


@pytest.mark.parametrize("target", ["argocd", "all"])
def test_a_claim_joins_the_first_of_its_pods(target):
    result = run(obj(CLAIM, "data"), job("fill", claim="data", argo="Sync", wave=1), WEB, target=target)
    assert (result.wave(f"{CLAIM}/data"), result.left("wave-hangs")) == (1, [])


@pytest.mark.parametrize(
    "objects",
    [
        [obj(CLAIM, "data", spec={"volumeName": "disk"})],
        [obj(CLAIM, "data", spec={"storageClassName": "now"}), obj("StorageClass", "now")],
        [obj(CLAIM, "data"), deployment("early", claim="data")],
        [obj(CLAIM, "data", skip="true")],
    ],
)
def test_a_claim_that_binds_or_is_skipped_stays(objects):
    assert run(objects, WEB, target="argocd").unchanged


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([obj(CLAIM, "data", wave=1)], "a wave of its own"),
        ([obj(CLAIM, "data"), obj("Widget", "w", spec={"volume": "data"})], "Widget/w names it"),
    ],
)
def test_a_claim_that_may_be_meant_to_be_early_is_reported(objects, why):
    result = run(objects, WEB, target="argocd")
    assert result.unchanged
    assert why in result.declined()


def test_no_wave_reaches_a_pod_of_a_later_phase():
    assert run(obj(CLAIM, "data"), job("j", claim="data", argo="PostSync", wave=3), target="argocd").unchanged


def test_a_claim_is_not_left_behind_when_other_needs_move_the_waves():
    database = server("db", 5432)
    migration = job("migrate", argo="Sync", wave=-1, env={"DB": "db:5432"})
    objects = obj("PersistentVolumeClaim", "data"), deployment("web", claim="data", wave=1, needs="Job/seed")
    result = run(database, migration, job("seed", needs="Deployment/db"), *objects, target="argocd")
    assert result.wave("PersistentVolumeClaim/data") == result.wave("Deployment/web")


@pytest.mark.parametrize(("kind", "spec"), [("CronJob", {}), ("Deployment", {"replicas": 0})])
def test_a_workload_that_starts_no_pod_goes_with_the_claim_unless_it_has_a_wave(kind, spec):
    def synced(wave):
        idle = workload(kind, "idle", claim="data", wave=wave, spec=spec)
        return run(obj(CLAIM, "data"), idle, WEB, target="argocd")

    free, placed = synced(None), synced(1)
    assert (free.wave(f"{CLAIM}/data"), free.wave(f"{kind}/idle"), free.left()) == (2, 2, [])
    assert (placed.unchanged, f"{kind}/idle names it" in placed.declined()) == (True, True)


def test_an_idle_workload_goes_with_the_later_of_its_claims():
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in ("data", "logs")]
    objects = obj(CLAIM, "data"), obj(CLAIM, "logs"), workload("CronJob", "backup", pod={"volumes": volumes})
    result = run(*objects, WEB, deployment("logger", claim="logs", wave=1), target="argocd")
    assert (result.wave("CronJob/backup"), result.left()) == (2, [])
