"""The built-in policies, held against the CRDs and workloads of public charts."""

import re
from functools import cache

import pytest

from postrender.kube.catalog import defined_kind
from postrender.policy import load_policy
from postrender.policy.matching import any_fits
from tests.charts import load
from tests.corpus import charts_folder

POLICY = load_policy()
DESCRIBED = sorted(
    {
        (part.value["group"], kind)
        for part in POLICY.kinds
        if "when" not in part.value
        for kind in part.value["kind"]
    }
)
# The rendered chart is 0.14, and v1 came with 0.16. A stream's own CRD overrules the policy.
OLDER_VERSION = {("external-secrets.io", "v1"): "v1beta1"}
# Kinds that upstream defines and its chart leaves out.
NOT_RENDERED = {("opentelemetry.io", "ClusterObservability")}


@cache
def texts():
    renders = sorted(path for name in ("corpus", "wide") for path in charts_folder(name).glob("*.yaml"))
    return [(path.name, text) for path in renders for text in re.split(rb"(?m)^---\n", path.read_bytes())]


@cache
def crds(group):
    """Each CRD of the group, with its render's name. Our own reader would leave out the schemas."""
    mark = re.compile(rb"""\n  group: ["']?%b["']?\n""" % re.escape(group.encode()))
    return [
        (name, data)
        for name, text in texts()
        if b"kind: CustomResourceDefinition" in text and mark.search(text)
        for data in load(text)
        if data["kind"] == "CustomResourceDefinition" and data["spec"]["group"] == group
    ]


def definitions(group, kind):
    if not crds(group):
        pytest.skip(f"no rendered chart has a CRD of {group}")
    found = [(name, crd) for name, crd in crds(group) if kind in ("*", defined_kind(crd)[1])]
    if not found and (group, kind) in NOT_RENDERED:
        pytest.skip(f"no rendered chart has the CRD of {kind}")
    assert found, f"{group} has no kind {kind}"
    return found


@pytest.mark.parametrize(("group", "kind"), DESCRIBED)
def test_a_kind_is_addressed_as_its_crd_says(group, kind):
    for name, crd in definitions(group, kind):
        spec, api = crd["spec"], POLICY.api(*defined_kind(crd))
        where = f"{spec['names']['kind']} in {name}"
        served = {version["name"] for version in spec["versions"] if version["served"]}
        assert api.plural == spec["names"]["plural"], where
        assert api.namespaced == (spec["scope"] == "Namespaced"), where
        assert not api.version or served & {api.version, OLDER_VERSION.get((group, api.version))}, where


def has_field(schema, path):
    for key in path.split("."):
        schema = schema.get("items", {}) if key == "*" else schema.get("properties", {}).get(key, {})
    return bool(schema)


@pytest.mark.parametrize(("group", "kind"), [pair for pair in DESCRIBED if pair[1] != "*"])
def test_templates_name_fields_that_the_crd_has(group, kind):
    schemas = [
        version["schema"]["openAPIV3Schema"]
        for _, crd in definitions(group, kind)
        for version in crd["spec"]["versions"]
    ]
    entries = str(
        [
            part.value
            for part in POLICY.kinds
            if part.value["group"] == group and any_fits([kind], part.value["kind"])
        ]
    )
    paths = re.findall(r"(?<=[{|])spec\.[\w.*]+", entries)
    assert [path for path in paths if not any(has_field(schema, path) for schema in schemas)] == []


@pytest.mark.parametrize(("group", "kind"), DESCRIBED)
def test_every_kind_has_a_health(group, kind):
    assert "health" in POLICY.describe(group, kind)


OPERATORS = {
    ("cert-manager.io", "Certificate"): ["jetstack/cert-manager-controller"],
    ("postgresql.cnpg.io", "Cluster"): ["cloudnative-pg/cloudnative-pg", "bitnami/cloudnative-pg"],
    ("templates.gatekeeper.sh", "ConstraintTemplate"): ["openpolicyagent/gatekeeper"],
    ("install.istio.io", "IstioOperator"): ["istio/operator"],
    ("keda.sh", "ScaledObject"): ["kedacore/keda"],
    ("metallb.io", "IPAddressPool"): ["metallb/controller"],
    ("opentelemetry.io", "Instrumentation"): ["opentelemetry-operator/opentelemetry-operator"],
    ("monitoring.coreos.com", "Prometheus"): ["prometheus-operator/prometheus-operator"],
    ("rabbitmq.com", "RabbitmqCluster"): ["rabbitmq/cluster-operator", "bitnami/rabbitmq-cluster-operator"],
    ("rabbitmq.com", "Queue"): ["bitnami/rmq-messaging-topology-operator"],
    ("bitnami.com", "SealedSecret"): ["bitnami/sealed-secrets-controller"],
}


def is_operator(image, group, kind):
    return any_fits([image], POLICY.describe(group, kind)["operator"]["images"])


@cache
def rendered_images():
    found = (re.findall(rb"""\n[ -]+image: ["']?([^\s"']+)""", text) for _, text in texts())
    return {image.decode() for images in found for image in images}


@pytest.mark.parametrize(("group", "kind"), OPERATORS)
def test_an_operator_is_known_when_pinned_or_mirrored(group, kind):
    for path in OPERATORS[group, kind]:
        for name in (path, f"mirror.example:5000/hub/{path}", f"mirror.example/{path.replace('/', '-')}"):
            for suffix in (":1.0", "@sha256:0a", ":1.0@sha256:0a"):
                assert is_operator(name + suffix, group, kind), name + suffix


@pytest.mark.parametrize(("group", "kind"), OPERATORS)
def test_no_other_rendered_image_passes_for_the_operator(group, kind):
    matched = [image for image in rendered_images() if is_operator(image, group, kind)]
    assert [image for image in matched if not any(f"{p}:" in image for p in OPERATORS[group, kind])] == []
