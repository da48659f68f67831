"""A container's environment, command line and volumes, worked out as the kubelet does."""

import re

from tests.lab.api import HOST, PORT
from tests.lab.objects import dig, files_of, manifest


class NotYet(Exception):
    """The container cannot be created; the kubelet would try again."""


def expand(text, env):
    """`$(NAME)` becomes the variable's value if there is one, and `$$` becomes `$`."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda m: "$" if m[0] == "$$" else env.get(m[1], m[0]), text)


class PodInputs:
    def __init__(self, api, pod):
        self._api = api
        self._pod = pod
        self._namespace = pod["metadata"]["namespace"]

    def token(self, audience=None):
        """A token of the pod's ServiceAccount, which dies with the pod."""
        metadata = self._pod["metadata"]
        bound = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]}
        spec = {"boundObjectRef": bound, "audiences": [audience] if audience else []}
        account = manifest("v1", "ServiceAccount", self._pod["spec"]["serviceAccountName"], self._namespace)
        return self._api.post(account, "token", {"spec": spec})["status"]["token"]

    def environment(self, container):
        env = {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": str(PORT)}
        for source in container.get("envFrom", []):
            kind, key = ("Secret", "secretRef") if "secretRef" in source else ("ConfigMap", "configMapRef")
            files = self._read(kind, source[key]["name"], source[key])
            env |= {source.get("prefix", "") + name: value.decode() for name, value in files.items()}
        for variable in container.get("env", []):
            source = variable.get("valueFrom")
            value = self._value(source) if source else expand(variable.get("value", ""), env)
            if value is not None:
                env[variable["name"]] = value
        return env

    def volume(self, volume):
        """A volume's files by relative path; None for one that starts empty and is writable."""
        if "persistentVolumeClaim" in volume:
            self._bind(volume["persistentVolumeClaim"]["claimName"])
        sources = dig(volume, "projected", "sources", default=[volume])
        projections = [files for source in sources if (files := self._project(source)) is not None]
        return {path: data for files in projections for path, data in files.items()} if projections else None

    def _project(self, source):
        if ref := source.get("secret"):
            return self._select("Secret", ref.get("secretName") or ref["name"], ref)
        if ref := source.get("configMap"):
            return self._select("ConfigMap", ref["name"], ref)
        if ref := source.get("downwardAPI"):
            return {item["path"]: self._value(item).encode() for item in ref.get("items", [])}
        if ref := source.get("serviceAccountToken"):
            return {ref["path"]: self.token(ref.get("audience")).encode()}
        return None

    def _value(self, source):
        for kind, key in (("Secret", "secretKeyRef"), ("ConfigMap", "configMapKeyRef")):
            if ref := source.get(key):
                item = {"items": [{"key": ref["key"], "path": "value"}]}
                value = self._select(kind, ref["name"], ref | item).get("value")
                return None if value is None else value.decode(errors="replace")
        if ref := source.get("fieldRef"):
            return str(dig(self._pod, *re.findall(r"(?<=')[^']+(?=')|\w+", ref["fieldPath"]), default=""))
        return "0"  # a resourceFieldRef

    def _select(self, kind, name, ref):
        files = self._read(kind, name, ref)
        if not ref.get("items"):
            return files
        missing = [item["key"] for item in ref["items"] if item["key"] not in files]
        if missing and not ref.get("optional"):
            raise NotYet(f"couldn't find key {missing[0]} in {kind} {name}")
        return {item["path"]: files[item["key"]] for item in ref["items"] if item["key"] in files}

    def _read(self, kind, name, ref):
        found = self._api.get(kind, name, self._namespace)
        if not found and not ref.get("optional"):
            raise NotYet(f'{kind.lower()} "{name}" not found')
        return files_of(found) if found else {}

    def _bind(self, name):
        """Claims stay Pending until their first consumer, as with most cloud disks."""
        claim = self._api.get("PersistentVolumeClaim", name, self._namespace)
        if not claim:
            raise NotYet(f'persistentvolumeclaim "{name}" not found')
        self._api.patch(claim, {"status": {"phase": "Bound"}}, "status")
