"""Wait init containers: in hook Jobs on strong evidence, and in any workload that declares a need."""

from collections import defaultdict

from postrender.deployers import argocd, helm
from postrender.deployers.base import Timing
from postrender.findings import Finding
from postrender.kube import annotations as a
from postrender.kube.fields import Data, mappings, sequence, text
from postrender.kube.resource import Resource
from postrender.needs.mesh import mesh_marker
from postrender.needs.model import Cause, Need, Remote
from postrender.needs.waits import Unobservable, Wait, remote_wait
from postrender.repairs.added.access import Account, access
from postrender.repairs.added.container import as_guest, container, token_volume, uses_api
from postrender.repairs.added.jobs import home
from postrender.repairs.added.names import generated_name
from postrender.repairs.backoff import seconds_per_attempt
from postrender.repairs.model import Addition, Declined, Fix, Outcomes, Situation, Touch, declined
from postrender.repairs.reach import choose_wait, obstacle
from postrender.stream import Edit

_AFTER_APPLY = frozenset({"post-install", "post-upgrade"})
_NEVER_INFERRED = frozenset({"pre-delete", "post-delete", "test"})


def inject_waits(situation: Situation) -> Outcomes:
    remotes: dict[int, list[Remote]] = defaultdict(list)
    for remote in situation.graph.remote:
        remotes[remote.dependent.key].append(remote)
    unawaited = {finding.pair for finding in situation.hazards if finding.rule == "not-awaited"}
    for resource in situation.release:
        if (resource.pod and resource.pod.waiter) or not situation.may_edit(resource):
            continue
        needs = [
            need for need in situation.graph.needs_of(resource) if _wants_wait(situation, need, unawaited)
        ]
        try:
            if resource.pod and (needs or remotes[resource.key]):
                yield _inject(situation, resource, needs, remotes[resource.key])
            elif remotes[resource.key]:
                raise Declined("it has no pod, and what it needs is outside the stream")
        except (Declined, Unobservable) as why:
            yield declined(resource, "gets no wait container", why)


def _wants_wait(situation: Situation, need: Need, unawaited: set[tuple[int, int]]) -> bool:
    job, other = need.dependent, need.prerequisite
    if need.patient or need.cause is Cause.DECLARED:
        return not need.patient
    if (
        need.cause is not Cause.ADDRESS
        or not situation.target.is_hook(job)
        or job.helm_events & _NEVER_INFERRED
    ):
        return False
    phases = argocd.phases_of(job) if situation.target.argocd else ()
    # A pod is often ready a moment before its Service accepts connections, which is enough to fail a probe.
    is_hasty_probe = need.probe and bool(job.helm_events & _AFTER_APPLY or {*phases} & {"Sync", "PostSync"})
    together = "Sync" in phases and "Sync" in argocd.phases_of(other) and job.wave == other.wave
    return need.until != "exists" and (is_hasty_probe or together or (job.key, other.key) in unawaited)


def _inject(situation: Situation, workload: Resource, needs: list[Need], remotes: list[Remote]) -> Fix:
    graph, settings, pod = situation.graph, situation.settings, workload.pod
    assert pod
    _check_workload(situation, workload)
    reasons: dict[tuple[str, str], tuple[Wait, str]] = {}
    for need in needs:
        _check_need(situation, need)
        # A Service is awaited through the workloads behind it.
        if not (
            need.address
            and need.address.resource is need.prerequisite
            and graph.release.backends(need.prerequisite)
        ):
            wait = choose_wait(graph, need, workload)._replace(is_guess=need.cause is Cause.ADDRESS)
            if wait[:2] not in reasons or (reasons[wait[:2]][0].is_guess and not wait.is_guess):
                reasons[wait[:2]] = wait, f"it {need}"
    for remote in remotes:
        if (wait := remote_wait(graph, remote))[:2] not in reasons:
            if why := obstacle(graph, wait, workload):
                raise Declined(why)
            reasons[wait[:2]] = wait, f"it needs {remote.subject} ({remote.reason})"
    waits = sorted((wait for wait, _ in reasons.values()), key=lambda wait: wait.is_guess)
    if "secretCopies" in situation.limits.without and situation.secrets.are_in([w.subject for w in waits]):
        raise Declined("the address is also a Secret's value, and would end up in a stored file")
    reason = "; ".join(reason for _, reason in reasons.values())
    seconds = seconds_per_attempt(situation, workload, all(wait.is_guess for wait in waits))
    waiter = as_guest(container(settings, waits, seconds), pod, graph.policy)
    edits = [Edit("insert", (*pod.path, "initContainers", 0), waiter)]
    present = [text(secret, "name") for secret in mappings(pod.spec, "imagePullSecrets")]
    missing = [name for name in settings["imagePullSecrets"] if name not in present]
    for index, name in enumerate(missing, len(present)):
        edits.append(Edit("insert", (*pod.path, "imagePullSecrets", index), {"name": name}))
    additions = []
    if uses_api(waits):
        edits.append(
            Edit("insert", (*pod.path, "volumes", len(sequence(pod.spec, "volumes"))), token_volume())
        )
        account = Account(pod.account.name, workload.written_namespace or home(situation))
        name = generated_name(graph.release, workload, "wait")
        template = {"name": name, "role": "wait", "annotations": _schedule_like(situation, workload)}
        objects = access(graph.release, account, waits, template, roles_elsewhere=True)
        additions = [Addition(data, f"lets {workload} read what it waits for") for data in objects]
    notice = Finding("not-awaited", "warning", workload, f"starts without waiting: {reason}")
    return Fix(workload, [Touch(workload, edit, reason) for edit in edits], additions, notice)


