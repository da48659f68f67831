"""Hook copies: what a pre-install or post-delete hook needs, at a moment when the original is not there."""

from collections.abc import Iterator

from postrender.deployers.schedule import Course, Phase, Schedule
from postrender.kube import BINDINGS, Data, ObjectId, Resource, dig, mapping, mappings, text
from postrender.kube import annotations as a
from postrender.needs.model import Need
from postrender.needs.unseen import Unseen
from postrender.needs.waits import Unobservable
from postrender.repairs import copyable
from postrender.repairs.added.names import manifest
from postrender.repairs.model import Addition, Amendment, Declined, Draft, Fix, Outcomes, Refusal
from postrender.stream import Edit, apply_edits

_NO_COPY = "which cannot be copied; install that beforehand"
_Originals = dict[Resource, int]
"""Each with the number of weights by which its copy precedes the hook."""
_Names = dict[ObjectId, str]
"""What stands in for each original, and for each object that an original makes."""
_APPLY_OPTIONS = ("ServerSideApply=true", "Replace=true")


def copy_for_hooks(draft: Draft) -> Outcomes:
    users: dict[Resource, list[Resource]] = {}
    leads: _Originals = {}
    names: dict[Resource, _Names] = {}
    amendments: list[Amendment] = []
    unseen = Unseen(draft.graph)
    for job in (job for job in draft.release.workloads if _may_use_copies(draft, job)):
        try:
            originals = _originals(draft, job, unseen)
        except Declined as why:
            yield Refusal(job, "gets no hook copies", why)
            continue
        names[job] = {}
        for original, lead in originals.items():
            users.setdefault(original, []).append(job)
            leads[original] = max(lead, leads.get(original, 1))
            own = {original.id: copyable.copy_name(draft, original)}
            own |= copyable.renamed_products(draft, original)
            amendments += _repoint(draft, job, original, own)
            names[job] |= own
    if users:
        from postrender.repairs.sweeping import sweep

        copies, additions = [], []
        for original, jobs in users.items():
            shared = {identity: name for job in jobs for identity, name in names[job].items()}
            copy = _copy(draft, original, jobs, shared, leads[original])
            copies.append((copy, jobs))
            additions.append(Addition(copy, f"{jobs[0]} runs when {original} is not there"))
        first = next(iter(users.values()))[0]
        try:
            additions += sweep(draft, copies)
        except (Declined, Unobservable) as why:
            yield Refusal(first, "may leave its hook copies behind under Argo CD", why)
        yield Fix(first, amendments, additions)


def _may_use_copies(draft: Draft, hook: Resource) -> bool:
    """It ends, or is deleted, no later than they are."""
    if not draft.is_hook(hook) or not draft.may_edit(hook) or hook.role:
        return False
    courses = (schedule.course(hook) for schedule in draft.schedules)
    return hook.runs_once or all(item.is_temporary and not _is_for_an_uninstall(item) for item in courses)


def _is_for_an_uninstall(course: Course) -> bool:
    return any(phase.operation == "uninstall" for phase in course.created)


def _is_missing(draft: Draft, need: Need, hook: Resource) -> bool:
    """When `hook` runs. An author's hook may gain an event."""
    if need.via or need.prerequisite.core_kind in ("Namespace", "NetworkPolicy"):
        return False
    return any(
        judge.standing(need._replace(dependent=hook), phase) in ("later phase", "gone")
        for judge in draft.judges
        for phase in judge.schedule.course(hook).created
        if _is_for_a_copy(judge.schedule, phase, hook)
        if not (phase.pace == "in turn" and judge.schedule.is_hook(need.prerequisite))
    )


def _is_for_a_copy(schedule: Schedule, phase: Phase, hook: Resource) -> bool:
    """Where steps await health, a Job moves to the original instead. What nobody awaits stops nothing."""
    if hook.runs_once:
        return phase.awaits != "health"
    return bool(phase.hooks) and schedule.awaits(hook, phase)


def _can_be_copied(draft: Draft, need: Need) -> bool:
    """And the dependent can be pointed at the copy."""
    user, other = need.dependent, need.prerequisite
    if not copyable.may_be_copied(draft.graph, other) or need.consequence in ("fails", "crashes"):
        return False
    if user.pod and (other.is_passive or not need.path):
        return need.consequence in ("waits", "impaired")
    # To a custom resource, an account is an identity that something outside knows by its name.
    is_an_identity = other.is_passive and other.kind not in ("Secret", "ConfigMap")
    return not is_an_identity and bool(_stand_in(draft, need, {other.id: other.name}))


def _originals(draft: Draft, job: Resource, unseen: Unseen) -> _Originals:
    needs = draft.graph.needs_of(job)
    missing = [need for need in needs if _is_missing(draft, need, job)]
    if not any(_can_be_copied(draft, need) for need in missing):
        return {}
    for need in missing:
        if not _can_be_copied(draft, need):
            raise Declined(f"it also needs {need.prerequisite}, {_NO_COPY}")
    for need in unseen.evident_to(job):
        if _is_missing(draft, need, job):
            raise Declined(f"it may also need {need.prerequisite} ({need.reason}), {_NO_COPY}")
    originals = {need.prerequisite: 1 for need in missing}
    assert job.pod
    held_by = (need.prerequisite for need in needs if need.consequence == "waits")
    account = next((other for other in held_by if other.core_kind == "ServiceAccount"), None)
    if account and any(not need.path for need in missing):
        # The account names the missing pull Secret, and so has to name the copy.
        originals[account] = 1
    for binding, role in draft.release.grants(job):
        if account in originals or role in originals:
            originals[binding] = 1
    for original in [original for original in originals if original.is_custom]:
        _add_needs_of(draft, [original], job, originals)
    for original in originals:
        copyable.check_copyable(draft, original)
    return originals


