"""The needs that Helm's order does not meet."""

from bisect import bisect
from collections.abc import Iterator

from postrender.deployers.base import STOPS_A_POD, Timing, gravity, is_incidental, unmet
from postrender.deployers.helm import (
    MANIFEST,
    Helm,
    delete_policies,
    events_of,
    is_ordinary,
    ran_before,
    timing,
)
from postrender.findings import Finding, Severity
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph
from postrender.needs.model import Cause, Need
from postrender.needs.waits import api_wait, covers, gates_of, waits_in

_ADMISSION = {Cause.CRD: "crd-not-ready", Cause.KIND: "crd-not-ready", Cause.WEBHOOK: "webhook-not-ready"}
_HEALS_BY_ITSELF = frozenset({Cause.BACKEND, Cause.CA, Cause.OPERATOR})


class HelmJudge:
    def __init__(self, helm: Helm, graph: Graph) -> None:
        self._helm, self._graph = helm, graph
        release = graph.release
        self._gates = gates_of(release)
        hooks = helm.hooks(release, "post-install")
        self._jobs = [helm.hook_order(job) for job in hooks if job.runs_once and not job.role]

    def hazards(self) -> Iterator[Finding]:
        for need in self._graph.needs:
            found = [finding for event in events_of(need.dependent) if (finding := self.judge(need, event))]
            if found:
                yield min(found, key=lambda finding: finding.severity != "error")
        yield from self._teardown()

    def judge(self, need: Need, event: str) -> Finding | None:
        other = need.prerequisite
        if need.cause in _HEALS_BY_ITSELF or is_incidental(need, other.is_helm_hook):
            return None
        if need.cause in _ADMISSION:
            return self._admission(need, event)
        if need.cause is Cause.NAMESPACE and other.name == self._graph.release.namespace.name:
            return None
        if not need.dependent.pod and need.cause not in (Cause.NAMESPACE, Cause.DECLARED):
            return None
        when = timing(need, event)
        if when is Timing.GONE:
            by = "its delete policy hook-succeeded" if other.is_helm_hook else "the uninstall"
            return self._unmet(need, event, "needs-deleted", gravity(need), f"{by} has removed it by then")
        if when is Timing.NEVER:
            severity = "warning" if other.runs_once else gravity(need)
            return self._unmet(need, event, "hook-events", severity, f"that is no hook for {_moment(event)}")
        if when is Timing.LATER:
            return self._later(need, event)
        if when is Timing.TOGETHER and event != MANIFEST and (finding := self._order(need, event)):
            return finding
        return self._readiness(need, event, when)

    def _later(self, need: Need, event: str) -> Finding | None:
        if event != MANIFEST:
            rule = "needs-later-phase" if need.prerequisite.is_helm_hook else "hook-needs-ordinary"
            return self._unmet(need, event, rule, gravity(need), f"that is applied after {event} hooks")
        if self._helm.waits and need.dependent.pod and need.cause in STOPS_A_POD:
            but = "that is a post-install hook, which starts only once the workloads are ready"
            return self._unmet(need, event, "waits-for-post-install", "error", but)
        if need.cause is Cause.NAMESPACE or (need.cause is Cause.DECLARED and not need.patient):
            return self._unmet(need, event, "needs-later-phase", "warning", "that is a post-install hook")
        return None

    def _order(self, need: Need, event: str) -> Finding | None:
        hook, other = need.dependent, need.prerequisite
        if other.weight < hook.weight:
            return None
        survives = ran_before(other, event) and "hook-succeeded" not in delete_policies(other)
        if self._helm.hook_order(other) > self._helm.hook_order(hook) and not survives:
            by = "weight" if other.weight > hook.weight else "name, at the same weight,"
            return self._unmet(
                need, event, "hook-order", gravity(need), f"by {by} that comes after it in {event}"
            )
        return self._unmet(need, event, "hook-order-tie", "warning", "that has no lower weight")

    def _readiness(self, need: Need, event: str, when: Timing) -> Finding | None:
        """The prerequisite is applied in time; does anything wait until it works?"""
        other = need.prerequisite
        declared = need.cause is Cause.DECLARED
        if (
            need.patient
            or not (declared or need.cause is Cause.ADDRESS)
            or (other.runs_once and other.is_helm_hook)
        ):
            return None
        if need.until == "exists" and (
            event != MANIFEST or need.address or self._helm.precedes(other, need.dependent, event)
        ):
            return None
        starting = when is Timing.TOGETHER or event in (MANIFEST, "post-install", "post-upgrade")
        awaited = self._helm.waits and event != MANIFEST and not other.is_helm_hook
        if not starting or awaited or other.in_crds_folder or self._is_waited_for(need, event):
            return None
        return self._unmet(need, event, "not-awaited", "warning", "nothing waits for that")

    def _admission(self, need: Need, event: str) -> Finding | None:
        resource, other = need.dependent, need.prerequisite
        if (
            event not in ("pre-install", MANIFEST, "post-install")
            or need.until == "exists"
            or other.in_crds_folder
        ):
            return None
        if need.via and not self._helm.precedes(need.via, resource, event):
            return None
        rule = _ADMISSION[need.cause]
        if event == MANIFEST and need.cause is not Cause.WEBHOOK:
            return self._unmet(
                need, event, rule, "error", "every kind is looked up before anything is applied"
            )
        if not self._helm.precedes(other, resource, event) or (event == MANIFEST and not other.is_helm_hook):
            return self._unmet(need, event, rule, "error", "it is sent without waiting for that")
        if event == MANIFEST or (other.runs_once and other.is_helm_hook) or self._is_waited_for(need, event):
            return None
        if ran_before(other, event) or (
            self._helm.waits and is_ordinary(other) and need.cause is not Cause.KIND
        ):
            return None
        ahead = bisect(self._jobs, self._helm.hook_order(other)) if other.is_helm_hook else 0
        if not resource.is_deferred and ahead < bisect(self._jobs, self._helm.hook_order(resource)):
            # An author's Job that runs between the two is most likely there to wait.
            return None
        return self._unmet(need, event, rule, "error", f"the {event} hook is sent without waiting for that")

    def _is_waited_for(self, need: Need, event: str) -> bool:
        ahead = [
            w for gate, w in self._gates if event in gate.helm_events and gate.weight < need.dependent.weight
        ]
        # A pod's own wait comes too late for the admission of its Job.
        own = [] if need.cause in _ADMISSION else [waits_in(need.dependent)]
        return any(covers(self._graph, waits, need) for waits in (*own, *ahead))

    def _teardown(self) -> Iterator[Finding]:
        graph = self._graph
        jobs = [job for job in graph.release.of_kind("Job") if "pre-delete" in job.helm_events]
        removed = {subject for job in jobs for verb, subject in waits_in(job) if verb == "delete"}
        for resource in graph.release.custom if not graph.policy.settings["resourcePolicy"] else ():
            if resource.is_kept or not (is_ordinary(resource) or resource.is_deferred):
                continue
            wait = api_wait(graph, "delete", resource.id, resource.version, resource.written_namespace)
            if wait.subject in removed or graph.release.deletes_by_hook(resource.kind):
                continue
            operator = next((need for need in graph.needs_of(resource) if need.cause is Cause.OPERATOR), None)
            if operator and graph.operators.finalizes(resource) and not operator.prerequisite.is_kept:
                but = "an uninstall removes that first, and the finalizer stays"
                yield unmet(self._helm.name, operator, "operator-removed-first", "error", but)
            elif resource.is_deferred and not _goes_with_its_crd(graph, resource):
                message = "is deferred, so Helm does not delete it, and no teardown Job does either"
                yield Finding("left-behind", "warning", resource, message, deployer=self._helm.name)

    def _unmet(self, need: Need, event: str, rule: str, severity: Severity, but: str) -> Finding:
        return unmet(
            self._helm.name, need, rule, "note" if event == "test" and severity != "error" else severity, but
        )


def _goes_with_its_crd(graph: Graph, resource: Resource) -> bool:
    crd = graph.release.crds.get((resource.group, resource.kind))
    return bool(crd and is_ordinary(crd) and not crd.is_kept)


def _moment(event: str) -> str:
    return "an install" if event == MANIFEST else event
