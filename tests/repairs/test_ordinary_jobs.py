"""A stated need of an ordinary Job or Pod, whose pod no upgrade can change."""

import pytest

from tests.charts import annotations_of, deployment, job, run, server, waits_of, workload

DATABASE = server("db", 5432)


def renamed(result):
    found = (data for data in result.objects if "postrender/renamed" in annotations_of(data))
    return {annotations_of(data)["postrender/renamed"]: data for data in found}


def name_of(data):
    return data["metadata"]["name"]


@pytest.mark.parametrize("kind", ["Job", "Pod"])
@pytest.mark.parametrize("target", ["helm", "flux", "helm3", "kubectl"])
def test_it_waits_under_a_name_that_changes_with_its_pod(kind, target):
    def load(image):
        objects = DATABASE, workload(kind, "load", needs="Deployment/db", image=image)
        return renamed(run(*objects, target=target))["load"]

    assert waits_of(load("app:1")) == [("tcp", "db.ns.svc:5432")]
    assert name_of(load("app:1")) == name_of(load("app:1")) != name_of(load("app:2"))


def test_a_wave_is_enough_under_argo_cd():
    result = run(DATABASE, job("load", needs="Deployment/db"), target="argocd")
    assert result.wave("Deployment/db") < result.wave("Job/load")
    assert result.waits("Job/load") == []


def test_those_that_need_it_wait_for_its_new_name():
    objects = job("second", needs="Job/first"), job("first", needs="Deployment/db")
    result = run(DATABASE, *objects, deployment("web", needs="Job/second"), target="helm")
    first, second = (renamed(result)[name] for name in ("first", "second"))
    jobs = "/apis/batch/v1/namespaces/ns/jobs/"
    assert waits_of(second) == [("complete", jobs + name_of(first))]
    assert result.waits("Deployment/web") == [("complete", jobs + name_of(second))]
    assert result.left() == []


def test_a_name_that_the_chart_waits_for_is_not_changed():
    wait = {"name": "wait", "image": "k", "args": ["kubectl", "wait", "--for=condition=complete", "job/load"]}
    web = deployment("web", pod={"initContainers": [wait]})
    result = run(DATABASE, job("load", needs="Deployment/db"), web, target="helm")
    assert (result.unchanged, "Deployment/web waits for it by this name" in result.declined()) == (True, True)


@pytest.mark.parametrize(
    ("command", "is_renamed"),
    [
        ("kubectl wait --for=condition=complete job/load", False),
        ("kubectl logs jobs.batch/$JOB", False),
        ("kubectl get job load", False),
        ("kubectl logs -l job-name=load", False),
        ("kubectl logs job/load-more", True),
        ("kubectl get cronjob load", True),
    ],
)
def test_nor_is_a_name_that_any_other_container_uses(command, is_renamed):
    later = job("later", hook="post-install", run=command, env={"JOB": "load"})
    result = run(DATABASE, job("load", needs="Deployment/db"), later, target="helm")
    assert bool(renamed(result)) == is_renamed
