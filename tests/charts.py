"""Small manifests for tests, and a render whose output is read back by an independent parser."""

import tempfile
from pathlib import Path

import yaml

from postrender.pipeline import Options, render
from postrender.policy import load_policy

HOOK = "helm.sh/hook"
WEIGHT = "helm.sh/hook-weight"
DELETE = "helm.sh/hook-delete-policy"
WAVE = "argocd.argoproj.io/sync-wave"
ARGO_HOOK = "argocd.argoproj.io/hook"
NEEDS = "postrender/needs"
SKIP = "postrender/skip"

OPT_IN = ("deferral", "inlining", "teardown")
EVERY_REPAIR = load_policy().overridden(dict.fromkeys(OPT_IN, True) | {"timeout": "5m"})

_SHORT = {
    "hook": HOOK,
    "weight": WEIGHT,
    "delete": DELETE,
    "wave": WAVE,
    "argo": ARGO_HOOK,
    "needs": NEEDS,
    "skip": SKIP,
}
_VERSIONS = {
    "apps/v1": "Deployment StatefulSet DaemonSet",
    "batch/v1": "Job CronJob",
    "autoscaling/v2": "HorizontalPodAutoscaler",
    "rbac.authorization.k8s.io/v1": "Role RoleBinding ClusterRole ClusterRoleBinding",
    "networking.k8s.io/v1": "Ingress NetworkPolicy",
    "apiextensions.k8s.io/v1": "CustomResourceDefinition",
    "apiregistration.k8s.io/v1": "APIService",
    "admissionregistration.k8s.io/v1": "ValidatingWebhookConfiguration MutatingWebhookConfiguration",
    "scheduling.k8s.io/v1": "PriorityClass",
    "node.k8s.io/v1": "RuntimeClass",
    "storage.k8s.io/v1": "StorageClass",
    "cert-manager.io/v1": "Issuer Certificate",
    "install.istio.io/v1alpha1": "IstioOperator",
    "templates.gatekeeper.sh/v1": "ConstraintTemplate",
    "constraints.gatekeeper.sh/v1beta1": "Labels",
    "example.com/v1": "Widget",
}
_API = {kind: version for version, kinds in _VERSIONS.items() for kind in kinds.split()}


class Loader(yaml.CSafeLoader):
    """PyYAML knows a bare `=` but cannot build it; Kubernetes reads it as a string."""


Loader.add_constructor("tag:yaml.org,2002:value", Loader.construct_yaml_str)


def load(raw):
    documents = [data for data in yaml.load_all(raw, Loader) if isinstance(data, dict)]
    return [item for data in documents for item in (data["items"] if data.get("kind") == "List" else [data])]


def obj(kind, name, namespace=None, annotations=None, labels=None, source=None, **fields):
    """`hook`, `weight`, `wave` and the like become annotations; other keywords become fields."""
    marks = {key: str(fields.pop(short)) for short, key in _SHORT.items() if fields.get(short) is not None}
    marks |= annotations or {}
    if source:
        marks["postrenderer.helm.sh/postrender-filename"] = source
    optional = {"namespace": namespace, "annotations": marks, "labels": labels}
    metadata = {"name": name, **{key: value for key, value in optional.items() if value}}
    fields = {key: value for key, value in fields.items() if key not in _SHORT}
    return {"apiVersion": _API.get(kind, "v1"), "kind": kind, "metadata": metadata, **fields}


def workload(kind, name, account=None, secrets=(), claim=None, run=None, env=None, image="app:1", pod=None,
             pod_labels=None, spec=None, **rest):  # fmt: skip
    container = {"name": "main", "image": image}
    if run:
        container["command"] = ["sh", "-c", run] if isinstance(run, str) else run
    if env:
        container["env"] = [{"name": key, "value": value} for key, value in env.items()]
    volumes = [{"name": secret, "secret": {"secretName": secret}} for secret in secrets]
    volumes += [{"name": "data", "persistentVolumeClaim": {"claimName": claim}}] if claim else []
    optional = {"serviceAccountName": account, "volumes": volumes}
    pod_spec = {
        "containers": [container],
        **{key: value for key, value in optional.items() if value},
        **(pod or {}),
    }
    labels = {"app": name, **(pod_labels or {})}
    if kind == "Pod":
        return obj(kind, name, labels=labels, spec=pod_spec, **rest)
    body = {"template": {"metadata": {"labels": labels}, "spec": pod_spec}, **(spec or {})}
    return obj(kind, name, spec={"jobTemplate": {"spec": body}} if kind == "CronJob" else body, **rest)


def job(name, **options):
    return workload("Job", name, **options)


def deployment(name, **options):
    return workload("Deployment", name, **options)


def service(name, port=80, spec=None, **rest):
    return obj(
        "Service", name, spec={"selector": {"app": name}, "ports": [{"port": port}], **(spec or {})}, **rest
    )


def server(name, port=80, source=None, **options):
    return [deployment(name, source=source, **options), service(name, port, source=source)]


def cluster_rbac(name, rules=()):
    subjects = [{"kind": "ServiceAccount", "name": name, "namespace": "ns"}]
    return [
        obj("ServiceAccount", name),
        obj("ClusterRole", name, rules=list(rules)),
        obj("ClusterRoleBinding", name, roleRef={"kind": "ClusterRole", "name": name}, subjects=subjects),
    ]


def rbac(name, rules=(), **rest):
    subjects = [{"kind": "ServiceAccount", "name": name}]
    return [
        obj("ServiceAccount", name, **rest),
        obj("Role", name, rules=list(rules), **rest),
        obj("RoleBinding", name, roleRef={"kind": "Role", "name": name}, subjects=subjects, **rest),
    ]


