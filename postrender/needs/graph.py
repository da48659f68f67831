"""The graph of needs for one release under one policy."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from postrender.digraph import components, shortest_path
from postrender.kube.annotations import SKIP
from postrender.kube.network import Network
from postrender.kube.release import Release
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.addresses import address_needs
from postrender.needs.declared import Declarations
from postrender.needs.jobs import awaited_jobs
from postrender.needs.model import Absent, Cause, Edge, Need, Remote
from postrender.needs.operators import Operators, custom_resource_needs, namespace_needs, reference_needs
from postrender.needs.pods import pod_needs, storage_needs
from postrender.needs.products import Products
from postrender.needs.services import Services
from postrender.needs.specs import spec_mentions
from postrender.needs.webhooks import admission_needs, backend_needs, ca_suppliers
from postrender.policy import Policy
from postrender.policy.model import Part


class Graph:
    def __init__(self, release: Release, policy: Policy, sorted_by_kind: bool) -> None:
        """`sorted_by_kind` is false for a deployer that applies objects in the order of the stream."""
        self.sorted_by_kind = sorted_by_kind
        self.release = release
        self.policy = policy
        self.products = Products(release, policy)
        self.operators = Operators(release, policy)
        self.services = Services(release, self.products)
        self.ca_suppliers = ca_suppliers(release, self.products)
        self.rules: dict[int, list[Part]] = {resource.key: policy.rules_for(resource) for resource in release}
        self.needs: list[Need] = []
        self.mentions: list[Need] = []
        self.absent: list[Absent] = []
        self.remote: list[Remote] = []
        self._of: dict[int, list[Need]] = defaultdict(list)
        self._on: dict[int, list[Need]] = defaultdict(list)
        seen = set()
        for edge in self._edges():
            if isinstance(edge, Absent):
                self.absent.append(edge)
            elif isinstance(edge, Remote):
                self.remote.append(edge)
            elif edge.is_mention:
                self.mentions.append(edge)
            elif edge.dependent is not edge.prerequisite and (same := (*edge[:4], *edge[6:])) not in seen:
                seen.add(same)
                self.needs.append(edge)
                self._of[edge.dependent.key].append(edge)
                self._on[edge.prerequisite.key].append(edge)

    def _edges(self) -> Iterator[Edge]:
        release, policy, products = self.release, self.policy, self.products
        services = self.services
        yield from pod_needs(release, policy, products)
        yield from storage_needs(release)
        yield from namespace_needs(release)
        yield from custom_resource_needs(release, policy, products, self.operators)
        yield from reference_needs(release, products)
        yield from spec_mentions(release, policy, products, services)
        yield from backend_needs(release, self.ca_suppliers)
        yield from admission_needs(release, self.ca_suppliers, self.sorted_by_kind)
        yield from address_needs(release, policy, services)
        yield from awaited_jobs(release)
        declarations = Declarations(release, policy, products, services)
        for resource in release:
            yield from declarations.needs(resource, self.rules[resource.key])

    def needs_of(self, resource: Resource) -> list[Need]:
        return self._of.get(resource.key, [])

    def needs_on(self, resource: Resource) -> list[Need]:
        return self._on.get(resource.key, [])

    def ruling(self, resource: Resource, key: str) -> Part | None:
        """The last matching rule that sets `key`."""
        return next((rule for rule in reversed(self.rules[resource.key]) if key in rule.value), None)

    def ruled(self, resource: Resource, key: str) -> Any:
        rule = self.ruling(resource, key)
        return rule and rule.value[key]

    def is_skipped(self, resource: Resource) -> bool:
        return resource.annotations.get(SKIP, "").lower() == "true" or bool(self.ruled(resource, "skip"))

    @cached_property
    def _blocking(self) -> dict[int, list[int]]:
        """Waits for readiness. An object exists without its own needs, so other edges close no deadlock."""
        edges = defaultdict(list)
        for need in self.needs:
            if need.until != "exists" and (need.cause is not Cause.WEBHOOK or need.dependent.is_custom):
                edges[need.dependent.key].append(need.prerequisite.key)
        return edges

    @cached_property
    def cycles(self) -> dict[int, str]:
        """For each object that waits, through others, for itself: a circle of its group, as a path."""
        found: dict[int, str] = {}
        for members in components(self._blocking, self._blocking):
            if len(members) > 1:
                first, inside = min(members), set(members)
                second = next(key for key in self._blocking[first] if key in inside)
                path = [first, *shortest_path(second, first, self._blocking)]
                found |= dict.fromkeys(members, " -> ".join(str(self.release.by_key[key]) for key in path))
        return found

    def cycle_through(self, need: Need) -> str | None:
        cycle = self.cycles.get(need.dependent.key)
        return cycle if cycle == self.cycles.get(need.prerequisite.key) else None

    @cached_property
    def lacking(self) -> dict[int, set[ObjectId]]:
        """By the key of each object, the Secrets and ConfigMaps of unknown origin that it reads."""
        found = defaultdict(set)
        for absent in self.absent:
            if absent.is_content:
                found[absent.dependent.key].add(absent.target)
        return dict(found)

    @cached_property
    def network(self) -> Network:
        return Network(self.release)
