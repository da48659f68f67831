"""Reading and making Kubernetes objects, held as plain dictionaries."""

import base64

import yaml


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
    """Keeps dates and a bare `=` as strings, as Kubernetes does."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", _Loader.construct_yaml_str)
_Loader.add_constructor("tag:yaml.org,2002:value", _Loader.construct_yaml_str)


def parse(stream):
    """The objects of a YAML stream, with Lists flattened."""
    documents = [d for d in yaml.load_all(stream, _Loader) if isinstance(d, dict) and "kind" in d]
    return [obj for d in documents for obj in (d["items"] or [] if d["kind"] == "List" else [d])]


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


def secret(name, namespace, files, **fields):
    data = {key: base64.b64encode(content).decode() for key, content in files.items()}
    return manifest("v1", "Secret", name, namespace, data=data, **fields)


def files_of(obj):
    """The content of a Secret or ConfigMap, as bytes by key."""
    if obj["kind"] == "Secret":
        return {key: base64.b64decode(value or "") for key, value in obj.get("data", {}).items()}
    text = {key: value.encode() for key, value in obj.get("data", {}).items()}
    return text | {key: base64.b64decode(value) for key, value in obj.get("binaryData", {}).items()}