def crd(kind="Widget", group="example.com", spec=None, **rest):
    plural = kind.lower() + "s"
    body = {
        "group": group,
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "storage": True}],
    }
    return obj("CustomResourceDefinition", f"{plural}.{group}", spec=body | (spec or {}), **rest)


def webhook(name, backend, group="example.com", resources=("widgets",), entry=None, **rest):
    rule = {
        "apiGroups": [group],
        "apiVersions": ["*"],
        "operations": ["CREATE"],
        "resources": list(resources),
    }
    client = {"service": {"name": backend, "namespace": "ns"}}
    hooks = [{"name": "check.example.com", "clientConfig": client, "rules": [rule], **(entry or {})}]
    return obj("ValidatingWebhookConfiguration", name, webhooks=hooks, **rest)


def injected(namespace="ns", **injector):
    """A CRD, its webhook `guard`, and the injector that gives that webhook its CA."""
    client = {"clientConfig": {"service": {"name": "guard", "namespace": namespace}}}
    marks = {"cert-manager.io/inject-ca-from-secret": f"{namespace}/ca"}
    return [
        crd(),
        *server("guard", 443),
        webhook("guard", "guard", entry=client, annotations=marks),
        deployment("injector", image="quay.io/jetstack/cert-manager-cainjector:v1.17.2", **injector),
    ]


def issuer(name, **rest):
    return obj("Issuer", name, spec={"selfSigned": {}}, **rest)


def ca_issuer(name, secret, **rest):
    """Degraded until that Secret is there."""
    return obj("Issuer", name, spec={"ca": {"secretName": secret}}, **rest)


def custom(api_version, kind, name, **rest):
    return obj(kind, name, **rest) | {"apiVersion": api_version}


def certificate(name, issued_by, **rest):
    return obj("Certificate", name, spec={"secretName": name, "issuerRef": {"name": issued_by}}, **rest)


def constraint_template(**rest):
    return obj("ConstraintTemplate", "labels", spec={"crd": {"spec": {"names": {"kind": "Labels"}}}}, **rest)


def istio_operator(**rest):
    return deployment("operator", image="istio/operator:1", **rest)


def stream(*objects):
    flat = [item for entry in objects for item in (entry if isinstance(entry, list) else [entry])]
    return "".join(
        "---\n" + yaml.dump(item, Dumper=yaml.CSafeDumper, sort_keys=False) for item in flat
    ).encode()


def policy_of(**content):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.yaml")
        path.write_text(yaml.safe_dump({"apiVersion": "postrender/v1", "kind": "Policy", **content}))
        return load_policy([path])


def title(data):
    return f"{data['kind']}/{data['metadata'].get('name')}"


def annotations_of(data):
    return data["metadata"].get("annotations") or {}


def weight_of(data):
    return int(annotations_of(data).get(WEIGHT, 0))


def wave_of(data):
    return int(annotations_of(data).get(WAVE, weight_of(data)))


def role_of(data):
    return (data["metadata"].get("labels") or {}).get("postrender/role")


def pod_of(data):
    spec = data.get("spec") or {}
    spec = spec.get("jobTemplate", {}).get("spec", spec)
    return spec if data["kind"] == "Pod" else spec.get("template", {}).get("spec") or {}


def waiter_of(data):
    pod = pod_of(data)
    containers = (pod.get("initContainers") or []) + (pod.get("containers") or [])
    return next((container for container in containers if container["name"] == "postrender-wait"), None)


def waits_of(data):
    words = (waiter_of(data) or {}).get("args", [])
    return list(zip(words[1::2], words[2::2], strict=True))


def variables_of(data):
    return {variable["name"]: variable.get("value") for variable in waiter_of(data).get("env", [])}


class Result:
    """Every render in a test is also rendered again, and must not change."""

    def __init__(self, raw, options):
        self.raw = raw
        self.rendering = render(raw, options)
        self.output = self.rendering.output
        self.objects = load(self.output)
        self._named = {title(data): data for data in self.objects}
        if not (options.policy and any("patch" in rule.value for rule in options.policy.rules)):
            assert render(self.output, options).output == self.output

    def __getitem__(self, name):
        return self._named[name]

    @property
    def unchanged(self):
        return self.output == self.raw

    def annotation(self, name, key):
        return annotations_of(self[name]).get(key)

    def weight(self, name):
        return weight_of(self[name])

    def wave(self, name):
        return wave_of(self[name])

    def waits(self, name):
        return waits_of(self[name])

    def added(self, role, kind="Job"):
        return [data for data in self.objects if role_of(data) == role and data["kind"] == kind]

    def left(self, rule=None):
        """Errors and warnings that the output still has, as text."""
        findings = [item for item in self.rendering.findings if item.severity != "note"]
        return [
            f"{item.rule}: {item.resource} {item.message}" for item in findings if rule in (None, item.rule)
        ]

    def declined(self):
        return " | ".join(item.message for item in self.rendering.findings if item.rule == "fix-declined")

    def needs(self, name):
        graph = self.rendering.before.graph
        return {str(need.prerequisite) for need in graph.needs if str(need.dependent) == name}


def run(*objects, target="all", namespace="ns", limits=None, enable=(), timeout=None, **policy):
    """`enable` and `timeout` are as the options. Other keywords are a policy file's."""
    overrides = dict.fromkeys(enable, True) | ({"timeout": timeout} if timeout else {})
    merged = (policy_of(**policy) if policy else load_policy()).overridden(overrides)
    return Result(stream(*objects), Options(target, namespace, merged, **(limits or {})))


def run_enabled(*objects, **options):
    """With the repairs that are off by default."""
    return run(*objects, enable=OPT_IN, **options)
