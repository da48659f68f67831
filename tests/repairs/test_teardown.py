import pytest

from tests.charts import (
    HOOK,
    annotations_of,
    certificate,
    cluster_rbac,
    crd,
    custom,
    deployment,
    issuer,
    istio_operator,
    job,
    obj,
    pod_of,
    rbac,
    role_of,
    run,
    run_enabled,
    server,
    variables_of,
    waits_of,
    webhook,
    weight_of,
)  # fmt: skip

KIND = "/apis/install.istio.io/v1alpha1/istiooperators"
MESH = "/apis/install.istio.io/v1alpha1/namespaces/ns/istiooperators/mesh"
WATCH = [{"apiGroups": ["install.istio.io"], "resources": ["*"], "verbs": ["*"]}]
OPERATOR = [istio_operator(account="sa"), *cluster_rbac("sa", WATCH)]
DEFERRED = [*server("op", 443), webhook("op", "op"), obj("Widget", "w")]
HARMLESS = {"kinds": [{"group": "example.com", "kind": "Widget", "harmlessFinalizer": True}]}


def teardown(*objects, **options):
    return sorted(run_enabled(*objects, target="helm", **options).added("teardown"), key=weight_of)


def subjects(jobs, verb):
    return [subject for data in jobs for word, subject in waits_of(data) if word == verb]


def test_it_checks_before_it_deletes_and_may_touch_only_what_it_names():
    result = run_enabled(OPERATOR, obj("IstioOperator", "mesh"), target="helm")
    guard, deleter = sorted(result.added("teardown"), key=weight_of)
    opening = [
        ("home=0", "ns"),
        ("owner", "/apis/apps/v1/namespaces/ns/deployments/operator"),
        ("alone", "/apis/apps/v1/deployments"),
    ]
    assert waits_of(guard) == [*opening, ("drained", KIND)]
    assert waits_of(deleter) == [*opening, ("delete", MESH), ("gone", MESH), ("settled", KIND)]
    roles = [*result.added("teardown", "Role"), *result.added("teardown", "ClusterRole")]
    rules = [(rule.get("resourceNames"), rule["verbs"]) for role in roles for rule in role["rules"]]
    assert [rule for rule in rules if rule[1] not in (["get"], ["list"])] == [(["mesh"], ["delete", "get"])]


def test_it_is_off_until_it_is_named():
    for target in ("helm", "flux", "argocd"):
        result = run(OPERATOR, obj("IstioOperator", "mesh"), target=target)
        assert result.added("teardown") == []
        assert result.left("no-teardown")


def test_its_objects_go_to_the_namespace_that_helm_is_given():
    result = run_enabled(OPERATOR, obj("IstioOperator", "mesh"), target="helm")
    assert [data["metadata"].get("namespace") for data in result.objects if role_of(data)].count("ns") == 0


def test_a_rollback_takes_the_account_of_an_interrupted_job_away():
    accounts = run_enabled(OPERATOR, target="helm").added("teardown", "ServiceAccount")
    assert [annotations_of(data)[HOOK] for data in accounts] == ["pre-rollback,pre-delete"]


def test_the_authors_hooks_run_after_the_check_and_before_the_deletion():
    guard, deleter = teardown(
        OPERATOR, obj("IstioOperator", "mesh"), job("backup", hook="pre-delete", weight=-4)
    )
    assert weight_of(guard) < -4 < weight_of(deleter)
    assert (subjects([guard], "drained"), subjects([guard], "delete")) == ([KIND], [])
    assert (subjects([deleter], "drained"), subjects([deleter], "delete")) == ([], [MESH])


def test_the_marker_follows_its_job_and_is_no_test_hook():
    result = run_enabled(OPERATOR, target="helm")
    (guard,), (marker,) = result.added("teardown"), result.added("teardown", "ConfigMap")
    assert (annotations_of(marker)[HOOK], weight_of(marker)) == ("pre-delete", weight_of(guard) + 1)


def test_a_resource_whose_operator_stays_is_left_to_helm():
    assert run_enabled(obj("IstioOperator", "mesh"), target="helm").unchanged
    kept = istio_operator(annotations={"helm.sh/resource-policy": "keep"})
    assert run_enabled(kept, obj("IstioOperator", "mesh"), target="helm").unchanged


@pytest.mark.parametrize("policy", ["keep", "retain", ""])
def test_any_resource_policy_spares_a_resource(policy):
    kept = obj("IstioOperator", "mesh", annotations={"helm.sh/resource-policy": policy})
    jobs = teardown(OPERATOR, kept)
    assert (subjects(jobs, "drained"), subjects(jobs, "delete")) == ([KIND], [])


