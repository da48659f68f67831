"""What is found in a release depends neither on the repairs nor on another deployer."""

import copy
import random
from functools import cache

import pytest

from postrender.deployers.targets import TARGETS
from postrender.pipeline import Options, render
from postrender.policy.format import MECHANISMS
from tests.charts import (
    ARGO_HOOK,
    DELETE,
    WAVE,
    deployment,
    job,
    obj,
    policy_of,
    rbac,
    server,
    stream,
    webhook,
)
from tests.corpus import CORPUS_FILES, namespace_of, read_corpus
from tests.promises.generated import release

ABOUT_THE_REPAIRS = {"fix-declined", "added-image"}
ARGO_DELETE = "argocd.argoproj.io/hook-delete-policy"
ARGO_MARKS = {
    ARGO_HOOK: ["PreSync", "Sync", "PostSync", "PostDelete", "Skip", "Misspelt"],
    ARGO_DELETE: ["HookSucceeded", "BeforeHookCreation"],
    WAVE: ["-2", "3", "soon"],
    "argocd.argoproj.io/sync-options": ["Replace=true", "Delete=false"],
}


@cache
def without(*repairs):
    return policy_of(settings=dict.fromkeys(repairs, False))


def found(raw, target, off=(), namespace="ns"):
    findings = render(raw, Options(target, namespace, without(*off))).input_findings
    return {
        (item.rule, item.severity, deployer, item.pair[0])
        for item in findings
        if item.rule not in ABOUT_THE_REPAIRS
        for deployer in item.deployer.split(" and ")
    }


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("seed", range(25))
def test_switching_repairs_off_changes_no_finding(seed, target):
    raw, some = stream(release(seed)[0]), random.Random(seed).sample(sorted(MECHANISMS), 3)
    assert found(raw, target) == found(raw, target, MECHANISMS) == found(raw, target, some)


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_nor_does_it_on_a_public_chart(name):
    raw, namespace = read_corpus(name), namespace_of(name)
    for target in ("flux", "argocd"):
        assert found(raw, target, (), namespace) == found(raw, target, MECHANISMS, namespace)


@pytest.mark.parametrize(
    ("rule", "repair", "objects"),
    [
        ("no-gate", "gates", [*server("op", 443), webhook("guard", "op")]),
        ("no-teardown", "teardown", [deployment("operator", image="istio/operator:1")]),
        ("not-awaited", "waits", [*server("db", 5432), job("j", run="nc -z db 5432", hook="post-install")]),
        ("hook-backoff-limit", "backoffLimit", [job("j", hook="post-install")]),
        (
            "hook-events",
            "hookWeights",
            [
                obj("ConfigMap", "c"),
                *rbac("a", hook="pre-install", weight=-1, delete="hook-succeeded"),
                job("j", account="a", hook="pre-install,pre-upgrade"),
            ],
        ),
    ],
)
def test_a_finding_stays_when_its_repair_is_off_and_is_no_longer_fixable(rule, repair, objects):
    def fixable(is_on):
        policy = policy_of(settings={"closingGate": True, "timeout": "5m", repair: is_on})
        findings = render(stream(objects), Options("flux", "ns", policy)).input_findings
        return {item.fixable for item in findings if item.rule == rule}

    assert (fixable(True), fixable(False)) == ({True}, {False})


def marked_for_argo_cd(objects, seed):
    pick, objects = random.Random(seed), copy.deepcopy(objects)
    for data in objects:
        marks = {key: pick.choice(values) for key, values in ARGO_MARKS.items() if pick.random() < 0.3}
        data["metadata"]["annotations"] |= marks
    return objects


@pytest.mark.parametrize("target", ["helm", "flux", "helm3"])
@pytest.mark.parametrize("seed", range(60))
def test_argo_cds_annotations_change_nothing_under_helm(seed, target):
    objects = release(seed)[0]
    plain, marked = (
        render(stream(form), Options(target, "ns")) for form in (objects, marked_for_argo_cd(objects, seed))
    )
    said = [
        [(item.rule, item.severity, item.message) for item in one.input_findings] for one in (plain, marked)
    ]
    assert said[0] == said[1]
    assert [str(change.after) for change in plain.changes] == [str(change.after) for change in marked.changes]


@pytest.mark.parametrize("seed", range(40))
def test_two_deployers_together_find_what_each_does_alone(seed):
    def of_orders(target):
        return {item for item in found(stream(release(seed)[0]), target, MECHANISMS) if item[2]}

    assert of_orders("all") == of_orders("helm") | of_orders("argocd")


@pytest.mark.parametrize(
    ("marks", "under_helm", "under_argo_cd"),
    [
        ({}, ["warning"], ["warning"]),
        ({ARGO_DELETE: "HookSucceeded"}, ["warning"], []),
        ({ARGO_DELETE: "BeforeHookCreation", DELETE: "hook-failed"}, ["note"], ["warning"]),
        ({DELETE: "hook-failed"}, ["note"], []),
    ],
)
def test_each_deployer_reads_its_own_delete_policy(marks, under_helm, under_argo_cd):
    raw = stream(obj("PersistentVolumeClaim", "data", hook="pre-install,pre-upgrade", annotations=marks))
    for target, expected in (("helm", under_helm), ("argocd", under_argo_cd)):
        assert [
            severity for rule, severity, *_ in found(raw, target) if rule == "long-lived-hook"
        ] == expected
