"""A Job that deletes the deferred resources that have left the chart, since Helm does not track hooks.

Each is stamped with a digest of all that are deferred. Once the hooks are applied, one that has the release's
mark and another stamp is no longer in the chart.
"""

from collections.abc import Iterable, Iterator

from postrender.deployers.schedule import Schedule
from postrender.judge import Judge
from postrender.kube import ObjectId, Resource
from postrender.kube import annotations as a
from postrender.needs.graph import Graph
from postrender.needs.waits import Unobservable, Wait, api_wait
from postrender.repairs.added.jobs import JobPlan, job_objects, last_hook
from postrender.repairs.added.names import generated_name
from postrender.repairs.added.script import MARK_VARIABLE, PROPAGATION_VARIABLE, STAMP_VARIABLE
from postrender.repairs.model import Addition, Declined, Draft, Fix, Outcomes, Refusal


def release_mark(draft: Draft, schedule: Schedule, leaving: Iterable[Resource], fallback: Resource) -> str:
    """Tells this release's deferred objects from those of another. `leaving` are about to be deferred."""
    own = {resource for resource in schedule.members(schedule.main) if not resource.role}.difference(leaving)
    lasting = own - {resource for resource in own if resource.given_name != resource.name}
    return generated_name(
        draft.release, min(lasting, key=lambda r: (not r.pod, r.id), default=fallback), "release"
    )


def stamp_of(deferred: Iterable[Resource]) -> str:
    from hashlib import sha256

    identities = repr(sorted(tuple(resource.id) for resource in deferred))
    return "set-" + sha256(identities.encode(errors="replace")).hexdigest()[:12]


def prune(draft: Draft, judge: Judge) -> Outcomes:
    schedule, release = judge.schedule, draft.release
    deferred = [resource for resource in release.custom if resource.is_deferred]
    if not deferred or any(job.role == "prune" for job in release.of_kind("Job")):
        return
    anchor, stamp = min(deferred, key=lambda resource: resource.id), stamp_of(deferred)
    if any(resource.annotations.get(a.DEFERRED_WITH) != stamp for resource in deferred):
        return
    variables = {
        MARK_VARIABLE: anchor.annotations[a.DEFERRED],
        STAMP_VARIABLE: stamp,
        PROPAGATION_VARIABLE: draft.settings["deletionPropagation"].title(),
    }
    position = last_hook(schedule, schedule.hook_phases("after", "upgrade", "rollback"))
    try:
        if waits := list(strays(draft.graph, schedule)):
            plan = JobPlan("prune", anchor, position, waits=waits, fails=False, variables=variables)
            reason = "it deletes custom resources that were turned into hooks and have since left the chart"
            yield Fix(anchor, (), [Addition(data, reason) for data in job_objects(draft, plan)])
    except (Declined, Unobservable) as why:
        yield Refusal(anchor, "will not be deleted when it leaves the chart", why)


def strays(graph: Graph, schedule: Schedule) -> Iterator[Wait]:
    """For each place where an earlier revision may have deferred something.

    Beyond its own namespace, the mark is the release's alone only if that namespace is known.
    """
    release, home = graph.release, graph.release.namespace
    places = {
        r.id._replace(name=""): (r.version, r.written_namespace) for r in release.custom if r.is_deferred
    }
    for (group, kind), crd in release.crds.items():
        if schedule.is_ordinary(crd) and release.catalog.api(group, kind).version:
            places.setdefault(release.identify(kind, "", "", group), ("", ""))
    for place, (version, written) in sorted(places.items()):
        if home.certain or _is_at_home(graph, place):
            yield api_wait(graph, "prune", place, version, written)


def _is_at_home(graph: Graph, place: ObjectId) -> bool:
    release = graph.release
    return release.catalog.api(*place.group_kind).namespaced and place.namespace == release.namespace.name