def test_a_policy_on_every_object_leaves_nothing_to_tear_down():
    result = run_enabled(OPERATOR, DEFERRED, target="flux", settings={"resourcePolicy": "keep"})
    assert (result.added("teardown"), result.left()) == ([], [])


def test_the_propagation_is_the_users():
    (deleter,) = teardown(DEFERRED, settings={"deletionPropagation": "orphan"}, **HARMLESS)
    assert variables_of(deleter)["POSTRENDER_PROPAGATION"] == "Orphan"


def test_a_deferred_resource_is_deleted_by_its_mark():
    result = run_enabled(DEFERRED, target="helm", **HARMLESS)
    (deleter,) = result.added("teardown")
    assert subjects([deleter], "delete") == ["/apis/example.com/v1/namespaces/ns/widgets/w"]
    assert variables_of(deleter)["POSTRENDER_MARK"] == result.annotation("Widget/w", "postrender/deferred")


@pytest.mark.parametrize(
    ("kind", "wish", "is_deleted"),
    [
        ({}, None, False),
        ({"finalizer": True}, None, False),
        ({"finalizer": True}, True, True),
        ({"finalizer": False}, None, True),
        ({"finalizer": True, "harmlessFinalizer": True}, None, True),
        ({"finalizer": True, "harmlessFinalizer": True}, False, False),
    ],
)
def test_a_finalizer_gets_to_run_only_if_it_is_harmless_or_a_rule_asks(kind, wish, is_deleted):
    rules = [] if wish is None else [{"match": {"kind": "Widget"}, "teardown": wish}]
    kinds = [{"group": "example.com", "kind": "Widget", **kind}]
    result = run_enabled(DEFERRED, target="helm", kinds=kinds, rules=rules)
    assert bool(subjects(result.added("teardown"), "delete")) == is_deleted
    assert bool(result.left("left-behind")) != is_deleted


def test_nothing_waits_for_an_operator_of_another_release():
    jobs = teardown(crd(), obj("Widget", "w"), **HARMLESS)
    assert (len(subjects(jobs, "delete")), subjects(jobs, "gone")) == (1, [])


def test_dependents_are_gone_before_what_they_need_is_deleted():
    operator = server("cm", 443, image="jetstack/cert-manager-controller:1")
    (deleter,) = teardown(
        operator, webhook("cm", "cm", "cert-manager.io", ["*"]), issuer("i"), certificate("tls", "i")
    )
    steps = [(verb, subject.rpartition("/")[2]) for verb, subject in waits_of(deleter)[2:]]
    assert steps == [("delete", "tls"), ("gone", "tls"), ("delete", "i"), ("gone", "i")]


def test_many_objects_share_their_arguments():
    _, deleter = teardown(OPERATOR, [obj("IstioOperator", f"m{number}") for number in range(450)])
    batches = [subject.rpartition("/")[2].split(",") for subject in subjects([deleter], "delete")]
    assert [len(names) for names in batches] == [200, 200, 50]
    assert {name for names in batches for name in names} == {f"m{number}" for number in range(450)}


@pytest.mark.parametrize(
    ("objects", "namespaces"),
    [
        ([istio_operator(account="sa"), *rbac("sa", WATCH)], ["ns"]),
        (
            [istio_operator(account="sa", env={"WATCH_NAMESPACE": "a,b"}), *cluster_rbac("sa", WATCH)],
            ["a", "b"],
        ),
        ([istio_operator(account="sa", run=["op", "--namespace=a"]), *cluster_rbac("sa", WATCH)], ["a"]),
    ],
)
def test_an_operator_waits_only_where_it_serves(objects, namespaces):
    assert subjects(teardown(objects), "drained") == [
        f"/apis/install.istio.io/v1alpha1/namespaces/{name}/istiooperators" for name in namespaces
    ]


def test_a_chart_of_namespaced_objects_gets_no_cluster_role():
    result = run_enabled(
        istio_operator(account="sa"), rbac("sa", WATCH), obj("IstioOperator", "mesh"), target="helm"
    )
    added = {data["kind"] for data in result.objects if role_of(data)}
    assert added == {"ConfigMap", "ServiceAccount", "Role", "RoleBinding", "Job"}


def test_a_chart_without_rbac_gets_none_and_its_job_runs_as_the_operator():
    result = run_enabled(istio_operator(account="given"), obj("IstioOperator", "mesh"), target="helm")
    assert [data["kind"] for data in result.objects if role_of(data)] == ["ConfigMap", "Job"] * 2
    assert pod_of(result.added("teardown")[0])["serviceAccountName"] == "given"


