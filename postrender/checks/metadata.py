"""Mistakes in an object's own metadata, and objects that cannot be read."""

from collections.abc import Iterator

from postrender.deployers import argocd
from postrender.findings import Finding, Severity
from postrender.kube import annotations as a
from postrender.kube.fields import dig
from postrender.kube.resource import Resource, is_object
from postrender.policy.types import nearest
from postrender.repairs.model import Situation
from postrender.stream import Path, Stream


def _at(key: str) -> Path:
    return "metadata", "annotations", key


def unreadable_objects(situation: Situation) -> Iterator[Finding]:
    for resource in situation.release:
        if resource.fault:
            yield Finding(
                "not-understood",
                "warning",
                resource,
                f"is left as it is: {resource.fault[1]}",
                resource.fault[0],
            )


def unreadable_documents(stream: Stream) -> Iterator[Finding]:
    for document in stream.documents:
        data = document.data
        claims_to_be_one = isinstance(data, dict) and "apiVersion" in data and "kind" in data
        if claims_to_be_one and not is_object(data):
            message = f"{document.origin} is left as it is: apiVersion and kind should be names"
            yield Finding("not-understood", "warning", None, message)


def order_values(situation: Situation) -> Iterator[Finding]:
    for resource in situation.release:
        for key in (a.HOOK_WEIGHT, a.SYNC_WAVE):
            value = dig(resource.data, *_at(key))
            if value is not None and not isinstance(value, str):
                yield Finding(
                    "bad-order-value", "error", resource, f"has a {key} that is not a string", _at(key)
                )
            elif value and a.go_integer(value) is None:
                yield Finding(
                    "bad-order-value", "warning", resource, f"has a {key} that is no integer", _at(key)
                )


def hook_names(situation: Situation) -> Iterator[Finding]:
    target = situation.target
    for resource in situation.release:
        if resource.is_helm_hook and not target.is_plain and not resource.role:
            written = resource.annotations[a.HOOK]
            unknown = [name for name in a.helm_hook_names(written) if name not in a.HELM_EVENTS]
            if target.argocd and written.lower() != written:
                unknown += [name for name in a.items(written) if name not in a.HELM_EVENTS]
            if unknown and (target.helm or written not in ("crd-install", "test-failure")):
                yield _unknown(resource, a.HOOK, unknown[0], a.HELM_EVENTS)
        for name in resource.annotation_items(a.ARGO_HOOK) if target.argocd else ():
            if name not in a.ARGO_HOOKS:
                yield _unknown(resource, a.ARGO_HOOK, name, a.ARGO_HOOKS)


def _unknown(resource: Resource, key: str, name: str, known: tuple[str, ...]) -> Finding:
    guess = nearest(name[:40], known, 0.7)
    message = f"names the unknown hook {name[:40]!r} in {key}" + (f"; did you mean {guess}?" if guess else "")
    return Finding("unknown-hook", "note" if name == "test-failure" else "error", resource, message, _at(key))


def stray_hook_annotations(situation: Situation) -> Iterator[Finding]:
    for resource in situation.release:
        keys = [
            key
            for key in (a.HOOK_WEIGHT, a.HOOK_DELETE_POLICY, a.ARGO_DELETE_POLICY)
            if key in resource.annotations
        ]
        if keys and not argocd.is_hook(resource):
            sets_wave = (
                situation.target.argocd and resource.weight and a.SYNC_WAVE not in resource.annotations
            )
            message = f"is no hook, but has {', '.join(keys)}" + (
                f", so its wave is {resource.wave}" if sets_wave else ""
            )
            yield Finding(
                "stray-hook-annotation", "warning" if sets_wave else "note", resource, message, _at(keys[0])
            )


def duplicates(situation: Situation) -> Iterator[Finding]:
    target = situation.target
    one_identity = not target.helm or target.argocd or target.helm.waits
    for first, *others in situation.release.by_id.values():
        for twin in others:
            severity: Severity = "warning"
            if not first.is_helm_hook and not twin.is_helm_hook:
                severity = "warning" if first.in_crds_folder or not target.helm else "error"
            elif not one_identity and not first.helm_events & twin.helm_events:
                continue
            yield Finding(
                "duplicate-object", severity, twin, f"is also at {first.origin}", ("metadata", "name"), first
            )
