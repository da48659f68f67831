"""A pod that asks for injection needs its injector, and what that is to inject."""

import pytest

from tests.charts import crd, custom, deployment, job, obj, run, server, webhook, workload

ASKS = {"example.com/inject": "yes"}
BY_POD = {"objectSelector": {"matchLabels": ASKS}}
BY_NAMESPACE = {
    "namespaceSelector": {"matchExpressions": [{"key": "example.com/inject", "operator": "Exists"}]}
}
OPEN = {"failurePolicy": "Ignore"}
CONFIGURATION, BACKEND, SHOP = "MutatingWebhookConfiguration/inject", "Deployment/inject", "Deployment/shop"
SIDECAR, JAVA = "sidecar.opentelemetry.io/inject", "instrumentation.opentelemetry.io/inject-java"
OTEL = "open-telemetry/opentelemetry-operator:1"


def injector(entry=BY_POD, resources=("pods",), **rest):
    data = webhook("inject", "inject", group="", resources=resources, entry=entry, **rest)
    return data | {"kind": "MutatingWebhookConfiguration"}


def annotated(marks, **options):
    data = deployment("shop", **options)
    data["spec"]["template"]["metadata"]["annotations"] = marks
    return data


def collector(name, mode="sidecar", **rest):
    return custom("opentelemetry.io/v1beta1", "OpenTelemetryCollector", name, spec={"mode": mode}, **rest)


def warnings(result):
    return result.left("pod-before-injector")


def by(key, operator, *values):
    return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}


