"""Kinds whose CRD is not in the stream, and is made at run time by something that is."""

from postrender.kube import Release, Resource
from postrender.needs.operators import Operators
from postrender.needs.products import Products
from postrender.policy import Policy
from postrender.policy.templates import expand_one


class Kinds:
    def __init__(self, release: Release, policy: Policy, products: Products, operators: Operators) -> None:
        self.makers: dict[tuple[str, str], Resource] = {}
        for resource, entry in products.described:
            if (made := entry.get("createsKind")) and (kind := expand_one(made["kind"], resource)):
                self.makers[made["group"], kind] = resource
