"""Generated names, and text from manifests that reaches a command."""

import re
import socket
import subprocess
from urllib.parse import unquote

import pytest

from postrender.repairs.added.script import script
from tests.charts import (
    constraint_template,
    deployment,
    istio_operator,
    job,
    obj,
    pod_of,
    rbac,
    role_of,
    run_enabled,
    waits_of,
)  # fmt: skip
from tests.programs import program

HOSTILE = [
    "$(touch pwned)",
    "`touch pwned`",
    "a;touch pwned",
    "'\"",
    "-K/etc/passwd",
    "../../secrets",
    "$$HOME",
    "é" * 300,
    "a\nb",
    "..",
]


def everything(name, namespace="ns"):
    objects = [
        *rbac(name),
        job(name, account=name, hook="pre-install"),
        deployment(name, needs="Secret/outside"),
        istio_operator(),
        obj("IstioOperator", name),
        constraint_template(),
        obj("Labels", name),
    ]
    return [
        data for data in run_enabled(objects, target="helm", namespace=namespace).objects if role_of(data)
    ]


def identities(objects):
    return [(data["kind"], data["metadata"]["name"]) for data in objects]


@pytest.mark.parametrize("name", ["a", "x" * 253, "A.b:c", "-", *HOSTILE])
def test_names_are_stable_unique_and_valid(name):
    added = everything(name)
    assert {role_of(data) for data in added} == {"copy", "wait", "gate", "check", "handover", "teardown"}
    assert identities(added) == identities(everything(name))
    assert len(set(identities(added))) == len(added)
    for _, generated in identities(added):
        assert re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", generated)


def test_two_releases_share_no_cluster_scoped_name():
    long = "x" * 100
    releases = [everything(long + "a"), everything(long + "b"), everything(long + "a", "other")]
    gates = [
        data["metadata"]["name"]
        for added in releases
        for data in added
        if (role_of(data), data["kind"]) == ("gate", "ClusterRole")
    ]
    assert len(set(gates)) == 3


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_name_is_one_path_segment_and_never_shell_source(name):
    jobs, tame = ([data for data in everything(each) if data["kind"] == "Job"] for each in (name, "a"))
    assert [pod_of(data)["containers"][0]["command"] for data in jobs] == [
        pod_of(data)["containers"][0]["command"] for data in tame
    ]
    deleted = [subject for data in jobs for verb, subject in waits_of(data) if verb == "delete"]
    assert [unquote(subject.rpartition("/")[2]) for subject in deleted] == [name, name]
    assert not re.search(r"[$`;'\" \n]|/\.\./", "/".join([*deleted, ""]))


def test_a_url_survives_the_kubelets_expansion():
    rules = [{"needs": [{"http": "http://web/$(KUBERNETES_PORT)/$$"}]}]
    assert run_enabled(deployment("w"), rules=rules).waits("Deployment/w") == [
        ("http", "http://web/$$(KUBERNETES_PORT)/$$$$")
    ]


@pytest.fixture
def refusing_port():
    """Ours, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.mark.programs
@pytest.mark.parametrize("verb", ["tcp", "http"])
def test_the_real_shell_takes_a_hostile_subject_for_an_argument(verb, tmp_path, refusing_port):
    subject = f"127.0.0.1:{refusing_port}/$(touch pwned)`touch pwned`;touch pwned"
    command = [program("busybox"), "sh", "-c", script({verb}, True), "wait", "1", verb, subject]
    path = program("curl").rpartition("/")[0] + ":/usr/bin:/bin"
    done = subprocess.run(command, cwd=tmp_path, env={"PATH": path}, capture_output=True, text=True)
    assert done.returncode == 1
    assert f"gave up on {verb} {subject}" in done.stdout
    assert list(tmp_path.iterdir()) == []
