"""What Helm 4, Helm 3 and Argo CD really do is an order that their schedules allow."""

import contextlib
import json
import subprocess

import pytest

from postrender.pipeline import Options, render
from tests.charts import EVERY_REPAIR, obj
from tests.cluster.scenarios import EXAMPLE_NAMES, FIRST_STAGE, job, service, widget, workload
from tests.cluster.witness import NEVER_READY, SCHEDULES, Witness
from tests.corpus import charts_folder
from tests.lab.helm import EXAMPLES
from tests.lab.objects import hook_of, is_custom, open_crd, stream_of
from tests.lab.surroundings import Surroundings
from tests.programs import program
from tests.trial.bench import Arm
from tests.trial.renders import WORKLOADS, Chart, charts_in, edited, objects_of, split

pytestmark = pytest.mark.cluster

# Whether each is post-rendered, and what it is here for.
PUBLIC = {
    "corpus/hydra": False,  # weights, delete policies, a kept hook
    "corpus/ingress-nginx": True,  # hooks of two events, a webhook, waves
    "corpus/istio-operator": True,  # crds/, a finalizer
    "corpus/metrics-server": False,  # an APIService
    "corpus/velero": True,  # pre-delete and pre-rollback hooks, crds/ with their custom resources
    "corpus/zitadel": True,  # four weights, three delete policies, a post-delete hook
    "wide/cilium-cert-manager": False,  # a Namespace
    "wide/node-feature-discovery": False,  # crds/, post-delete hooks
    "wide/openebs-lvm": True,  # a custom resource beside its CRD, PriorityClasses
    "wide/secrets-store-csi-driver": False,  # weighted hooks that are cleared
    "wide/snapshot-controller": True,  # a custom resource beside its CRD
    "wide/trust-manager": False,  # a kept CRD, a webhook
}
QUICK = ("hydra", "istio-operator", "metrics-server", "node-feature-discovery", "snapshot-controller")
CHARTS = [pytest.param(name, marks=() if name.endswith(QUICK) else pytest.mark.slow) for name in PUBLIC]
OWN = Chart(EXAMPLES / "own", "demo", "demo")


@pytest.fixture(scope="module")
def witness(tmp_path_factory):
    with contextlib.closing(Witness(tmp_path_factory.mktemp("witness"))) as witness:
        yield witness


def upgraded(documents):
    """Every workload rolls, and every custom resource changes."""

    def change(obj):
        is_rolled = obj["kind"] in WORKLOADS and not hook_of(obj) and not is_custom(obj)
        if is_rolled or is_custom(obj):
            changed = obj["spec"]["template"] if is_rolled else obj
            metadata = changed["metadata"] = changed.get("metadata") or {}
            metadata["annotations"] = (metadata.get("annotations") or {}) | {"lab/revision": "2"}

    return [edited(document, change) for document in documents]


def live(witness, deployer, chart, plain, documents, *more):
    first = without_new_kinds(documents) if deployer == "helm3" else documents
    steps = ("install", first), ("upgrade", upgraded(documents)), *more, ("uninstall", None)
    objects = objects_of(plain)
    return witness.run(Arm(chart, deployer, objects, Surroundings(objects, chart.namespace), steps))["steps"]


def assert_allowed(accounts, deployer):
    objections = [found for account in accounts for found in account.objections(SCHEDULES[deployer])]
    assert not objections, "\n".join(objections)
    assert all(any(event.by_deployer for event in account.events) for account in accounts)


def target_for(deployer, name):
    """Helm 3 cannot get through these with their hooks as they are, so it gets what Helm 4 gets."""
    return "helm" if deployer == "helm3" and name in ("hook-secrets", "corpus/zitadel") else deployer


def post_rendered(documents, deployer, namespace):
    """Helm keeps crds/ from a post-renderer, and Helm 3 its hooks too."""

    def bypasses(document):
        is_hook = any(map(hook_of, document.objects))
        return deployer != "argocd" and (document.in_crds_folder or (deployer == "helm3" and is_hook))

    given = "".join(document.text for document in documents if not bypasses(document))
    output = render(given.encode(), Options(deployer, namespace, EVERY_REPAIR)).output
    return [*filter(bypasses, documents), *split(output.decode())]


def without_new_kinds(documents):
    """Helm 3 can bring a custom resource only in a later revision than its CRD's template."""
    templates = objects_of(document for document in documents if not document.in_crds_folder)
    new = {o["spec"]["names"]["kind"] for o in templates if o["kind"] == "CustomResourceDefinition"}
    return [document for document in documents if not any(o["kind"] in new for o in document.objects)]


def example(name, deployer, env):
    """Without the part that this deployer cannot be sure to install at once, post-rendered or not."""
    is_staged = deployer == "helm3" or (name == "certificate-chain" and deployer != "helm")
    values = FIRST_STAGE.get(name, {}) if is_staged else {}
    flags = [f"--set-json={key}={json.dumps(value)}" for key, value in values.items()]
    command = [program("helm"), "template", "demo", EXAMPLES / name, "--namespace=demo", "--include-crds"]
    return split(
        subprocess.run([*command, *flags], env=env, check=True, capture_output=True, text=True).stdout
    )


