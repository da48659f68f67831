"""Rendered charts as the trial hands them to postrender and to a deployer."""

import base64
import copy
import functools
import hashlib
import json
import re
from dataclasses import dataclass, replace
from pathlib import Path

from tests.lab.objects import OPEN_SCHEMA, dig, parse

_SEPARATOR = re.compile(r"^(?=---)", re.MULTILINE)
_SOURCE = re.compile(r"^# Source: (.*)", re.MULTILINE)
_CHART_NAME = re.compile(r"^# Source: ([^/]+)/(?:templates|charts|crds)/", re.MULTILINE)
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

    @property
    def is_joined(self):
        """It is several renders end to end, or a chart with sample resources: no release as published."""
        return len(set(_CHART_NAME.findall(self.path.read_bytes().decode()))) > 1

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
    source: str

    @property
    def in_crds_folder(self):
        return bool(_CRDS_FOLDER.match(self.source))

    @property
    def objects(self):
        return _objects(self.text)


def split(stream):
    """Only the first document of a file in `crds/` says where it is from."""
    documents, source = [], ""
    for text in filter(None, _SEPARATOR.split(stream)):
        # What postrender adds comes last, and has no source.
        inherited = "" if "postrender/role" in text else source
        source = found[1] if (found := _SOURCE.search(text)) else inherited
        documents.append(Document(text, source))
    return documents


def objects_of(documents):
    return [obj for document in documents for obj in document.objects]


def digest(documents, without_argocd=False):
    """Equal for two streams that a deployer cannot tell apart."""
    objects = objects_of(documents)
    content = [_without_argocd(obj) for obj in objects] if without_argocd else objects
    places = [document.in_crds_folder for document in documents for _ in document.objects]
    return hashlib.sha256(json.dumps([content, places], default=str).encode()).hexdigest()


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
            document = replace(document, text=as_text(document.objects, document.source))
        if document.objects:
            text = (edited(document, trust) if "caBundle" in document.text else document).text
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


def edited(document, edit):
    objects = copy.deepcopy(document.objects)
    for obj in objects:
        edit(obj)
    return (
        document if objects == document.objects else replace(document, text=as_text(objects, document.source))
    )


def as_text(objects, source):
    return "".join(f"---\n# Source: {source}\n{json.dumps(obj, ensure_ascii=False)}\n" for obj in objects)


def _without_argocd(obj):
    metadata = dict(obj["metadata"])
    annotations = metadata.pop("annotations", None) or {}
    kept = {key: value for key, value in annotations.items() if not key.startswith("argocd.argoproj.io/")}
    return [obj | {"metadata": metadata}, kept]