def _check_workload(situation: Situation, workload: Resource) -> None:
    assert workload.pod
    spec = workload.pod.spec
    if workload.core_kind in ("Job", "Pod") and not situation.target.is_hook(workload):
        raise Declined(f"an upgrade cannot change the pod of an ordinary {workload.kind}; make it a hook")
    if marker := mesh_marker(situation.graph, workload):
        raise Declined(
            f"its mesh sidecar ({marker}) would block an init container; wait in the main container"
        )
    if "windows" in (text(spec, "os", "name"), text(spec, "nodeSelector", "kubernetes.io/os")):
        raise Declined("it runs on Windows, and the wait image is for Linux")


def _check_need(situation: Situation, need: Need) -> None:
    workload, other, target = need.dependent, need.prerequisite, situation.target
    if cycle := situation.graph.cycle_through(need):
        raise Declined(f"the needs form a cycle: {cycle}")
    if other.is_scaled_to_zero and other.pod:
        raise Declined(f"{other} has no replicas")
    timings, is_deleted = [], other.expires
    if target.helm:
        timings += [helm.timing(need, event) for event in helm.events_of(workload)]
        if workload.helm_events & other.helm_events and target.helm.hook_order(
            other
        ) > target.helm.hook_order(workload):
            timings.append(Timing.LATER)
        removed = other.is_helm_hook and "hook-succeeded" in helm.delete_policies(other)
        is_deleted |= removed and not (
            workload.runs_once and workload.is_helm_hook and workload.helm_events <= other.helm_events
        )
    if target.argocd:
        phases = argocd.phases_of(workload)
        timings += [argocd.timing(need, phase) for phase in phases]
        if {*phases} & {*argocd.phases_of(other)} and other.wave > workload.wave:
            timings.append(Timing.LATER)
        is_deleted |= argocd.is_removed_on_success(other) and not workload.runs_once
    if Timing.LATER in timings or Timing.NEVER in timings:
        raise Declined(f"{other} comes in a later phase or wave, or not at all, so the wait could never end")
    if Timing.GONE in timings or is_deleted:
        raise Declined(f"{other} is deleted afterwards, and the wait would block the next start of the pod")


def _schedule_like(situation: Situation, workload: Resource) -> Data:
    """The RBAC comes in the workload's own phase, and lasts as long as its pods do."""
    marks = {key: workload.annotations[key] for key in (a.HOOK, a.ARGO_HOOK) if key in workload.annotations}
    if workload.is_helm_hook:
        marks[a.HOOK_WEIGHT] = str(workload.weight - 1)
        marks[a.HOOK_DELETE_POLICY] = "before-hook-creation" + (
            ",hook-succeeded" if workload.runs_once else ""
        )
    elif marks:
        marks[a.ARGO_DELETE_POLICY] = "BeforeHookCreation" + (",HookSucceeded" if workload.runs_once else "")
    if situation.target.argocd and (a.SYNC_WAVE in workload.annotations or (workload.wave and not marks)):
        marks[a.SYNC_WAVE] = str(workload.wave)
    return marks | {a.FOR: str(workload)}
