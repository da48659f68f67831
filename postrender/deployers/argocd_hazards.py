"""The needs that Argo CD's order does not meet, and the waves that never finish."""

from collections.abc import Iterator

from postrender.deployers import argocd
from postrender.deployers.argocd import NAME, SYNC_PHASES, is_hook, phases_of, sync_phases
from postrender.deployers.base import STOPS_A_POD, Timing, gravity, is_incidental, unmet
from postrender.findings import Finding, Severity
from postrender.kube.annotations import SKIP_DRY_RUN, SYNC_OPTIONS, SYNC_WAVE
from postrender.kube.fields import text
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.needs.graph import Graph
from postrender.needs.ingress import awaits_traffic
from postrender.needs.model import Cause, Need
from postrender.needs.waits import covers, gates_of, waits_in

_ADMISSION = {Cause.KIND: "crd-not-ready", Cause.WEBHOOK: "webhook-not-ready"}
_WAVE = ("metadata", "annotations", SYNC_WAVE)


def hazards(graph: Graph) -> Iterator[Finding]:
    gates, last = gates_of(graph.release), last_unawaited_wave(graph.release)
    for need in graph.needs:
        found = (_judge(graph, need, phase, last) for phase in phases_of(need.dependent))
        if finding := next(filter(None, found), None):
            yield finding
        elif need.cause is Cause.KIND and phases_of(need.dependent) == phases_of(need.prerequisite):
            earlier = {wait for gate, waits in gates if gate.wave < need.dependent.wave for wait in waits}
            if not covers(graph, earlier, need):
                but = "only the pause between waves gives the operator time to make the CRD"
                yield unmet(NAME, need, "crd-race", "warning", but)
    for resource in graph.release.custom:
        if lacks_dry_run_option(graph, resource):
            message = "is of a kind whose CRD is made at run time, and the dry run looks it up before that"
            severity: Severity = "error" if resource.id[:2] in graph.products.kinds else "warning"
            yield Finding("dry-run-unknown-kind", severity, resource, message, ("kind",), deployer=NAME)
    yield from _kinds_of_the_first_wave(graph)
    yield from _early_claims(graph)
    final = max((resource.wave for resource in graph.release if "Sync" in phases_of(resource)), default=0)
    for resource in graph.release:
        if (why := stalls(graph, resource)) and is_awaited(resource, last) and sync_phases(resource):
            # Behind a PostSync hook every object is awaited, and most do get healthy.
            severity = "error" if resource.pod else "warning" if resource.wave < final else "note"
            message = f"{why}, and the sync waits for it"
            yield Finding("wave-hangs", severity, resource, message, _WAVE, deployer=NAME)


def lacks_dry_run_option(graph: Graph, resource: Resource) -> bool:
    kind = resource.group, resource.kind
    return (
        (kind in graph.products.kinds or bool(graph.policy.describe(*kind).get("definedAtRunTime")))
        and kind not in graph.release.crds
        and bool(sync_phases(resource))
        and SKIP_DRY_RUN not in resource.annotation_items(SYNC_OPTIONS)
    )


def last_unawaited_wave(release: Release) -> int | None:
    """The Sync wave whose health Argo CD does not wait for, if there is one."""
    synced = [resource for resource in release if sync_phases(resource)]
    if not synced or any("PostSync" in phases_of(resource) for resource in synced):
        return None
    waves = [resource.wave for resource in synced if "Sync" in phases_of(resource)]
    last = max(waves, default=0)
    in_one_go = len(waves) == len(synced) and len(set(waves)) == 1
    hooked = any(is_hook(r) and r.wave == last and "Sync" in phases_of(r) for r in synced)
    return last if in_one_go or not hooked else None


def is_awaited(resource: Resource, last_unawaited: int | None) -> bool:
    return phases_of(resource) != ("Sync",) or resource.wave != last_unawaited


def stalls(graph: Graph, resource: Resource) -> str | None:
    if resource.core_kind == "PersistentVolumeClaim" and not graph.needs_on(resource):
        return "is used by no pod of the stream, so it may stay Pending"
    if awaits_traffic(graph, resource):
        return "may be ready only once traffic reaches the release"
    if argocd.health_of(graph, resource) == "unsteady":
        return "is Degraded or Suspended at times in its normal life"
    return argocd.why_it_may_hang(resource)


