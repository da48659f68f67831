"""Hook copies of classes, and of the custom resources that make a Secret."""

import pytest

from tests.charts import (
    annotations_of,
    certificate,
    crd,
    custom,
    issuer,
    job,
    obj,
    pod_of,
    run,
    weight_of,
    workload,
)

HOOK = job("j", hook="pre-install", secrets=["s"])
OUTSIDE = {"kind": "ClusterSecretStore", "name": "vault"}
GENERATED = [{"sourceRef": {"generatorRef": {"kind": "Password", "name": "p"}}}]


def external(name="s", store=OUTSIDE, **spec):
    return custom("external-secrets.io/v1", "ExternalSecret", name, spec={"secretStoreRef": store, **spec})


def store(name, **auth):
    spec = {"provider": {"vault": {"auth": auth}}}
    return custom("external-secrets.io/v1", "SecretStore", name, spec=spec)


def sealed(**rest):
    return custom("bitnami.com/v1alpha1", "SealedSecret", "s", spec={"encryptedData": {"k": "x"}}, **rest)


def name_of(data):
    return data["metadata"]["name"]


def mounted(result):
    return pod_of(result["Job/j"])["volumes"][0]["secret"]["secretName"]


@pytest.mark.parametrize("target", ["helm", "flux", "all"])
@pytest.mark.parametrize("kind", ["Job", "Pod"])
def test_a_hook_gets_copies_of_its_classes_but_no_second_default(kind, target):
    classes = [
        obj("PriorityClass", "p", value=7, preemptionPolicy="Never", globalDefault=True),
        obj("RuntimeClass", "r", handler="runsc", overhead={"podFixed": {"cpu": "1"}}),
    ]
    hook = workload(kind, "j", hook="pre-install", pod={"priorityClassName": "p", "runtimeClassName": "r"})
    result = run(classes, hook, target=target)
    (priority,), (runtime,) = result.added("copy", "PriorityClass"), result.added("copy", "RuntimeClass")
    pod = pod_of(result[f"{kind}/j"])
    assert (pod["priorityClassName"], pod["runtimeClassName"]) == (name_of(priority), name_of(runtime))
    assert (priority["value"], priority["preemptionPolicy"]) == (7, "Never")
    assert "globalDefault" not in priority
    assert result["PriorityClass/p"]["globalDefault"]
    assert (runtime["handler"], runtime["overhead"]) == ("runsc", classes[1]["overhead"])
    assert result.left() == []


def test_the_copies_of_a_class_differ_between_namespaces():
    objects = obj("PriorityClass", "p"), job("j", hook="pre-install", pod={"priorityClassName": "p"})
    one, two = (run(*objects, target="helm", namespace=n).added("copy", "PriorityClass")[0] for n in "ab")
    assert name_of(one) != name_of(two)
    assert "namespace" not in one["metadata"]


@pytest.mark.parametrize("target", ["helm", "all", "argocd"])
@pytest.mark.parametrize(
    ("event", "policy", "copies"),
    [("pre-install", "hook-succeeded", 1), ("pre-install", None, 0), ("post-delete", "hook-succeeded", 0)],
)
def test_a_hook_that_keeps_running_gets_a_copy_only_if_it_is_awaited_and_then_deleted(
    event, policy, copies, target
):
    puller = workload("DaemonSet", "d", hook=event, delete=policy, pod={"priorityClassName": "p"})
    result = run(obj("PriorityClass", "p"), puller, target=target)
    assert len(result.added("copy", "PriorityClass")) == (0 if target == "helm" else copies)


@pytest.mark.parametrize("target", ["helm", "flux", "all"])
def test_a_maker_that_names_its_secret_after_itself_is_renamed(target):
    result = run(external(), HOOK, target=target)
    (copy,) = result.added("copy", "ExternalSecret")
    assert (mounted(result), copy["spec"]) == (name_of(copy), external()["spec"])
    assert weight_of(copy) < result.weight("Job/j")
    assert result.left() == []


@pytest.mark.parametrize(
    ("maker", "field"),
    [
        (external("e", target={"name": "s"}), lambda spec: spec["target"]["name"]),
        (certificate("s", "outside"), lambda spec: spec["secretName"]),
    ],
)
def test_the_field_that_names_the_secret_is_changed_in_the_copy_alone(maker, field):
    result = run(maker, HOOK, target="helm")
    (copy,) = result.added("copy", maker["kind"])
    assert mounted(result) == field(copy["spec"]) != "s"
    assert (result.objects[0], result.left()) == (maker, [])


