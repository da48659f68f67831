"""What a pretended program cannot do without, judged from its environment and command line."""

import re

from tests.lab.objects import dig, is_custom, name_of
from tests.lab.pod import Crash
from tests.lab.pod_inputs import NotYet

_PATIENT = re.compile(r"wait|until|while|retry", re.IGNORECASE)


def in_job(pod):
    return any(owner["kind"] == "Job" for owner in pod.manifest["metadata"].get("ownerReferences", []))


class Demands:
    def __init__(self, objects, namespace, store_ports):
        self._namespace = namespace
        self._resources = [obj for obj in objects if is_custom(obj) and "name" in obj["metadata"]]
        self._stores = [
            obj
            for obj in objects
            if (obj["apiVersion"], obj["kind"]) == ("v1", "Service")
            and dig(obj, "spec", "selector")
            and any(port["port"] in store_ports for port in dig(obj, "spec", "ports", default=[]))
        ]

    def check(self, node, pod, env, argv):
        self._check_resources(node, env, argv)
        if in_job(pod):
            self._check_stores(node, " ".join(env.values()), " ".join(argv))

    def check_every_store(self, node):
        self._check_stores(node, " ".join(map(name_of, self._stores)), "")

    def _check_resources(self, node, env, argv):
        """A resource is read at the start if a setting that is named after its kind holds its name."""
        settings = [*env.items(), *(word.partition("=")[::2] for word in argv)]
        for resource in self._resources:
            kind, name = resource["kind"], name_of(resource)
            named = any(
                value == name and kind.lower() in re.sub("[^a-z0-9]", "", key.lower())
                for key, value in settings
                if not re.search("namespace|image", key, re.IGNORECASE)
            )
            if named and not node.api.get(kind, name, self._namespace_of(resource), resource["apiVersion"]):
                raise NotYet(f"the program reads {kind}/{name}")

    def _check_stores(self, node, values, command):
        for store in self._stores:
            host = rf"(?<![\w.-])(?<![^/]/){re.escape(name_of(store))}(?![\w/-])"
            if re.search(host, f"{values} {command}") and not self._answers(node, store):
                raise (NotYet if _PATIENT.search(command) else Crash)(f"{name_of(store)} does not answer")

    def _answers(self, node, store):
        namespace, selector = self._namespace_of(store), store["spec"]["selector"]
        return node.api.get("Service", name_of(store), namespace) and any(
            pod.ready
            and pod.namespace == namespace
            and selector.items() <= dig(pod.manifest, "metadata", "labels", default={}).items()
            for pod in node.pods()
        )

    def _namespace_of(self, obj):
        return obj["metadata"].get("namespace") or self._namespace
