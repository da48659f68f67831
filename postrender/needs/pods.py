"""What a pod needs in order to be created and to start."""

from collections.abc import Iterator

from postrender.kube.fields import dotted, mapping, text, walk
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.model import Absent, Cause, Edge, Need
from postrender.needs.products import Products

_CAUSES = {"ConfigMap": Cause.CONFIG, "Secret": Cause.CONFIG, "PersistentVolumeClaim": Cause.CLAIM}


def pod_needs(release: Release, products: Products) -> Iterator[Edge]:
    for workload in release.workloads:
        assert workload.pod
        yield from _account(release, products, workload)
        for reference in workload.pod.references:
            if not reference.optional:
                target = release.identify(reference.kind, workload.namespace, reference.name)
                cause, reason = _CAUSES.get(reference.kind, Cause.CLASS), dotted(reference.path)
                yield products.resolve(workload, target, "exists", cause, reason, reference.path)
    for policy in release.of_kind("NetworkPolicy"):
        for workload in release.selected(policy.namespace, mapping(policy.data, "spec", "podSelector")):
            if workload.is_any_hook and not workload.role:
                yield Need(workload, policy, "exists", Cause.NETWORK_POLICY, "it selects the hook's pods")


def storage_needs(release: Release) -> Iterator[Need]:
    for owner in release.of_kind("PersistentVolumeClaim", "StatefulSet"):
        claims = ("spec", "volumeClaimTemplates", "*") if owner.pod else ()
        for kind, field in (("StorageClass", "storageClassName"), ("PersistentVolume", "volumeName")):
            for path, name in walk(owner.data, (*claims, "spec", field)):
                if found := release.named(kind, text(name), owner):
                    yield Need(owner, found, "exists", Cause.CLASS, dotted(path), path)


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