def _judge(graph: Graph, need: Need, phase: str, last: int | None) -> Finding | None:
    resource, other, cause = need.dependent, need.prerequisite, need.cause
    if cause in argocd.HOISTED or is_incidental(need, is_hook(other)) or not argocd.is_in_force(need, phase):
        return None
    when = argocd.timing(need, phase)
    if phase in SYNC_PHASES and when is not Timing.GONE:
        gap = argocd.wave_gap(graph, need, phase, is_awaited(resource, last))
        if gap is None or when is Timing.EARLIER:
            return None
        return (
            _within_phase(graph, need, gap) if when is Timing.TOGETHER else _across_phases(need, phase, when)
        )
    if not resource.pod or cause is Cause.WEBHOOK:
        return None
    if when is Timing.GONE:
        by = "its delete policy" if argocd.is_removed_on_success(other) else "the deletion of the Application"
        return unmet(NAME, need, "needs-deleted", gravity(need), f"{by} has removed it by then")
    return _across_phases(need, phase, when) if when is Timing.NEVER else None


def _across_phases(need: Need, phase: str, when: Timing) -> Finding:
    other = need.prerequisite
    if when is Timing.NEVER:
        return unmet(NAME, need, "hook-events", gravity(need), f"that is not applied in or before {phase}")
    if need.cause in _ADMISSION:
        rule = _ADMISSION[need.cause]
    elif phase == "Sync":
        rule = "waits-for-post-install"
    else:
        rule = "needs-later-phase" if is_hook(other) else "hook-needs-ordinary"
    return unmet(
        NAME, need, rule, gravity(need), f"that comes in {phases_of(other)[0]}, after {phase} is healthy"
    )


def _within_phase(graph: Graph, need: Need, gap: int) -> Finding | None:
    resource, other, cause = need.dependent, need.prerequisite, need.cause
    if other.wave + gap <= resource.wave:
        return None
    same = other.wave == resource.wave
    but = (
        f"both are in wave {other.wave}"
        if same
        else f"that is in wave {other.wave}, after wave {resource.wave}"
    )
    if cause in _ADMISSION:
        return unmet(NAME, need, _ADMISSION[cause], "error", but)
    if cause is Cause.OPERATOR and argocd.needs_its_operator_to_go(graph, resource):
        return unmet(
            NAME, need, "operator-removed-first", "error", f"{but}, so it is not deleted before that"
        )
    if not same:
        hangs = cause in STOPS_A_POD or need.until != "exists" or not (resource.is_custom or resource.pod)
        rule = "hook-order" if is_hook(resource) and is_hook(other) else "wave-order"
        return unmet(NAME, need, rule, "error" if hangs else "warning", but)
    if is_hook(resource) and other.is_passive:
        return unmet(NAME, need, "hook-order-tie", "warning", "that has no lower weight")
    # A pod or a controller tries again; a resource that is Degraded meanwhile fails the sync.
    retried = cause in (Cause.OPERATOR, Cause.CA) or (cause is Cause.PRODUCT and resource.pod)
    if retried or covers(graph, waits_in(resource), need):
        return unmet(NAME, need, "wave-race", "note", but)
    return unmet(NAME, need, "wave-race", "warning", but)


def _kinds_of_the_first_wave(graph: Graph) -> Iterator[Finding]:
    """A controller with no discovery cache yet looks kinds up once for the dry run and the first wave.

    It is only a note, and gets no wave: a retry passes, and an awaited CRD has a race of its own.
    """
    first = min(filter(None, map(_place, graph.release)), default=None)
    racing = (need for need in graph.needs if need.cause is Cause.CRD and _place(need.dependent) == first)
    for need in {need.prerequisite: need for need in racing}.values():
        yield unmet(NAME, need, "crd-race", "note", "a controller's very first sync misses it")


def _early_claims(graph: Graph) -> Iterator[Finding]:
    for claim in graph.release.of_kind("PersistentVolumeClaim"):
        users = [
            place
            for need in graph.needs_on(claim)
            if need.cause is Cause.CLAIM and (place := _place(need.dependent))
        ]
        if (
            not users
            or not (own := _place(claim))
            or own >= min(users)
            or text(claim.data, "spec", "volumeName")
        ):
            continue
        storage = graph.release.named("StorageClass", text(claim.data, "spec", "storageClassName"), claim)
        if not storage or text(storage.data, "volumeBindingMode") == "WaitForFirstConsumer":
            message = (
                "is applied before its first pod, and with WaitForFirstConsumer storage it stays Pending"
            )
            yield Finding(
                "wave-hangs", "error" if storage else "warning", claim, message, _WAVE, deployer=NAME
            )


def _place(resource: Resource) -> tuple[int, int] | None:
    phases = sync_phases(resource)
    return (SYNC_PHASES.index(phases[0]), resource.wave) if phases else None
