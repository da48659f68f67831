"""What an object needs of its Namespace, its CRD, its operator, and the objects that it names."""

from collections.abc import Iterator

from postrender.kube.fields import dotted, text
from postrender.kube.resource import ObjectId
from postrender.needs.model import Cause, Edge, Need, Until
from postrender.needs.products import named_objects
from postrender.needs.survey import Survey


def namespace_needs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for resource in release if release.of_kind("Namespace") else ():
        if namespace := release.find(ObjectId("", "Namespace", "", resource.namespace), resource):
            yield Need(
                resource, namespace, "exists", Cause.NAMESPACE, "it lives there", ("metadata", "namespace")
            )


def custom_resource_needs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for resource in release.custom:
        kind = resource.group, resource.kind
        if crd := release.crds.get(kind):
            yield Need(resource, crd, "ready", Cause.CRD, "it defines the kind", ("kind",))
        elif maker := survey.products.kinds.get(kind):
            yield Need(resource, maker, "ready", Cause.KIND, "the kind's CRD is made from it", ("kind",))
        described = survey.policy.describe(*kind)
        until: Until = described.get("operator", {}).get("until", "ready") if described else "exists"
        for operator in survey.operators.of(*kind):
            yield Need(resource, operator, until, Cause.OPERATOR, f"it operates {resource.kind}", ("kind",))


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
            yield Need(autoscaler, found, "exists", Cause.REFERENCE, dotted(path), path)
