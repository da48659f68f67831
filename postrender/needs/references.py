"""What an object needs of its Namespace, its CRD, its operator, and the objects that it names."""

from collections.abc import Iterator
from functools import partial

from postrender.kube import ObjectId, dotted, text
from postrender.needs.causes import Cause
from postrender.needs.model import Edge, Need, Until
from postrender.needs.products import named_objects
from postrender.needs.survey import Survey


def namespace_needs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for resource in release if release.of_kind("Namespace") else ():
        if namespace := release.find(ObjectId("", "Namespace", "", resource.namespace), resource):
            path = ("metadata", "namespace")
            yield Need(resource, namespace, cause=Cause.NAMESPACE, reason="it lives there", path=path)


def custom_resource_needs(survey: Survey) -> Iterator[Need]:
    for resource in survey.release.custom:
        kind, need = resource.id.group_kind, partial(Need, resource, until="ready", path=("kind",))
        if crd := survey.release.crds.get(kind):
            yield need(crd, cause=Cause.CRD, reason="it defines the kind")
        elif maker := survey.kinds.makers.get(kind):
            yield need(maker, cause=Cause.KIND, reason="the kind's CRD is made from it")
        described = survey.policy.describe(*kind)
        until: Until = described.get("operator", {}).get("until", "ready") if described else "exists"
        for operator in survey.operators.of(*kind):
            yield need(operator, until=until, cause=Cause.OPERATOR, reason=f"it operates {resource.kind}")


def reference_needs(survey: Survey) -> Iterator[Edge]:
    release, products = survey.release, survey.products
    for resource, entry in products.described:
        for wanted in entry.get("needs", []):
            for target, path in named_objects(release, resource, wanted):
                until = wanted.get("until", "exists")
                yield products.resolve(resource, target, until, Cause.REFERENCE, dotted(path), path)
    for autoscaler in release.of_kind("HorizontalPodAutoscaler"):
        path = ("spec", "scaleTargetRef")
        kind, name = text(autoscaler.data, *path, "kind"), text(autoscaler.data, *path, "name")
        if found := release.named(kind, name, autoscaler):
            yield Need(autoscaler, found, cause=Cause.REFERENCE, reason=dotted(path), path=path)
