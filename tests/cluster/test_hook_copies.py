"""Pre-install and post-delete Jobs that need an ordinary ServiceAccount and Secret."""

import pytest

from tests.cluster.scenarios import job
from tests.lab.objects import dig, manifest
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

WITHOUT_PRE_INSTALL = {"register.enabled": False}


def refusal(cluster, namespace, job):
    def messages():
        events = cluster.api.list("Event", namespace)
        return [
            e["message"]
            for e in events
            if (e["involvedObject"]["name"], e["reason"]) == (job, "FailedCreate")
        ]

    return wait_for(messages, f"the Job controller to give its reason for {job}")[0]


def output_of(cluster, container):
    return [run.log.strip() for run in cluster.node.runs_of(container=container)]


def test_under_plain_helm_the_pre_install_job_never_gets_a_pod(cluster, namespace, release):
    assert not release("hook-secrets").install(timeout=3).ok
    assert 'serviceaccount "demo-agent" not found' in refusal(cluster, namespace, "demo-register")


def test_under_plain_helm_the_post_delete_job_never_gets_a_pod(cluster, namespace, release):
    demo = release("hook-secrets")
    demo.install(values=WITHOUT_PRE_INSTALL).check()
    assert not demo.uninstall(timeout=3).ok
    assert 'serviceaccount "demo-agent" not found' in refusal(cluster, namespace, "demo-deregister")


@pytest.mark.parametrize("target", ["helm", "all"])
def test_both_jobs_run_with_the_secrets_value(cluster, release, target):
    demo = release("hook-secrets").through_postrender(target)
    demo.install(values={"token": "seven77"}).check()
    assert output_of(cluster, "register") == ["registered with a token of 7 characters"]
    demo.uninstall().check()
    assert output_of(cluster, "deregister") == ["deregistered with a token of 7 characters"]


@pytest.mark.parametrize("target", ["helm", "all"])
def test_an_upgrade_runs_the_hook_with_the_live_secret_and_account(cluster, namespace, release, target):
    def chart(password):
        reads = {"envFrom": [{"secretRef": {"name": "db"}}], "image": "curlimages/curl:8.12.1"}
        backup = job(
            "backup", serviceAccountName="app", container=reads | {"command": ["sh", "-c", "echo $PASSWORD"]}
        )
        backup["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade"}
        secret = manifest("v1", "Secret", "db", stringData={"PASSWORD": password})
        return [manifest("v1", "ServiceAccount", "app"), secret, backup]

    demo = release(chart("first")).through_postrender(target)
    demo.install().check()
    demo.with_objects(chart("second")).upgrade().check()

    assert output_of(cluster, "main") == ["first", "first"]
    assert (
        dig(cluster.api.get("Job", "backup", namespace), "spec", "template", "spec", "serviceAccountName")
        == "app"
    )


def test_under_hide_secret_no_copy_is_printed(release):
    result = release("hook-secrets").through_postrender("all").install("--dry-run=server", "--hide-secret")
    assert (result.ok, result.stdout) == (False, "")
    assert "--hide-secret" in result.stderr


@pytest.mark.parametrize(("events", "accounts"), [("pre-install,pre-upgrade", 1), ("pre-install", 2)])
def test_argo_cd_runs_a_hook_of_target_all_once(cluster, namespace, release, argocd, events, accounts):
    """A hook that Helm never runs with the original has no twin, and keeps the copy under Argo CD too."""
    hook = job("backup", serviceAccountName="demo-app")
    hook["metadata"]["annotations"] = {"helm.sh/hook": events}
    output = (
        release([manifest("v1", "ServiceAccount", "demo-app"), hook]).through_postrender("all").template()
    )

    assert argocd.application("demo", {"all.yaml": output}, namespace).sync()["phase"] == "Succeeded"

    made = [(write.resource, write.name) for write in cluster.audit.creations()]
    assert [name for resource, name in made if resource == "jobs"] == ["backup"]
    own = {name for resource, name in made if resource == "serviceaccounts" and name.startswith("demo-app")}
    assert len(own) == accounts
