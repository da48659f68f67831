"""What a pod needs in order to be created and to start."""

import re
from collections.abc import Iterator

from postrender.kube.fields import dotted, mapping, text, text_map, walk
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.model import Absent, Cause, Edge, Need
from postrender.needs.products import Products
from postrender.needs.survey import Survey
from postrender.policy import Policy

_CAUSES = {"ConfigMap": Cause.CONFIG, "Secret": Cause.CONFIG, "PersistentVolumeClaim": Cause.CLAIM}
_NAME = re.compile(r"[a-z0-9][a-z0-9.-]*")
_ORDINAL = re.compile(r"-[0-9]+$")


def pod_needs(survey: Survey) -> Iterator[Edge]:
    release, products = survey.release, survey.products
    claim_makers = {
        (owner.namespace, f"{name}-{owner.name}"): owner
        for owner in release.of_kind("StatefulSet")
        for _, name in walk(owner.data, ("spec", "volumeClaimTemplates", "*", "metadata", "name"))
    }
    for workload in release.workloads:
        assert workload.pod
        yield from _account(release, products, workload)
        yield from _supports(release, survey.policy, workload) if release.custom else ()
        for reference in workload.pod.references:
            if not reference.optional:
                target = release.identify(reference.kind, workload.namespace, reference.name)
                cause, reason = _CAUSES.get(reference.kind, Cause.CLASS), dotted(reference.path)
                edge = products.resolve(workload, target, "exists", cause, reason, reference.path)
                if cause is Cause.CLAIM and isinstance(edge, Absent) and _ORDINAL.search(target.name):
                    maker = claim_makers.get((target.namespace, _ORDINAL.sub("", target.name)))
                    reason = f"it makes {target}; {reason}"
                    edge = Need(workload, maker, "exists", cause, reason, reference.path) if maker else edge
                yield edge
    for fence in release.of_kind("NetworkPolicy"):
        for workload in release.selected(fence.namespace, mapping(fence.data, "spec", "podSelector")):
            if workload.is_any_hook and not workload.role:
                yield Need(workload, fence, "exists", Cause.NETWORK_POLICY, "it selects the hook's pods")


def storage_needs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for owner in release.of_kind("PersistentVolumeClaim", "StatefulSet"):
        claims = ("spec", "volumeClaimTemplates", "*") if owner.pod else ()
        for kind, field in (("StorageClass", "storageClassName"), ("PersistentVolume", "volumeName")):
            for path, name in walk(owner.data, (*claims, "spec", field)):
                if found := release.named(kind, text(name), owner):
                    yield Need(owner, found, "exists", Cause.CLASS, dotted(path), path)


def _supports(release: Release, policy: Policy, workload: Resource) -> Iterator[Need]:
    """Custom resources that a volume's attribute names by their kind, or an annotation of their project."""
    assert workload.pod
    for path, attributes in walk(
        workload.pod.spec, ("volumes", "*", "csi", "volumeAttributes"), workload.pod.path
    ):
        for key, name in text_map(attributes).items():
            for other in release.custom_named(name, workload):
                if other.kind.lower() in key.lower():
                    yield Need(workload, other, "exists", Cause.CLASS, dotted((*path, key)), (*path, key))
    for key, value in workload.pod.annotations.items():
        project = key.rpartition("/")[0].split(".")[-2:]
        for name in dict.fromkeys(_NAME.findall(value)):
            for other in release.custom_named(name, workload):
                if other.group.split(".")[-2:] == project and policy.describe(other.group, other.kind).get(
                    "supportsPods"
                ):
                    path = (*workload.pod.path[:-1], "metadata", "annotations", key)
                    yield Need(workload, other, "exists", Cause.CLASS, f"pod annotation {key}", path)


def _account(release: Release, products: Products, workload: Resource) -> Iterator[Edge]:
    assert workload.pod
    _, name, path, _ = workload.pod.account
    if name == "default":
        # Kubernetes makes this one in every namespace.
        account = None
    elif account := release.named("ServiceAccount", name, workload):
        yield Need(workload, account, "exists", Cause.ACCOUNT, dotted(path), path)
    else:
        yield Absent(workload, release.identify("ServiceAccount", workload.namespace, name), path)
    for _, secret in walk(account and account.data, ("imagePullSecrets", "*", "name")):
        target = release.identify("Secret", workload.namespace, text(secret))
        edge = products.resolve(
            workload, target, "exists", Cause.CONFIG, f"{account} pulls images with it", ()
        )
        if isinstance(edge, Need):
            yield edge
    for binding, role in release.grants(workload):
        yield Need(workload, binding, "exists", Cause.RBAC, f"it binds ServiceAccount/{name}", path)
        if role:
            yield Need(workload, role, "exists", Cause.RBAC, f"{binding} grants it", path)
