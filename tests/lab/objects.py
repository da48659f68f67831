"""Reading and making Kubernetes objects, held as plain dictionaries."""

import base64
import json
import re

import yaml

OPEN_SCHEMA = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
HOOK_FINALIZER = "argocd.argoproj.io/hook-finalizer"
_BUILT_IN_GROUPS = (
    *("admissionregistration", "apiextensions", "apiregistration", "certificates", "coordination", "node"),
    *("discovery", "flowcontrol.apiserver", "networking", "rbac.authorization", "resource", "scheduling"),
    "storage",
)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    """Keeps dates and a bare `=` as strings, as Kubernetes does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_yaml_str)


def parse(stream):
    """The objects of a YAML stream, with Lists flattened."""
    documents = [d for d in yaml.load_all(stream, _Loader) if isinstance(d, dict) and "kind" in d]
    return [obj for d in documents for obj in (d["items"] or [] if d["kind"] == "List" else [d])]


def stream_of(objects, source="test/templates/objects.yaml"):
    return "".join(f"---\n# Source: {source}\n{json.dumps(obj, ensure_ascii=False)}\n" for obj in objects)


def dig(obj, *keys, default=None):
    for key in keys:
        obj = (obj or {}).get(key)
    return default if obj is None else obj


def name_of(obj):
    return obj["metadata"]["name"]


def holds(obj, condition):
    """Whether the object exists and reports this condition as true."""
    conditions = dig(obj, "status", "conditions", default=[])
    return any(c["type"] == condition and c["status"] == "True" for c in conditions)


def is_ours(obj):
    """Whether postrender added the object."""
    return "postrender/role" in dig(obj, "metadata", "labels", default={})


def manifest(api_version, kind, name, namespace=None, **fields):
    metadata = {"name": name} | ({"namespace": namespace} if namespace else {})
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": metadata | fields.pop("metadata", {}),
    } | fields


def group_of(obj):
    return obj["apiVersion"].rpartition("/")[0]


def is_custom(obj):
    """Whether the object's kind comes from a CRD."""
    group = group_of(obj)
    return "." in group and group.removesuffix(".k8s.io") not in _BUILT_IN_GROUPS


def hook_of(obj):
    annotations = dig(obj, "metadata", "annotations", default={})
    return annotations.get("helm.sh/hook") or annotations.get("argocd.argoproj.io/hook") or ""


def open_crd(group, kind, versions, scope, subresources=("status",)):
    """A CRD that accepts any content."""
    plural = re.sub("(?<![aeiou])y$", "ie", kind.lower()) + ("es" if kind.endswith("s") else "s")
    served = {"served": True, "schema": OPEN_SCHEMA, "subresources": {name: {} for name in subresources}}
    spec = {
        "group": group,
        "scope": scope,
        "names": {"kind": kind, "plural": plural},
        "versions": [served | {"name": name, "storage": name == versions[0]} for name in versions],
    }
    approval = {"annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}}
    name = f"{plural}.{group}"
    return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", name, metadata=approval, spec=spec)


def secret(name, namespace, files, **fields):
    data = {key: base64.b64encode(content).decode() for key, content in files.items()}
    return manifest("v1", "Secret", name, namespace, data=data, **fields)


def files_of(obj):
    """The content of a Secret or ConfigMap, as bytes by key."""
    if obj["kind"] == "Secret":
        return {key: base64.b64decode(value or "") for key, value in obj.get("data", {}).items()}
    text = {key: value.encode() for key, value in obj.get("data", {}).items()}
    return text | {key: base64.b64decode(value) for key, value in obj.get("binaryData", {}).items()}
