"""Where the workloads are awaited, none may need what a deferred resource might make."""

import pytest

from tests.charts import HOOK, crd, deployment, obj, rbac, run_enabled

CREATE = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["create"]}]
FLAG = {"run": ["certs", "--secret-name=tls"]}


@pytest.mark.parametrize(
    ("maker", "rules", "spec", "is_deferred"),
    [
        (FLAG, CREATE, {}, True),
        ({"env": {"SECRET": "tls"}}, CREATE, {}, True),
        ({}, CREATE, {}, False),
        (FLAG, [], {}, False),
        (FLAG | {"secrets": ["tls"]}, CREATE, {}, False),
        (FLAG, CREATE, {"secretName": "tls"}, False),
    ],
)
def test_a_secret_that_a_controller_makes_is_not_put_down_to_a_custom_resource(
    maker, rules, spec, is_deferred
):
    workloads = deployment("certs", account="certs", **maker), deployment("webhook", secrets=["tls"])
    result = run_enabled(
        crd(), obj("Widget", "w", spec=spec), rbac("certs", rules), *workloads, target="flux"
    )
    assert bool(result.annotation("Widget/w", HOOK)) == is_deferred
    assert ("which a custom resource may make" in result.declined()) != is_deferred
