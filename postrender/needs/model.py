"""The edges of the graph."""

from enum import Enum
from typing import Literal, NamedTuple

from postrender.kube.records import keywords_after
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.consequences import Consequence
from postrender.policy.model import Part, Policy
from postrender.stream import Path

Until = Literal["exists", "ready", "complete"]


class Cause(Enum):
    ACCOUNT = "a pod's ServiceAccount"
    RBAC = "a binding or role of that ServiceAccount"
    CONFIG = "a ConfigMap or Secret that a pod reads"
    CLAIM = "a pod's PersistentVolumeClaim"
    CLASS = "a PriorityClass, RuntimeClass or StorageClass, or a custom resource of that sort"
    NETWORK_POLICY = "a NetworkPolicy that selects a hook's pods"
    NAMESPACE = "an object's Namespace"
    CRD = "a custom resource's CRD"
    KIND = "the object from which an operator makes a custom resource's CRD"
    OPERATOR = "a custom resource's operator"
    WEBHOOK = "the backend or CA supplier of a webhook that the object must pass"
    BACKEND = "the Service or workload behind a webhook or APIService"
    CA = "whatever gives a webhook or APIService its CA"
    PRODUCT = "the maker of an object that is created at run time"
    REFERENCE = "an object that a custom resource or autoscaler names"
    ADDRESS = "a Service, or its workload, that a pod connects to"
    DECLARED = "a need that a policy, an annotation or an init container states"
    MENTION = "what an object merely names: not a need, but kept satisfied where it already is"


_CONSEQUENCES: dict[Cause, Consequence] = {
    Cause.ACCOUNT: "waits",
    Cause.RBAC: "impaired",
    Cause.CONFIG: "waits",
    Cause.CLAIM: "waits",
    Cause.CLASS: "waits",
    Cause.NETWORK_POLICY: "impaired",
    Cause.NAMESPACE: "rejected",
    Cause.CRD: "unknown kind",
    Cause.KIND: "unknown kind",
    Cause.OPERATOR: "untended",
    Cause.WEBHOOK: "rejected",
    Cause.BACKEND: "unserved",
    Cause.CA: "unserved",
    Cause.PRODUCT: "waits",
    Cause.REFERENCE: "impaired",
    Cause.ADDRESS: "crashes",
    Cause.DECLARED: "fails",
    Cause.MENTION: "nothing",
}


_DESCRIBED_BY = {
    Cause.PRODUCT: ("creates", False),
    Cause.KIND: ("createsKind", False),
    Cause.CA: ("suppliesCA", False),
    Cause.REFERENCE: ("needs", True),
    Cause.OPERATOR: ("operator", True),
}


@keywords_after(2)
class Address(NamedTuple):
    """A port of a Service, which may be one that an operator will create."""

    service: ObjectId
    port: int
    written_namespace: str
    resource: Resource | None = None

    @staticmethod
    def of(owner: Resource, port: int, service: ObjectId | None = None) -> "Address":
        """Of a Service, or of the `service` that is made from `owner`."""
        resource = owner if owner.core_kind == "Service" else None
        return Address(
            service or owner.id, port, written_namespace=owner.written_namespace, resource=resource
        )


@keywords_after(1)
class Remote(NamedTuple):
    """A declared need for an address, or for an object outside the stream."""

    dependent: Resource
    verb: str
    """tcp, http, or an `Until`."""
    subject: str | ObjectId
    reason: str
    condition: str = ""
    version: str = ""
    written_namespace: str = ""


@keywords_after(2)
class Need(NamedTuple):
    dependent: Resource
    prerequisite: Resource
    cause: Cause
    reason: str
    until: Until = "exists"
    path: Path = ()
    """The field of the dependent that shows the need."""
    via: Resource | None = None
    """The webhook configuration, or converting CRD, without which there would be no such need."""
    address: Address | None = None
    """Where a connection shows that the prerequisite is up."""
    condition: str = ""
    patient: bool = False
    """The dependent waits for the prerequisite by itself."""
    probe: bool = False
    """The evidence is a command that connects there."""
    remote: Remote | None = None
    """The declared address that leads to the prerequisite."""

    @property
    def consequence(self) -> Consequence:
        if (
            self.cause is Cause.CLASS
            and self.dependent.core_kind == "Pod"
            and not self.prerequisite.is_custom
        ):
            # A controller tries a refused pod again; nobody does that for a bare one.
            return "rejected"
        return _CONSEQUENCES[self.cause]

    @property
    def is_for_admission(self) -> bool:
        """The API server takes the dependent only once its kind is served, or its webhook answers."""
        return self.until != "exists" and self.consequence in ("unknown kind", "rejected")

    @property
    def is_for_a_run_time_kind(self) -> bool:
        return self.cause is Cause.KIND

    @property
    def is_about_order(self) -> bool:
        """Even where it is met, unlike a pod's need for its ServiceAccount."""
        return self.cause in (Cause.KIND, Cause.OPERATOR, Cause.WEBHOOK, Cause.PRODUCT, Cause.DECLARED)

    def policy_parts(self, policy: Policy) -> list[Part]:
        """The entries under `kinds` that give rise to the need."""
        key, of_dependent = _DESCRIBED_BY.get(self.cause, ("", False))
        parts = policy.entries_for(self.dependent if of_dependent else self.prerequisite)
        return [part._replace(path=(*part.path, key)) for part in parts if key in part.value]

    @property
    def stops_the_dependent(self) -> bool:
        return self.consequence in ("waits", "crashes", "fails")

    @property
    def is_mention(self) -> bool:
        return self.cause is Cause.MENTION

    def __str__(self) -> str:
        state = {"exists": "", "ready": " ready", "complete": " complete"}[self.until]
        return f"needs {self.prerequisite}{state} ({self.reason})"


@keywords_after(3)
class Absent(NamedTuple):
    """A reference to an object that the stream neither holds nor creates."""

    dependent: Resource
    target: ObjectId
    path: Path
    pulls_images: bool = False

    @property
    def is_content(self) -> bool:
        """A Secret or ConfigMap that is read, and that something of the release may make at run time."""
        return self.target.kind in ("Secret", "ConfigMap") and not self.pulls_images


Edge = Need | Absent | Remote
