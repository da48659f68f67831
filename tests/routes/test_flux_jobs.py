"""Repairs that rename, copy or add a Job, as stored patches that meet live values."""

import pytest

from postrender.pipeline import Options, render
from tests.charts import (
    EVERY_REPAIR,
    annotations_of,
    crd,
    deployment,
    job,
    obj,
    pod_of,
    rbac,
    role_of,
    server,
    stream,
    waits_of,
)
from tests.lab.objects import parse
from tests.routes.support import as_flux_does, comparable, helmrelease, only

pytestmark = [pytest.mark.programs, pytest.mark.usefixtures("every_repair")]

BEFORE, AFTER = "pre-install,pre-upgrade", "post-install,post-upgrade"
DATABASE = server("db", 5432)
POLL = {"name": "wait", "image": "k", "args": ["kubectl", "wait", "--for=condition=complete", "job/migrate"]}
POLLING = deployment("web", pod={"initContainers": [POLL]})
MOUNTING = deployment("web", secrets=["token"])
IMAGE = "app:{{ .Values.tag | default 1 }}"


def migration(hook, **options):
    return job("migrate", hook=hook, image=IMAGE, env={"DB": "db:5432"}, **options)


def maker(**options):
    return job("migrate", hook=AFTER, image=IMAGE, run="kubectl create secret generic token", **options)


def refresh(shell, objects, **spec):
    """What the command says."""
    shell.chart("chart", stream(DATABASE, *objects).decode())
    shell.write("release.yaml", helmrelease(namespace="ns", **spec))
    done = shell.run("postrender", "flux", "release.yaml", "--chart=chart", "--chart-out=out", "--write")
    assert done.returncode == 0, done.stderr
    return done.stderr


def template(shell, chart, *options):
    return shell.output("helm", "template", "demo", chart, "--namespace=ns", *options)


def applied(shell, *options):
    spec = parse((shell.folder / "release.yaml").read_text())[0]["spec"]
    return as_flux_does(spec, parse(template(shell, "out", *options)))


def inlined(objects):
    return [data for data in objects if "postrender/inlined" in annotations_of(data)]


@pytest.mark.parametrize("strategy", ["combined", "separate"])
@pytest.mark.parametrize(
    ("objects", "role"),
    [
        ([migration(BEFORE), job("seed", hook="pre-install", weight=1)], "renew"),
        ([migration(AFTER, spec={"ttlSecondsAfterFinished": 9}), POLLING], "renew"),
        ([maker(), MOUNTING], "renew"),
        ([crd(), obj("Widget", "w")], "check"),
        ([rbac("a"), obj("PersistentVolumeClaim", "c"), job("j", hook=AFTER, claim="c")], "claims"),
    ],
)
def test_patches_and_chart_give_the_direct_rewrite(shell, objects, role, strategy):
    refresh(shell, objects, postRenderStrategy=strategy)
    direct = render(
        template(shell, "chart").encode(), Options("flux", "ns", EVERY_REPAIR, release_name="demo")
    ).output
    result = applied(shell)
    assert comparable(result) == comparable(parse(direct))
    assert role in map(role_of, result)


@pytest.mark.parametrize("pod", [{}, {"hostname": "h{{ .Release.Revision }}"}])
def test_a_new_image_reaches_an_inlined_job_which_is_deleted_first(shell, pod):
    refresh(shell, [maker(pod=pod), MOUNTING])
    result = applied(shell, "--set=tag=2")
    (data,) = inlined(result)
    renew = only((item for item in result if role_of(item) == "renew"), "Job")
    assert pod_of(data)["containers"][0]["image"] == "app:2"
    assert ("delete", f"/apis/batch/v1/namespaces/ns/jobs/{data['metadata']['name']}") in waits_of(renew)


def test_a_copy_for_installs_is_announced_and_upgrades_run_the_live_hook(shell):
    assert "a copy of Job/migrate runs" in refresh(shell, [migration(BEFORE)])
    hook = only(applied(shell, "--set=tag=2"), "Job", "migrate")
    assert pod_of(hook)["containers"][0]["image"] == "app:2"


@pytest.mark.parametrize(
    ("objects", "spec", "why"),
    [
        ([job("load", needs="Deployment/db")], {}, "a committed patch cannot"),
        ([migration(BEFORE), POLLING], {}, "a committed copy of the same name"),
        ([migration(BEFORE, spec={"completions": 2})], {}, "must run one pod"),
        ([migration(f"{AFTER},test"), POLLING], {}, "does not follow the values"),
        ([migration(BEFORE, pod={"hostname": "h{{ .Release.Revision }}"})], {}, "render alike"),
        ([migration(AFTER), POLLING], {"upgrade": {"disableHooks": True}}, "hooks must be switched on"),
    ],
)
def test_what_live_values_would_break_is_left_out_whole(shell, objects, spec, why):
    assert why in " ".join(refresh(shell, objects, **spec).split())
    names = [[data["metadata"] for data in comparable(found)] for found in (
        applied(shell), parse(template(shell, "chart"))
    )]  # fmt: skip
    assert names[0] == names[1]
