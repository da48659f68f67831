"""Templates in `kinds`: what they name, and what is said when they name nothing."""

import pytest

from tests.charts import obj, run

SPEC = {
    "login": "main",
    "shard": 0,
    "users": [{"secretName": "a"}, {"secretName": "b"}],
    "options": {"tls.secret": "dotted", ".hidden": "leading", "a.b": {"c.d": "deep"}, "tls": {"on": True}},
}
SECRETS = ("main", "s-0", "a", "b", "dotted", "leading", "deep", "team")


def topic(name="t", spec=SPEC):
    metadata = {"name": name, "labels": {"bus.example/owner": "team"}}
    return {"apiVersion": "bus.example/v1", "kind": "Topic", "metadata": metadata, "spec": spec}


def described(*objects, **entry):
    kinds = [{"group": "bus.example", "kind": "Topic", **entry}]
    return run(*objects, *(obj("Secret", name) for name in SECRETS), kinds=kinds)


def needing(template, *objects):
    return described(*objects, needs=[{"kind": "Secret", "name": template}])


def said(result):
    return [(item.severity, item.message) for item in result.rendering.findings if item.rule == "no-effect"]


@pytest.mark.parametrize(
    ("template", "names"),
    [
        ("{metadata.labels.bus.example/owner}", {"team"}),
        ("{spec.options.tls.secret}", {"dotted"}),
        ("{spec.options..hidden}", {"leading"}),
        ("{spec.options.a.b.c.d}", {"deep"}),
        ("{spec.users.*.secretName}", {"a", "b"}),
        ("s-{spec.shard}", {"s-0"}),
        ("{spec.absent | spec.login}", {"main"}),
    ],
)
def test_a_template_names_a_field(template, names):
    result = needing(template, topic())
    assert result.needs("Topic/t") == {f"Secret/{name}" for name in names}
    assert said(result) == []


@pytest.mark.parametrize(
    ("template", "severity", "hint"),
    [
        ("{spec.users.*.secretname}", "warning", "did you mean secretName for secretname?"),
        ("{metadata.labels.bus.example/onwer}", "warning", "did you mean bus.example/owner"),
        ("{spec.users.secretName}", "warning", "write spec.users.* for its items"),
        ("{spec.users.0.secretName}", "warning", "spec.users is a list"),
        ("{spec.users.*}", "warning", "spec.users.* is a map"),
        ("{spec.options.*}", "warning", "spec.options is a map"),
        ("{spec.login.name}", "warning", "spec.login has no fields"),
        ("{spec.backup.secretName}", "note", "if the field is optional"),
        ("{--secret|env:SECRET}", "note", "if the field is optional"),
    ],
)
def test_a_template_with_no_value_is_reported_once(template, severity, hint):
    ((found, message),) = said(needing(template, topic(), topic("u")))
    assert found == severity
    assert template in message
    assert hint in message


@pytest.mark.parametrize(
    "entry",
    [
        {"needs": [{"kind": "Secret", "name": "a", "namespace": "{spec.logn}"}]},
        {"creates": [{"kind": "{spec.logn}", "name": "{spec.logn}"}]},
        {"createsKind": {"group": "made.example", "kind": "{spec.logn}"}},
        {"suppliesCA": {"name": "{spec.logn}"}},
        {"viaIngress": {"hosts": "{spec.logn}", "ifNeedHas": "spec"}},
    ],
)
def test_every_place_for_a_template_is_checked(entry):
    assert [severity for severity, _ in said(described(topic(), **entry))] == ["warning"]


def test_nothing_is_said_if_one_object_has_the_field_or_none_is_described():
    assert said(needing("{spec.login}", topic("bare", {}), topic())) == []
    assert said(needing("{spec.logn}")) == []