ASKER = deployment("shop", pod_labels=ASKS)
TEAM = obj("Namespace", "team", labels=ASKS)
# The backend's image, the other objects, and whether the shop needs the injector.
CASES = {
    "by the pod's label": ("app:1", [injector(), ASKER], True),
    "failing open": ("app:1", [injector(BY_POD | OPEN), ASKER], True),
    "by its Namespace": ("app:1", [injector(BY_NAMESPACE), TEAM, deployment("shop", namespace="team")], True),
    "in another namespace": ("app:1", [injector(BY_NAMESPACE), TEAM, deployment("shop")], False),
    "by the workload's own label": ("app:1", [injector(), deployment("shop", labels=ASKS)], False),
    "a catch-all": ("app:1", [injector(OPEN), ASKER], False),
    "an opt-out": ("app:1", [injector(OPEN | {"objectSelector": by("a", "NotIn", "b")}), ASKER], False),
    "a namespace by name": (
        "app:1",
        [injector(OPEN | {"namespaceSelector": by("kubernetes.io/metadata.name", "In", "ns")}), ASKER],
        False,
    ),
    "not for pods": ("app:1", [injector(resources=["services"]), ASKER], False),
    "a validator": ("app:1", [injector() | {"kind": "ValidatingWebhookConfiguration"}, ASKER], False),
    "no pods yet": ("app:1", [injector(), deployment("shop", pod_labels=ASKS, spec={"replicas": 0})], False),
    "by a policy's marker": (OTEL, [injector(OPEN), annotated({JAVA: "True"})], True),
    "by its Namespace's marker": (
        "linkerd/controller:1",
        [
            injector(OPEN),
            obj("Namespace", "team", annotations={"linkerd.io/inject": "enabled"}),
            deployment("shop", namespace="team"),
        ],
        True,
    ),
    "against its Namespace's marker": (
        "linkerd/controller:1",
        [
            injector(OPEN),
            obj("Namespace", "team", annotations={"linkerd.io/inject": "enabled"}),
            annotated({"linkerd.io/inject": "disabled"}, namespace="team"),
        ],
        False,
    ),
    "another injector's marker": (OTEL, [injector(OPEN), annotated({"linkerd.io/inject": "enabled"})], False),
    "a marker outside the selector": (OTEL, [injector(), annotated({JAVA: "true"})], False),
    "a refusal within the selector": (
        "registry.istio.io/release/pilot:1",
        [injector(), annotated({"sidecar.istio.io/inject": "false"}, pod_labels=ASKS)],
        False,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_only_a_pod_that_asks_needs_the_injector(case):
    image, objects, asks = CASES[case]
    objects = [*server("inject", 443, image=image), *objects]
    result = run(objects, target="argocd")
    assert result.needs(SHOP) - {"Namespace/team"} == ({CONFIGURATION, BACKEND} if asks else set())
    if asks:
        assert (result.wave(CONFIGURATION), result.wave(BACKEND), result.wave(SHOP)) == (-1, -1, 0)
    # A known operator gets its guard whether or not a pod asks.
    assert any(change.before for change in result.rendering.changes) == asks
    assert warnings(result) == []
    for target in ("helm", "flux"):
        assert ["check.example.com" in text for text in warnings(run(objects, target=target))] == [
            True
        ] * asks


@pytest.mark.parametrize(
    ("entry", "target", "is_met"), [(BY_POD, "helm", True), (OPEN, "helm", False), (OPEN, "flux", True)]
)
def test_only_an_injector_that_fails_open_must_be_awaited(entry, target, is_met):
    asker = job("j", pod_labels=ASKS, hook="post-install")
    result = run(server("inject", 443), injector(BY_POD | entry), asker, target=target)
    assert (warnings(result) == []) == is_met


def test_a_plain_apply_sends_the_configuration_first():
    result = run(ASKER, server("inject", 443), injector(), target="kubectl")
    assert result.objects[-1]["metadata"]["name"] == "shop"
    assert warnings(result) == []


def test_what_the_injector_needs_does_not_need_it():
    objects = [
        server("db", 5432, pod_labels=ASKS),
        server("inject", 443, pod_labels=ASKS, needs="Deployment/db"),
    ]
    result = run(*objects, injector(BY_POD | OPEN), ASKER, target="argocd")
    assert result.needs("Deployment/db") == set()
    assert result.wave("Deployment/db") <= result.wave(BACKEND) < result.wave(SHOP)
    assert result.left("cycle") == []


def test_an_early_hook_keeps_its_copies_and_a_cron_job_has_time():
    hook = job("j", pod_labels=ASKS, hook="pre-install", secrets=["s"])
    later = workload("CronJob", "c", pod_labels=ASKS)
    result = run(server("inject", 443), injector(), obj("Secret", "s"), hook, later, target="helm")
    assert len(result.added("copy", "Secret")) == 1
    assert warnings(result) == []


PATCHER = job(
    "patch",
    image="kube-webhook-certgen:1",
    run=["certgen", "patch", "--webhook-name=inject"],
    hook="post-install",
)


@pytest.mark.parametrize(
    "objects",
    [
        [*server("inject", 443), PATCHER],
        [*server("inject", 443), crd(), crd("Gadget")],
        server("inject", 443, wave=1),
        server("inject", 443, skip="true"),
    ],
    ids=["a CA that comes last", "many CRDs", "a later wave", "skipped"],
)
def test_a_configuration_does_not_move_where_that_could_stop_a_sync_that_passes(objects):
    result = run(objects, injector(), ASKER, target="argocd")
    assert result.wave(CONFIGURATION) == 0
    assert len(warnings(result)) == 1


@pytest.mark.parametrize(
    ("value", "around", "wanted"),
    [
        ("true", None, {"near"}),
        ("near", None, {"near"}),
        ("other/far", None, {"far"}),
        ("far", None, set()),
        ("daemon", None, set()),
        ("false", "near", set()),
        ("true", "false", {"near"}),
        ("true", "other/far", {"far"}),
        (None, "true", {"near"}),
    ],
)
def test_a_marker_names_what_is_injected_although_the_injector_is_elsewhere(value, around, wanted):
    namespace = obj("Namespace", "ns", annotations={SIDECAR: around} if around else None)
    collectors = [collector("near"), collector("far", namespace="other"), collector("daemon", "daemonset")]
    result = run(namespace, collectors, annotated({SIDECAR: value} if value else {}), target="argocd")
    moved = {name for name in ("near", "far", "daemon") if result.wave(f"OpenTelemetryCollector/{name}") < 0}
    assert moved == wanted
    assert result.left() == []


def test_a_pod_that_asks_does_not_stop_a_deferral():
    instrumentation = custom("opentelemetry.io/v1alpha1", "Instrumentation", "java")
    definition = crd("Instrumentation", "opentelemetry.io")
    result = run(definition, instrumentation, annotated({JAVA: "java"}), target="flux", enable=["deferral"])
    assert result.annotation("Instrumentation/java", "postrender/deferred")
    assert [text.partition(":")[0] for text in result.left() if "added-image" not in text] == [
        "pod-before-injector"
    ]
