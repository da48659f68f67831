"""What a real cluster would hold for a chart, and what the chart's own programs would do in it."""

from collections import defaultdict
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import yaml

from tests.lab.api import ignoring
from tests.lab.demands import Demands, in_job
from tests.lab.node import OPERATORS
from tests.lab.objects import dig, group_of, holds, is_custom, manifest, name_of, open_crd, secret
from tests.lab.operators import cert_manager, described, gatekeeper, housekeeping, istio
from tests.lab.preparations import Preparations
from tests.lab.waiting import wait_for

STAND_INS = yaml.safe_load(Path(__file__).with_name("stand_ins.yaml").read_text())

# The operators that are written in Python, by the group that they serve.
_CODED = {
    "cert-manager.io": [cert_manager.reconcile, cert_manager.inject_authorities],
    "templates.gatekeeper.sh": [gatekeeper.reconcile],
    "install.istio.io": [istio.reconcile],
}
_REFERENCES = dict.fromkeys(["secret", "secretRef", "secretKeyRef"], "Secret") | dict.fromkeys(
    ["configMap", "configMapRef", "configMapKeyRef"], "ConfigMap"
)


class Surroundings:
    """Worked out from the plain chart's objects alone, so that both arms of a trial get the same."""

    def __init__(self, objects, namespace):
        self._objects = objects
        self._namespace = namespace
        self._pods = [(self._namespace_of(obj), spec) for obj in objects if (spec := _pod_spec(obj))]
        self._images = {container["image"] for _, spec in self._pods for container in spec["containers"]}
        self._kinds = sorted({(obj["apiVersion"], obj["kind"]) for obj in objects if is_custom(obj)})
        self._operators = [entry for entry in STAND_INS["operators"] if self._kinds_of(entry)]
        self._writers = [entry for entry in STAND_INS["writers"] if self._runs(entry["image"])]
        self._prepared = [entry for entry in STAND_INS["preparations"] if self._prepares(entry)]
        self.preparations = None
        self._demands = Demands(objects, namespace, STAND_INS["store_ports"])
        self._absent = self._absent_inputs()
        self._crds = self._undefined_kinds()

    def description(self):
        """All that the data file contributes, for telling whether an earlier result still holds."""
        return [self._operators, self._writers, self._crds, STAND_INS["store_ports"], *self._prepared]

    def provide(self, cluster):
        api, node = cluster.api, cluster.node
        for name in self._namespaces():
            cluster.namespace(name, "privileged")
        made_later = {group for entry in self._operators for group in self._makes(entry)}
        crds = [api.create(crd) for crd in self._crds if crd["spec"]["group"] not in made_later]
        wait_for(lambda: all(holds(api.get(c["kind"], name_of(c)), "Established") for c in crds), "CRDs")
        for kind, namespace, name in self._absent:
            if not any(fnmatch(name, pattern) for entry in self._writers for pattern in entry["names"]):
                self._write(node, kind, namespace, name)
        self._start_other_releases(node)
        node.operate(partial(housekeeping.collect_garbage, self._kinds))
        if any(obj["kind"].endswith("WebhookConfiguration") for obj in self._objects):
            node.operate(partial(housekeeping.publish_authority, node.authority.certificate))
        self.preparations = Preparations(self._prepared)
        node.before_start = partial(self._start_program, node, set())

    def _start_other_releases(self, node):
        own = [act for image, act in OPERATORS.items() if self._runs(image)]
        for group in sorted({version.partition("/")[0] for version, _ in self._kinds}):
            for act in _CODED.get(group, []):
                if act not in own:
                    node.operate(act)
        for entry in self._operators:
            if not self._runs(entry["image"]):
                node.operate(self._reconciler(entry))
        for api_version, kind, name in self._outside_issuers():
            node.api.create(manifest(api_version, kind, name, spec={"selfSigned": {}}), self._namespace)

    def _start_program(self, node, operating, pod, env, argv):
        self._demands.check(node, pod, env, argv)
        self.preparations.start(pod, argv, partial(self._demands.check_every_store, node))
        for entry in self._writers:
            if pod.runs_image(entry["image"]) and not entry.get("coded") and in_job(pod) == ("job" in entry):
                for kind, namespace, name in self._absent:
                    if any(fnmatch(name, pattern) for pattern in entry["names"]):
                        self._write(node, kind, namespace, name)
                for name in entry.get("fills", []):
                    filled = secret(name, pod.namespace, {"ca.crt": node.authority.certificate})
                    with ignoring(404):
                        node.api.patch(filled, {"data": filled["data"]})
        for entry in self._operators:
            if pod.runs_image(entry["image"]) and not in_job(pod) and pod not in operating:
                operating.add(pod)
                node.operate(self._reconciler(entry), pod)

    def _reconciler(self, entry):
        crds = [crd for crd in self._crds if crd["spec"]["group"] in self._makes(entry)]
        return partial(described.reconcile, self._kinds_of(entry), crds)

    def _write(self, node, kind, namespace, name):
        keys = self._absent[kind, namespace, name]
        made = {
            "Secret": secret(name, namespace, dict.fromkeys(keys, b"stand-in")),
            "ConfigMap": manifest("v1", kind, name, namespace, data=dict.fromkeys(keys, "stand-in")),
            "ServiceAccount": manifest("v1", kind, name, namespace),
        }
        with ignoring(404, 409):  # 404: the chart makes the namespace
            node.api.create(made[kind])

    def _namespaces(self):
        own = {name_of(obj) for obj in self._objects if obj["kind"] == "Namespace"}
        return sorted({self._namespace, *map(self._namespace_of, self._objects)} - own)

    def _undefined_kinds(self):
        defined = {
            (obj["spec"]["group"], obj["spec"]["names"]["kind"])
            for obj in self._objects
            if obj["kind"] == "CustomResourceDefinition"
        }
        versions = defaultdict(list)
        for api_version, kind in sorted({*self._kinds, *(found[:2] for found in self._outside_issuers())}):
            group, version = api_version.split("/")
            if (group, kind) not in defined and group != gatekeeper.GROUP:
                versions[group, kind].append(version)
        return [
            open_crd(group, kind, names, "Cluster" if _is_cluster_scoped(kind) else "Namespaced")
            for (group, kind), names in versions.items()
        ]

    def _certificates(self):
        return [
            obj for obj in self._objects if (group_of(obj), obj["kind"]) == ("cert-manager.io", "Certificate")
        ]

    def _outside_issuers(self):
        own = {(obj["kind"], obj["metadata"].get("name")) for obj in self._objects}
        references = [certificate["spec"]["issuerRef"] for certificate in self._certificates()]
        named = {(reference.get("kind") or "Issuer", reference["name"]) for reference in references}
        return [("cert-manager.io/v1", *issuer) for issuer in sorted(named - own)]

    def _absent_inputs(self):
        """The keys that pods read, by (kind, namespace, name), of what no object of the chart gives."""
        given = {(obj["kind"], self._namespace_of(obj), obj["metadata"].get("name")) for obj in self._objects}
        given |= {("Secret", self._namespace_of(c), c["spec"]["secretName"]) for c in self._certificates()}
        absent = defaultdict(set)
        for namespace, spec in self._pods:
            account = ("ServiceAccount", spec.get("serviceAccountName") or "default", [])
            for kind, name, keys in [account, *_references(spec)]:
                if (kind, namespace, name) not in given and name not in ("default", "kube-root-ca.crt"):
                    absent[kind, namespace, name].update(keys)
        return dict(absent)

    def _kinds_of(self, entry):
        named = ((version, kind, f"{kind}.{version.partition('/')[0]}") for version, kind in self._kinds)
        return [
            (version, kind, entry["kinds"][name]) for version, kind, name in named if name in entry["kinds"]
        ]

    def _makes(self, entry):
        return entry.get("makes", []) if self._runs(entry["image"]) else []

    def _prepares(self, entry):
        containers = (container for _, spec in self._pods for container in spec["containers"])
        lines = (" ".join(map(str, (c.get("command") or []) + (c.get("args") or []))) for c in containers)
        return self._runs(entry["image"]) and any(fnmatch(line, entry["job"]) for line in lines)

    def _runs(self, pattern):
        return any(fnmatch(image, pattern) for image in self._images)

    def _namespace_of(self, obj):
        return obj["metadata"].get("namespace") or self._namespace


def _is_cluster_scoped(kind):
    return kind.startswith("Cluster") or kind in STAND_INS["cluster_scoped"]


def _pod_spec(obj):
    if is_custom(obj):
        return None
    spec = obj.get("spec") if obj["kind"] == "Pod" else dig(obj, "spec", "template", "spec")
    return spec if spec and spec.get("containers") else None


def _references(value):
    """(kind, name, keys) for each Secret and ConfigMap that a pod cannot start without."""
    if isinstance(value, list):
        for item in value:
            yield from _references(item)
    elif isinstance(value, dict):
        for field, item in value.items():
            if field in _REFERENCES and isinstance(item, dict) and not item.get("optional"):
                keys = [entry["key"] for entry in [item, *(item.get("items") or [])] if "key" in entry]
                yield _REFERENCES[field], item.get("secretName") or item.get("name"), keys
            else:
                yield from _references(item)