def marked(manifest, **marks):
    annotations = obj("Any", "any", **marks)["metadata"].get("annotations", {})
    return manifest | {"metadata": manifest["metadata"] | {"annotations": annotations}}


def crd(kind, **marks):
    return marked(open_crd("example.com", kind, ["v1"], "Namespaced"), **marks)


def corners(deployer):
    """What no public chart of the dozen has."""
    verbs = ("install", "upgrade", "delete", "rollback")
    events = ",".join(["test", *(f"{side}-{verb}" for side in ("pre", "post") for verb in verbs)])
    cleared = "before-hook-creation,hook-succeeded"
    options = "argocd.argoproj.io/sync-options"
    objects = [
        marked(job("z-first"), hook="pre-install,pre-delete,post-delete", weight=-1, delete=cleared),
        obj("Secret", "by-name-b", hook=events, delete=cleared),
        obj("ConfigMap", "by-name-a", hook=events),
        obj("ServiceAccount", "by-name-a", hook=events),
        obj("ConfigMap", "unknown-event", hook="pre-install,never"),
        obj("ConfigMap", "overridden", hook="pre-install", argo="PostSync"),
        obj("ConfigMap", "skipped", argo="Skip"),
        crd("Cleared", hook="pre-install", delete="hook-succeeded"),
        obj("ConfigMap", "kept", annotations={"helm.sh/resource-policy": "keep"}),
        obj("ConfigMap", "any-policy", annotations={"helm.sh/resource-policy": "other"}),
        obj("ConfigMap", "not-deleted", annotations={options: "Delete=false"}),
        obj("ConfigMap", "replaced", annotations={options: "Replace=true"}),
        obj("ConfigMap", "forced", annotations={options: "Replace=true,Force=true"}),
        obj("Namespace", "elsewhere", wave=1),
        obj("ConfigMap", "early", "elsewhere", wave=1, hook="post-install", argo="PreSync"),
        obj("PriorityClass", "urgent", value=1),
        obj("MutatingWebhookConfiguration", "z"),
        obj("ValidatingWebhookConfiguration", "a"),
        obj("RuntimeClass", "m", handler="m"),
        marked(workload("server"), wave=-1),
        marked(job("task"), wave=-1),
        service("server", 80),
        widget("w"),
    ]
    if deployer != "helm3":  # which would find it there, and fail
        objects.append(crd("Renewed", hook="pre-install,pre-upgrade"))
    crds = [crd("Widget", wave=2), *(crd(f"Other{letter}") for letter in "edcba"), workload("with-crds")]
    return split(stream_of(crds, "own/crds/all.yaml") + stream_of(objects))


@pytest.fixture(scope="module", params=SCHEDULES)
def deployer(request):
    """One deployer's cases run together, so that Argo CD starts once."""
    return request.param


@pytest.mark.parametrize("name", EXAMPLE_NAMES)
def test_an_example_goes_as_scheduled(witness, deployer, helm_env, name):
    plain = example(name, deployer, helm_env)
    documents = post_rendered(plain, target_for(deployer, name), OWN.namespace)
    assert_allowed(live(witness, deployer, OWN, plain, documents), deployer)


@pytest.mark.parametrize("name", CHARTS)
@pytest.mark.parametrize("deployer", ["helm", "helm3", "argocd"], indirect=True)
def test_a_public_chart_goes_as_scheduled(witness, deployer, name):
    (chart,) = [chart for chart in charts_in(charts_folder(name.partition("/")[0])) if chart.name == name]
    plain = chart.documents()
    documents = post_rendered(plain, target_for(deployer, name), chart.namespace) if PUBLIC[name] else plain
    assert_allowed(live(witness, deployer, chart, plain, documents), deployer)


def test_the_corner_cases_go_as_scheduled(witness, deployer):
    documents = corners(deployer)
    more = [("rollback", documents), ("test", None)] if deployer != "argocd" else []
    assert_allowed(live(witness, deployer, OWN, documents, documents, *more), deployer)


@pytest.mark.parametrize("deployer", ["argocd"], indirect=True)
def test_of_its_only_wave_argocd_awaits_just_the_hooks(witness, deployer):
    documents = split(stream_of([workload(NEVER_READY), marked(job("hook"), argo="Sync")]))
    accounts = live(witness, deployer, OWN, documents, documents)

    assert_allowed(accounts, deployer)
    schedule = SCHEDULES[deployer](accounts[0].release)
    assert [schedule.awaits(resource, schedule.main) for resource in schedule.release] == [False, True]


@pytest.mark.parametrize("deployer", ["helm", "helm3", "argocd"], indirect=True)
def test_what_is_not_awaited_may_never_be_ready(witness, deployer):
    """Helm without `--wait` awaits no ordinary object, and Argo CD none of its last wave."""

    class Patient(SCHEDULES[deployer]):
        def awaits(self, resource, phase):
            return phase == self.main

    documents = split(stream_of([obj("ConfigMap", "first"), marked(workload(NEVER_READY), wave=1)]))
    accounts = live(witness, deployer, OWN, documents, documents)

    assert_allowed(accounts, deployer)
    (objection,) = accounts[0].objections(Patient)
    assert f"Deployment/{NEVER_READY} was not awaited" in objection
