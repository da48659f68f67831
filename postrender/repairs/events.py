"""Gives a hook's ServiceAccount, RBAC and NetworkPolicy the events of the hook that uses them."""

from postrender.deployers.helm import delete_policies, ran_before
from postrender.findings import Finding
from postrender.kube.annotations import HELM_EVENTS, HOOK
from postrender.kube.fields import mapping
from postrender.kube.kinds import ACCESS
from postrender.kube.resource import Resource
from postrender.repairs.model import Fix, Outcomes, Situation, annotate


def extend_events(situation: Situation) -> Outcomes:
    release, graph = situation.release, situation.graph
    if all(resource.is_helm_hook or resource.in_crds_folder for resource in release):
        # Helm may send the hooks alone, and then a workload that shares the account cannot be seen.
        return
    for resource in release.of_kind(*ACCESS):
        if (
            not resource.helm_events
            or not situation.may_edit(resource)
            or not _can_be_recreated(situation, resource)
        ):
            continue
        users = [need.dependent for need in graph.needs_on(resource)]
        jobs = [
            user for user in users if user.helm_events - resource.helm_events and not graph.is_skipped(user)
        ]
        if not jobs or not all(map(_is_hook_job, [*users, *_isolated_by(situation, resource)])):
            continue
        wanted = {event for job in jobs for event in job.helm_events} - resource.helm_events
        if ran_before(resource, "test") and "hook-succeeded" not in delete_policies(resource):
            # The test finds it there, and `helm test --logs` fails on a test hook that is no pod.
            wanted -= {"test"}
        if not (missing := [event for event in HELM_EVENTS if event in wanted]):
            continue
        written = resource.annotations[HOOK].strip()
        reason = f"{jobs[0]} needs it, and also runs in {', '.join(missing)}"
        value = (", " if ", " in written else ",").join([written, *missing])
        notice = Finding(
            "hook-events", "warning", resource, f"lacks an event: {reason}", ("metadata", "annotations", HOOK)
        )
        yield Fix(resource, [annotate(resource, HOOK, value, reason)], (), notice)


def _can_be_recreated(situation: Situation, hook: Resource) -> bool:
    """Without such a policy Helm finds it in its way; and deleting it would take an ordinary twin along."""
    is_cleared = {"before-hook-creation", "hook-succeeded"} & {*delete_policies(hook)}
    return bool(is_cleared) and len(situation.release.by_id.get(hook.id, ())) == 1


def _is_hook_job(user: Resource) -> bool:
    """Anything else may be running when the object is recreated, and would lose its tokens or its rights."""
    return user.runs_once and user.is_helm_hook


def _isolated_by(situation: Situation, resource: Resource) -> list[Resource]:
    if resource.kind != "NetworkPolicy":
        return []
    return situation.release.selected(resource.namespace, mapping(resource.data, "spec", "podSelector"))