def _add_needs_of(draft: Draft, chain: list[Resource], job: Resource, originals: _Originals) -> None:
    """The copy of a custom resource works only with what its original needs, or seems to."""
    user = chain[-1]
    for need in (need for need in _edges_of(draft, user) if _is_missing(draft, need, job)):
        other = need.prerequisite
        if other in chain or not _can_be_copied(draft, need):
            raise Declined(f"a copy of {user} would need {other}, {_NO_COPY}")
        if originals.get(other, 0) <= len(chain):
            originals[other] = len(chain) + 1
            if other.is_custom:
                _add_needs_of(draft, [*chain, other], job, originals)


def _edges_of(draft: Draft, resource: Resource) -> Iterator[Need]:
    """A field names one object, and what a policy says of it comes first. A key names none."""
    graph = draft.graph
    seen = {absent.path for absent in graph.absent if absent.dependent is resource}
    for need in (*graph.needs_of(resource), *(need for need in graph.mentions if need.dependent is resource)):
        if need.path[:1] != ("spec",):
            yield need
        elif need.path not in seen and not str(need.path[-1]).endswith("Key"):
            seen.add(need.path)
            yield need


def _repoint(draft: Draft, job: Resource, original: Resource, names: _Names) -> Iterator[Amendment]:
    assert job.pod
    references = [job.pod.account, *job.pod.references]
    if text(job.pod.spec, "serviceAccount") and job.pod.account.path[-1] != "serviceAccount":
        references.append(job.pod.account._replace(path=(*job.pod.path, "serviceAccount")))
    edits = {
        path: names.get(draft.release.identify(kind, job.namespace, name))
        for kind, name, path, _ in references
    }
    for need in draft.graph.needs_of(job) if original.is_custom else ():
        if need.prerequisite is original and need.path and need.path not in edits:
            edits[need.path] = _stand_in(draft, need, names)
    for path, name in edits.items():
        if name:
            yield Amendment(job, Edit("set", path, name), f"{original} is not there when the hook runs")


def _stand_in(draft: Draft, need: Need, names: _Names) -> str | None:
    """For the name in the field that shows the need, which is the prerequisite's or that of its product."""
    other, written = need.prerequisite, dig(need.dependent.data, *need.path)
    if other.id not in names:
        return None
    made = (name for item, name in copyable.renamed_products(draft, other).items() if item.name == written)
    return next(made, names[other.id] if other.name == written else None)


def _copy(draft: Draft, original: Resource, jobs: list[Resource], names: _Names, lead: int) -> Data:
    """Labels and annotations stay behind: they would make other controllers pick the copy up as well."""
    release = draft.release

    def renamed(kind: str, name: str, user: Resource = original) -> str:
        return names.get(release.identify(kind, user.namespace, name), name)

    marks = copyable.own_marks(original, "annotations") | _marks(draft, jobs, lead)
    marks[a.FOR] = original.stored_name
    # Without these, Argo CD cannot apply a large object.
    options = [item for item in original.annotation_items(a.SYNC_OPTIONS) if item in _APPLY_OPTIONS]
    if options and draft.judges_by("wave"):
        marks[a.SYNC_OPTIONS] = ",".join(options)
    version, namespace = original.data["apiVersion"], original.written_namespace
    copy = manifest(version, original.kind, names[original.id], namespace, "copy", marks)
    copy["metadata"]["labels"] |= copyable.own_marks(original, "labels")
    copy |= copyable.content_of(draft, original)
    if original.is_custom:
        named = (
            (need.path, _stand_in(draft, need, names)) for need in _edges_of(draft, original) if need.path
        )
        edited: Data = apply_edits(copy, [Edit("set", path, name) for path, name in named if name])
        return edited
    if pulls := mappings(original.data, "imagePullSecrets"):
        copy["imagePullSecrets"] = [{"name": renamed("Secret", text(pull, "name"))} for pull in pulls]
    if original.kind in BINDINGS:
        role = mapping(original.data, "roleRef")
        copy["roleRef"] = role | {"name": renamed(text(role, "kind"), text(role, "name"))}
        accounts = {(job.namespace, job.pod.account.name): job for job in jobs if job.pod}
        copy["subjects"] = []
        for subject in mappings(original.data, "subjects"):
            namespace = text(subject, "namespace") or original.namespace or release.namespace.name
            job = accounts.get((namespace, text(subject, "name")))
            if job and subject.get("kind") == "ServiceAccount":
                copy["subjects"].append(subject | {"name": renamed("ServiceAccount", subject["name"], job)})
    return copy


def _marks(draft: Draft, jobs: list[Resource], lead: int) -> Data:
    events = {event for job in jobs for event in job.helm_events}
    marks = {
        a.HOOK: ",".join(event for event in a.HELM_EVENTS if event in events),
        a.HOOK_WEIGHT: str(min(job.weight for job in jobs) - 1),
        a.HOOK_DELETE_POLICY: "before-hook-creation,hook-succeeded,hook-failed",
    }
    for schedule in draft.schedules:
        marks = schedule.marks_ahead_of(jobs, marks)
    levels = (key for key in (a.HOOK_WEIGHT, a.SYNC_WAVE) if key in marks)
    return marks | {key: str(int(marks[key]) - lead + 1) for key in levels}