def test_a_users_kind_is_copied_with_every_product_renamed():
    made = [{"kind": "Secret", "name": "{spec.out}"}, {"kind": "ConfigMap", "name": "{spec.out}-public"}]
    kinds = [{"group": "example.com", "kind": "Widget", "creates": made}]
    settings = {"volumes": [{"name": "c", "configMap": {"name": "s-public"}}]}
    second = job("k", hook="post-delete", pod=settings)
    result = run(obj("Widget", "w", spec={"out": "s"}), HOOK, second, target="helm", kinds=kinds)
    (copy,) = result.added("copy", "Widget")
    assert mounted(result) == copy["spec"]["out"] != "s"
    assert pod_of(result["Job/k"])["volumes"][0]["configMap"]["name"] == f"{mounted(result)}-public"


def test_a_pull_secret_that_is_made_at_run_time_reaches_the_copied_account():
    account = obj("ServiceAccount", "sa", imagePullSecrets=[{"name": "s"}])
    result = run(account, external(), job("j", hook="pre-install", account="sa"), target="helm")
    expected = [{"name": name_of(result.added("copy", "ExternalSecret")[0])}]
    assert result.added("copy", "ServiceAccount")[0]["imagePullSecrets"] == expected


@pytest.mark.parametrize("target", ["helm", "all"])
def test_what_the_maker_needs_is_copied_ahead_of_it_although_all_share_one_name(target):
    maker = external("app", {"name": "app"}, target={"name": "s"}, data=[{"secretKey": "app"}])
    objects = obj("Secret", "app"), store("app", tokenSecretRef={"name": "app", "key": "app"}), maker
    result = run(*objects, HOOK, target=target)
    token, source, made = (result.added("copy", data["kind"])[0] for data in objects)
    reference = source["spec"]["provider"]["vault"]["auth"]["tokenSecretRef"]
    assert reference == {"name": name_of(token), "key": "app"}
    assert made["spec"]["secretStoreRef"] == {"name": name_of(source)}
    assert made["spec"]["data"] == [{"secretKey": "app"}]
    assert weight_of(token) < weight_of(source) < weight_of(made) < result.weight("Job/j")
    assert result.left() == []


@pytest.mark.parametrize("scope", ["namespace-wide", "cluster-wide"])
def test_a_sealed_secret_that_is_not_bound_to_its_name_keeps_its_scope(scope):
    key = f"sealedsecrets.bitnami.com/{scope}"
    result = run(sealed(annotations={key: "true", "reflect.example.com/to": "*"}), HOOK, target="helm")
    (copy,) = result.added("copy", "SealedSecret")
    assert (mounted(result), annotations_of(copy)[key]) == (name_of(copy), "true")
    assert "reflect.example.com/to" not in annotations_of(copy)


@pytest.mark.parametrize(
    ("objects", "why"),
    [
        ([sealed()], "SealedSecret/s"),
        ([external(dataFrom=GENERATED)], "generatorRef"),
        ([external(target={"creationPolicy": "Merge"})], "creationPolicy"),
        ([obj("Certificate", "c", spec={"secretName": "s", "isCA": True})], "isCA"),
        ([certificate("s", "i"), issuer("i")], "Issuer/i"),
        ([external(), crd("ExternalSecret", "external-secrets.io")], "CustomResourceDefinition/"),
        (
            [
                external(store={"name": "v"}),
                store("v", serviceAccountRef={"name": "a"}),
                obj("ServiceAccount", "a"),
            ],
            "ServiceAccount/a",
        ),
    ],
)
def test_no_copy_is_made_that_would_not_work_or_would_give_other_values(objects, why):
    hook = job("j", hook="pre-install", secrets=["s", "plain"])
    result = run(
        objects, obj("Secret", "plain"), hook, target="helm", settings={"gates": False, "migrations": False}
    )
    assert mounted(result) == "s"
    assert why in result.declined()


def test_a_database_is_not_copied_for_its_secret():
    database = custom("postgresql.cnpg.io/v1", "Cluster", "db")
    result = run(database, job("j", hook="pre-install", secrets=["db-app"]), target="helm")
    assert result.added("copy", "Cluster") == []


def test_no_copy_is_made_that_would_make_one_of_the_originals_objects():
    made = [{"kind": "Secret", "name": "s"}]
    kinds = [{"group": "example.com", "kind": "Widget", "creates": made, "copyable": True}]
    result = run(obj("Widget", "w"), HOOK, target="helm", kinds=kinds, settings={"migrations": False})
    assert "would make Secret/s as well" in result.declined()
