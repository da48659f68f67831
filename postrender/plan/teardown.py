"""Jobs that delete custom resources while their operator still runs, and named leftovers after it."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

from postrender.deployers.helm import is_ordinary
from postrender.digraph import components
from postrender.findings import Finding
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.graph import Graph
from postrender.needs.waits import NAMESPACE_VARIABLE, Unobservable, Wait, api_wait
from postrender.plan.added.jobs import JobPlan, helm_hook, job_objects
from postrender.plan.model import Addition, Declined, Fix, Outcomes, Situation, declined
from postrender.policy.matching import is_pattern


def tear_down(situation: Situation) -> Outcomes:
    graph, release = situation.graph, situation.release
    present = {job.role for job in release.of_kind("Job")}
    doomed = [resource for resource in release.custom if _is_ours_to_delete(graph, resource)]
    operated = dict(_finalizing_kinds(graph))
    if (doomed or operated) and "teardown" not in present:
        anchor = min([*operated.values()] or doomed, key=lambda resource: resource.id)
        reason = f"deletes {doomed[0]} while its operator runs" if doomed else ""
        reason = reason or f"keeps {anchor} running until the resources that it finalizes are gone"
        waits = chain(_deletions(graph, doomed), _drains(graph, list(operated), doomed))
        yield _job(situation, "teardown", anchor, waits, reason)
    if situation.settings["leftovers"] and "leftovers" not in present:
        anchor = min(
            (resource for resource in release if not resource.role), key=lambda resource: resource.id
        )
        yield _job(
            situation, "leftovers", anchor, _leftovers(situation), "the setting `leftovers` names objects"
        )


def _job(
    situation: Situation, role: str, anchor: Resource, waits: Iterator[Wait], reason: str
) -> Fix | Finding:
    settings = situation.settings
    event = "pre-delete" if role == "teardown" else "post-delete"
    weights = [0, *(hook.weight for hook in situation.release if event in hook.helm_events)]
    schedule = helm_hook([event], min(weights) - 1 if role == "teardown" else max(weights) + 2)
    try:
        plan = JobPlan(
            role,
            anchor,
            schedule,
            list(waits),
            settings["teardownSeconds"],
            settings["teardownOnTimeout"] == "fail",
        )
        additions = [Addition(data, reason) for data in job_objects(situation, plan)]
    except (Declined, Unobservable) as why:
        return declined(anchor, f"gets no {role} Job", why)
    return Fix(anchor, (), additions, Finding("no-teardown", "note", anchor, f"has no Job that {reason}"))


def _is_ours_to_delete(graph: Graph, resource: Resource) -> bool:
    """The operator of a kind that no policy describes may destroy data, so that takes a rule."""
    owned = (is_ordinary(resource) or resource.is_deferred) and resource.has_name
    if not owned or resource.is_kept or graph.is_skipped(resource):
        return False
    if (wish := graph.ruled(resource, "teardown")) is not None:
        return bool(wish)
    described = graph.policy.describe(resource.group, resource.kind)
    return bool(described) and (resource.is_deferred or graph.operators.finalizes(resource))


def _finalizing_kinds(graph: Graph) -> Iterator[tuple[tuple[str, str], Resource]]:
    """Each finalizer-bearing kind whose operator this release removes."""
    kinds = [(part.value["group"], kind) for part in graph.policy.kinds for kind in part.value["kind"]]
    for group, kind in dict.fromkeys([*kinds, *graph.release.crds]):
        if not is_pattern(kind) and graph.policy.describe(group, kind).get("finalizer"):
            for operator in graph.operators.of(group, kind):
                wanted = not graph.is_skipped(operator) and graph.ruled(operator, "teardown") is not False
                if is_ordinary(operator) and not operator.is_kept and wanted:
                    yield (group, kind), operator


def _deletions(graph: Graph, doomed: list[Resource]) -> Iterator[Wait]:
    """Dependents are gone before what they need is deleted."""
    users = {r.key: [need.dependent.key for need in graph.needs_on(r) if not need.via] for r in graph.release}
    keys = {resource.key for resource in doomed}
    depth: dict[int, int] = {}
    for members in components(users, users):
        above = (depth[user] + (user in keys) for key in members for user in users[key] if user in depth)
        depth |= dict.fromkeys(members, max(above, default=0))
    rounds: dict[int, list[Resource]] = defaultdict(list)
    for resource in doomed:
        rounds[depth[resource.key]].append(resource)
    for _, resources in sorted(rounds.items()):
        for verb in ("delete", "gone"):
            yield from (api_wait(graph, verb, r.id, r.version, r.written_namespace) for r in resources)


def _drains(graph: Graph, kinds: list[tuple[str, str]], doomed: list[Resource]) -> Iterator[Wait]:
    """Waits for other releases' objects. Those of this release that are not deleted would never go."""
    deleted = set(doomed)
    for group, kind in kinds:
        drained = api_wait(graph, "drained", ObjectId(group, kind, "", ""))
        for resource in graph.release.custom:
            if resource.id[:2] == (group, kind) and resource not in deleted and resource.has_name:
                wait = api_wait(graph, "except", resource.id, "", resource.written_namespace)
                namespace = f"$({NAMESPACE_VARIABLE})" if wait.relative else resource.namespace
                name = wait.subject.rpartition("/")[2]
                yield Wait("except", f"{drained.subject}:{namespace}/{name}", relative=wait.relative)
        yield drained


def _leftovers(situation: Situation) -> Iterator[Wait]:
    for verb in ("delete", "gone"):
        for entry in situation.settings["leftovers"]:
            written = entry.get("namespace", "")
            target = situation.release.identify(entry["kind"], written, entry["name"], entry.get("group"))
            yield api_wait(situation.graph, verb, target, entry.get("version", ""), written)
