"""Rendered charts as the trial hands them to postrender and to a deployer."""

import base64
import copy
import functools
import hashlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tests.lab.objects import OPEN_SCHEMA, dig, hook_of, is_custom, parse

_SEPARATOR = re.compile(r"^(?=---)", re.MULTILINE)
_SOURCE = re.compile(r"^# Source: (.*)", re.MULTILINE)
_CRDS_FOLDER = re.compile(r"[^/]+(/charts/[^/]+)*/crds/")
# What a chart falls back to when `helm template` has no cluster to ask.
_GUESSED_VERSION = re.compile(r"^(apiVersion: (?:batch|policy)/v1)beta1", re.MULTILINE)
WORKLOADS = ("Deployment", "StatefulSet", "DaemonSet")


@dataclass(frozen=True)
class Chart:
    path: Path
    namespace: str
    release: str

    @property
    def name(self):
        return f"{self.path.parent.name}/{self.path.stem}"

    def documents(self):
        return split(_GUESSED_VERSION.sub(r"\1", self.path.read_bytes().decode()))


def charts_in(folder):
    index = json.loads((folder / "index.json").read_text())
    return [
        Chart(folder.resolve() / name, entry["namespace"], entry.get("release", "rel"))
        for name, entry in sorted(index.items())
    ]


@dataclass(frozen=True)
class Document:
    text: str
    in_crds_folder: bool

    @property
    def objects(self):
        return _objects(self.text)


def split(stream):
    """Only the first document of a file in `crds/` says where it is from."""
    documents, source = [], ""
    for text in filter(None, _SEPARATOR.split(stream)):
        source = found[1] if (found := _SOURCE.search(text)) else source
        documents.append(Document(text, bool(_CRDS_FOLDER.match(source))))
    return documents


def objects_of(documents):
    return [obj for document in documents for obj in document.objects]


def digest(documents, without_argocd=False):
    """Equal for two streams that a deployer cannot tell apart."""
    objects = objects_of(documents)
    content = [_without_argocd(obj) for obj in objects] if without_argocd else objects
    places = [document.in_crds_folder for document in documents for _ in document.objects]
    return hashlib.sha256(json.dumps([content, places], default=str).encode()).hexdigest()


def upgraded(documents):
    """The next version of a chart: every workload rolls, and every custom resource changes."""

    def change(obj):
        if is_custom(obj):
            _annotate(obj)
        elif obj["kind"] in WORKLOADS and not hook_of(obj):
            _annotate(obj["spec"]["template"])

    return [_edited(document, change) for document in documents]


def deliverable(documents, authority):
    """The text for a deployer: as it was written, but for CRD schemas and CA bundles.

    Published renders hold no private keys, so their servers use the lab's `authority` instead.
    """

    def trust(obj):
        conversion = (
            dig(obj, "spec", "conversion", "webhook") if obj["kind"] == "CustomResourceDefinition" else None
        )
        clients = [dig(hook, "clientConfig") for hook in [*(obj.get("webhooks") or []), conversion]]
        for client in [*clients, obj["spec"] if obj["kind"] == "APIService" else None]:
            bundle = base64.b64decode(dig(client, "caBundle", default=""))
            if b"BEGIN CERTIFICATE" in bundle:
                client["caBundle"] = base64.b64encode(bundle + b"\n" + authority).decode()

    texts = []
    for document in documents:
        if any(obj["kind"] == "CustomResourceDefinition" for obj in document.objects):
            document = replace(document, text=_as_text(document.objects))
        if document.objects:
            text = (_edited(document, trust) if "caBundle" in document.text else document).text
            texts.append(text if text.startswith("---") else f"---\n{text}")
    return "\n".join(text.removesuffix("\n") for text in texts) + "\n"


@functools.lru_cache(maxsize=2000)
def _objects(text):
    """CRDs lose their schemas, which would cost the API server and Argo CD most of a trial's time."""
    objects = parse(re.sub(r"\A---(?=\S)", "---\n", text))
    for obj in objects:
        if obj["kind"] == "CustomResourceDefinition":
            for version in obj["spec"].get("versions", []):
                version["schema"] = copy.deepcopy(OPEN_SCHEMA)
                version.pop("selectableFields", None)
    return objects


def _edited(document, edit):
    objects = copy.deepcopy(document.objects)
    for obj in objects:
        edit(obj)
    return document if objects == document.objects else replace(document, text=_as_text(objects))


def _as_text(objects):
    return "".join(
        f"---\n# Rewritten by the trial\n{json.dumps(obj, ensure_ascii=False)}\n" for obj in objects
    )


def _annotate(obj):
    metadata = obj["metadata"] = obj.get("metadata") or {}
    metadata["annotations"] = (metadata.get("annotations") or {}) | {"trial/revision": "2"}


def _without_argocd(obj):
    metadata = dict(obj["metadata"])
    annotations = metadata.pop("annotations", None) or {}
    kept = {key: value for key, value in annotations.items() if not key.startswith("argocd.argoproj.io/")}
    return [obj | {"metadata": metadata}, kept]
