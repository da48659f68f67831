"""The promises, and the motivating cases, on renders of public charts."""

import functools

import pytest

from postrender.deployers.targets import TARGETS
from postrender.pipeline import Options, render
from tests.charts import HOOK, annotations_of, load, role_of, title, waits_of, wave_of, weight_of
from tests.corpus import CORPUS_FILES, WIDE_FILES, namespace_of, read_corpus
from tests.promises.judges import OPERATIONS, documents, events_of, is_hook, job_order, lines_lost, traps


@functools.cache
def rendered(name, target="all"):
    return render(read_corpus(name), Options(target, namespace_of(name)))


@functools.cache
def objects_of(raw):
    """CRD schemas are most of the bytes and play no part."""
    return [data for text in documents(raw) for data in load(_without_schema(text))]


def _without_schema(text):
    return text.partition(b"\n  versions:")[0] if b"\nkind: CustomResourceDefinition" in text else text


def output(name, target="all"):
    return {title(data): data for data in objects_of(rendered(name, target).output) if "kind" in data}


@pytest.mark.parametrize("target", [name for name in TARGETS if name != "helm-wait"])  # flux's bytes
@pytest.mark.parametrize("name", CORPUS_FILES + WIDE_FILES)
def test_a_second_pass_changes_nothing_and_finds_nothing_to_fix(name, target):
    first = rendered(name, target).output
    second = render(first, Options(target, namespace_of(name)))
    assert second.output == first
    assert [finding for finding in second.input_findings if finding.fixable] == []


@pytest.mark.parametrize("name", CORPUS_FILES + WIDE_FILES)
def test_nothing_else_changes(name):
    rendering = rendered(name)
    before, after = documents(read_corpus(name)), documents(rendering.output)
    differing = [(old, new) for old, new in zip(before, after, strict=False) if old != new]
    assert len(differing) == len(rendering.edits)
    assert len(after) - len(before) == sum(not change.before for change in rendering.changes)
    repointed = [line for old, new in differing for line in lines_lost(old, new)]
    assert len(repointed) == sum(
        step.mechanism == "hookCopies" and bool(step.edit) for c in rendering.changes for step in c.steps
    )


@pytest.mark.parametrize("target", ["all", "argocd"])
@pytest.mark.parametrize("name", CORPUS_FILES + WIDE_FILES)
def test_no_trap_is_added_or_left_unreported_and_the_authors_order_stays(name, target):
    before, after = objects_of(read_corpus(name)), objects_of(rendered(name, target).output)
    # A trap may stay only if the chart came with it, and an error names the object.
    errors = {str(item.resource) for item in rendered(name, target).findings if item.severity == "error"}
    assert traps(after) <= {trap for trap in traps(before) if trap.split()[0] in errors}
    assert name in WIDE_FILES or traps(after) == set()
    for operation in OPERATIONS:
        assert job_order(after, operation) == job_order(before, operation)
    for old, new in zip(before, (data for data in after if not role_of(data)), strict=True):
        assert is_hook(old) == is_hook(new) or "ttlSecondsAfterFinished" in old["spec"]


@pytest.mark.parametrize(
    "name", ["argo-workflows", "cert-manager", "flux2", "hydra", "kyverno", "traefik", "vault", "velero"]
)
def test_a_chart_that_is_fine_comes_back_identical_with_no_complaint(name):
    rendering = rendered(f"{name}.yaml")
    assert rendering.output == read_corpus(f"{name}.yaml")
    assert [finding for finding in rendering.input_findings if finding.severity != "note"] == []


# By rule, the renders on which some deployer fails or hangs. Many join an operator and its resources.
FAILING = {
    "crd-not-ready": "argo-events argo-rollouts cert-manager-with-stackit crossplane "
    "gatekeeper-policies-only gatekeeper-with-policies gateway-api istio "
    "knative-operator mariadb-operator openebs-lvm snapshot-controller "
    "tekton-operator volsync",
    "dry-run-unknown-kind": "crossplane gatekeeper-policies-only gatekeeper-with-policies",
    "hook-needs-ordinary": "bitnami-apisix bitnami-etcd bitnami-milvus jupyterhub longhorn zitadel",
    "needs-deleted": "openfga zitadel",
    "operator-removed-first": "gha-runner-scale-set grafana-operator istio-operator karpenter "
    "knative-operator mariadb-operator olm percona-pg percona-psmdb percona-pxc redis-operator "
    "tekton-operator",
    "waits-for-post-install": "airflow bitnami-airflow cockroachdb cockroachdb-cert-manager openfga",
    "webhook-not-ready": "cert-manager-with-stackit mariadb-operator opentelemetry-kube-stack spark-operator",
}