def test_rights_on_another_projects_kind_make_no_operator():
    rules = [{"apiGroups": ["keda.sh"], "resources": ["scaledjobs", "scaledjobs/status"], "verbs": ["*"]}]
    user = [deployment("autoscaling-addon", account="sa"), *cluster_rbac("sa", rules)]
    assert run_enabled(user, custom("keda.sh/v1alpha1", "ScaledJob", "j"), target="helm").unchanged


def test_a_kind_that_the_authors_hook_deletes_is_left_to_it():
    cleanup = job("cleanup", hook="pre-delete", run="kubectl delete istiooperators --all -A")
    assert teardown(OPERATOR, obj("IstioOperator", "mesh"), cleanup) == []


def test_a_job_for_other_releases_sake_does_not_meet_the_releases_webhook():
    result = run_enabled(OPERATOR, server("hook"), webhook("w", "hook", "batch", ["jobs"]), target="helm")
    assert result.added("teardown") == []
    assert "fail-closed webhook" in result.declined()


def test_leftovers_are_removed_by_name_after_the_uninstall():
    settings = {"leftovers": [{"kind": "ValidatingWebhookConfiguration", "name": "made-at-run-time"}]}
    (cleaner,) = run_enabled(deployment("op"), target="helm", settings=settings).added("leftovers")
    assert annotations_of(cleaner)[HOOK] == "post-delete"
    assert waits_of(cleaner)[1][1].endswith("/validatingwebhookconfigurations/made-at-run-time")


@pytest.mark.parametrize(
    ("finalizers", "rules", "deleted"),
    [
        (["example.com/tidy"], [], 0),
        (["example.com/tidy"], [{"match": {"kind": "Widget"}, "teardown": True}], 1),
    ],
)
def test_a_finalizer_that_the_author_wrote_gets_to_run_only_by_a_rule(finalizers, rules, deleted):
    widget = obj("Widget", "w")
    widget["metadata"]["finalizers"] = finalizers
    rights = [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["watch", "update"]}]
    jobs = teardown(
        widget, deployment("op", account="sa"), rbac("sa", rights), crd(source="c/crds/a.yaml"), rules=rules
    )
    assert len(subjects(jobs, "delete")) == len(subjects(jobs, "gone")) == deleted


def with_a_claim(target="flux", claim=None, roles=True, **hook):
    holder = job("j", **{"hook": "post-install", "claim": "data", **hook})
    kept = obj("PersistentVolumeClaim", "data", annotations=claim)
    return run_enabled(kept, deployment("web", claim="data"), holder, rbac("sa") * roles, target=target)


def test_a_finished_hook_that_holds_a_claim_is_deleted_where_the_removal_is_awaited():
    (deleter,) = with_a_claim().added("claims")
    assert annotations_of(deleter)[HOOK] == "pre-delete"
    assert waits_of(deleter) == [("home=0", "ns"), ("delete", "/apis/batch/v1/namespaces/ns/jobs/j")]


@pytest.mark.parametrize(
    "options",
    [
        {"target": "helm"},
        {"claim": {"helm.sh/resource-policy": "keep"}},
        {"delete": "hook-succeeded"},
        {"spec": {"ttlSecondsAfterFinished": 60}},
        {"hook": "test"},
        {"roles": False},
    ],
)
def test_no_hook_is_deleted_where_the_uninstall_passes_or_our_role_may_be_refused(options):
    result = with_a_claim(**options)
    assert (result.added("claims"), "hook-succeeded" in result.declined()) == ([], "roles" in options)


def argo_guard(*objects, **options):
    return run_enabled(*objects, target="argocd", **options).added("teardown")


def test_under_argo_cd_one_pre_delete_hook_waits_with_the_operators_own_rights():
    result = run_enabled(OPERATOR, obj("IstioOperator", "mesh"), target="argocd")
    (guard,) = (data for data in result.objects if role_of(data))
    assert annotations_of(guard)["argocd.argoproj.io/hook"] == "PreDelete"
    assert pod_of(guard)["serviceAccountName"] == "sa"
    assert waits_of(guard) == [("tracked", MESH), ("sole=1", "/apis/apps/v1/deployments"), ("vacated", KIND)]


@pytest.mark.parametrize(
    ("objects", "policy"),
    [
        ([istio_operator(annotations={"argocd.argoproj.io/sync-options": "Delete=false"})], {}),
        ([istio_operator(namespace="elsewhere")], {}),
        ([deployment("operator"), crd()], {}),
    ],
)
def test_under_argo_cd_no_guard_is_added_where_it_has_no_work_or_no_account(objects, policy):
    assert argo_guard(objects, **policy) == []
