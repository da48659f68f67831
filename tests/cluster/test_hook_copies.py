"""Pre-install and post-delete Jobs that need an ordinary ServiceAccount and Secret."""

import pytest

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