@pytest.mark.parametrize("name", CORPUS_FILES + WIDE_FILES)
def test_only_a_chart_that_fails_or_hangs_gets_an_error(name):
    targets = TARGETS.keys() - {"helm-wait"}
    found = {item.rule for t in targets for item in rendered(name, t).summary if item.severity == "error"}
    stem = name.removeprefix("wide/").removesuffix(".yaml")
    assert found == {rule for rule, charts in FAILING.items() if stem in charts.split()}


def test_certgen_rbac_precedes_its_job_in_all_its_events():
    objects = output("envoy-gateway.yaml")
    job = objects["Job/rel-gateway-helm-certgen"]
    for kind in ("ServiceAccount", "Role", "RoleBinding"):
        data = objects[f"{kind}/rel-gateway-helm-certgen"]
        assert weight_of(data) < weight_of(job)
        assert wave_of(data) < wave_of(job)
        assert events_of(data) == events_of(job) == ["pre-install", "pre-upgrade"]


def test_controller_then_templates_then_constraints():
    objects = output("gatekeeper-with-policies.yaml")
    templates = [data for data in objects.values() if data["kind"] == "ConstraintTemplate"]
    constraints = [data for data in objects.values() if data["kind"].startswith("K8s")]
    assert wave_of(objects["Deployment/gatekeeper-controller-manager"]) == -2
    assert [wave_of(data) for data in templates + constraints] == [-1] * 4 + [0] * 4
    options = {annotations_of(data)["argocd.argoproj.io/sync-options"] for data in constraints}
    assert options == {"SkipDryRunOnMissingResource=true"}


@pytest.mark.parametrize("name", ["stackit-cert-manager-webhook", "metrics-server", "opentelemetry-operator"])
def test_a_certificate_chain_that_heals_by_itself_gets_no_wave(name):
    assert rendered(f"{name}.yaml").output == read_corpus(f"{name}.yaml")


def test_a_certificate_chain_follows_the_webhook_that_it_must_pass():
    objects = output("cert-manager-with-stackit.yaml")
    chain = [wave_of(data) for data in objects.values() if data["kind"] in ("Issuer", "Certificate")]
    assert wave_of(objects["Deployment/rel-cert-manager-webhook"]) < min(chain)


def test_an_operator_and_its_rbac_are_removed_after_its_resource():
    objects = output("istio-operator.yaml")
    assert wave_of(objects.pop("IstioOperator/istio-operator")) == 0
    assert {wave_of(data) for data in objects.values()} == {-1}


def test_a_webhook_probe_waits_and_then_tries_once():
    probe = output("gatekeeper-probe-job.yaml")["Job/gatekeeper-probe-webhook-post-install"]
    assert waits_of(probe) == [("tcp", "gatekeeper-webhook-service.gatekeeper-system.svc:443")]
    assert probe["spec"]["backoffLimit"] == 0


@pytest.mark.parametrize(
    ("name", "job"),
    [
        ("ingress-nginx", "rel-ingress-nginx-admission-create"),
        ("sentry", "rel-sentry-db-check"),
        ("kong", "rel-kong-post-upgrade-migrations"),
        ("bitnami-kafka", "rel-kafka-provisioning"),
    ],
)
def test_a_job_that_only_names_a_service_or_waits_by_itself_gets_no_wait(name, job):
    assert waits_of(output(f"{name}.yaml")[f"Job/{job}"]) == []


def test_crds_without_a_source_comment_of_their_own_defer_nothing():
    assert not any(HOOK in annotations_of(data) for data in output("traefik.yaml", "helm").values())


@pytest.mark.parametrize(
    ("name", "target", "rule"),
    [("zitadel", "helm", "hook-needs-ordinary"), ("airflow", "flux", "waits-for-post-install")],
)
def test_a_migration_that_deadlocks_is_an_error_that_render_repairs(name, target, rule):
    rendering = rendered(f"{name}.yaml", target)
    assert {item.rule for item in rendering.input_findings if item.severity == "error"} == {rule}
    assert [item for item in rendering.findings if item.severity == "error"] == []
