"""Hook copies: what a pre-install or post-delete hook needs, at a moment when the original is not there."""

from collections.abc import Callable, Iterator

from postrender.kube import BINDINGS, Data, Resource, mapping, mappings, text
from postrender.kube import annotations as a
from postrender.needs.model import Need
from postrender.needs.unseen import Unseen
from postrender.repairs.added.names import generated_name, manifest
from postrender.repairs.model import Addition, Amendment, Declined, Draft, Fix, Outcomes, Refusal
from postrender.stream import Edit

_CONTENT = ("type", "data", "stringData", "binaryData", "rules", "automountServiceAccountToken")
_NO_COPY = "which cannot be copied; install that beforehand"
_STORED = "in a stored file; make it a hook in the chart"
_Users = dict[Resource, list[Resource]]
"""The Jobs that use each original."""
_APPLY_OPTIONS = ("ServerSideApply=true", "Replace=true")


def copy_for_hooks(draft: Draft) -> Outcomes:
    users: _Users = {}
    for job in draft.release.workloads:
        if job.runs_once and draft.is_hook(job) and draft.may_edit(job) and not job.role:
            try:
                for original in originals_of(draft, job, lambda need: _is_missing(draft, need)):
                    users.setdefault(original, []).append(job)
            except Declined as why:
                yield Refusal(job, "gets no hook copies", why)
    if users:
        from postrender.repairs.sweeping import sweep

        names = {original: generated_name(draft.release, original, "hook") for original in users}
        uses = ((job, original) for original, jobs in users.items() for job in jobs)
        amendments = [item for job, original in uses for item in _repoint(job, original, names[original])]
        copies = [(_copy(draft, original, users, names), jobs) for original, jobs in users.items()]
        reasons = (f"{jobs[0]} runs when {original} is not there" for original, jobs in users.items())
        additions = [Addition(data, reason) for (data, _), reason in zip(copies, reasons, strict=True)]
        first = next(iter(users.values()))[0]
        try:
            additions += sweep(draft, copies)
        except Declined as why:
            yield Refusal(first, "may leave its hook copies behind under Argo CD", why)
        yield Fix(first, amendments, additions)


def _is_missing(draft: Draft, need: Need) -> bool:
    """Where steps await health, the Job moves to the original instead. An author's hook may gain an event."""
    if need.via or need.prerequisite.core_kind in ("Namespace", "NetworkPolicy"):
        return False
    return any(
        judge.standing(need, phase) in ("later phase", "gone")
        for judge in draft.judges
        for phase in judge.schedule.course(need.dependent).created
        if phase.awaits != "health"
        and not (phase.pace == "in turn" and judge.schedule.is_hook(need.prerequisite))
    )


def _can_be_copied(need: Need) -> bool:
    return need.prerequisite.is_passive and need.consequence in ("waits", "impaired")


def ordinary_copies(
    draft: Draft, jobs: list[Resource], users: _Users, role: str
) -> tuple[dict[Resource, list[Edit]], list[Addition]]:
    names = {original: generated_name(draft.release, original, role) for original in users}
    edits: dict[Resource, list[Edit]] = {job: [] for job in jobs}
    additions = []
    for original, own in users.items():
        for job in own:
            edits[job] += [item.edit for item in _repoint(job, original, names[original])]
        copy = _copy(draft, original, users, names)
        copy["metadata"] |= {"labels": {a.ROLE_LABEL: role}, "annotations": {a.FOR: original.stored_name}}
        additions.append(Addition(copy, f"{own[0]} runs when {original} is not there"))
    return edits, additions


def originals_of(draft: Draft, job: Resource, is_missing: Callable[[Need], bool]) -> list[Resource]:
    unseen = Unseen(draft.graph)
    needs = draft.graph.needs_of(job)
    missing = [need for need in needs if is_missing(need)]
    if not any(map(_can_be_copied, missing)):
        return []
    for need in missing:
        if not _can_be_copied(need):
            raise Declined(f"it also needs {need.prerequisite}, {_NO_COPY}")
    for need in unseen.evident_to(job):
        if is_missing(need):
            raise Declined(f"it may also need {need.prerequisite} ({need.reason}), {_NO_COPY}")
    originals = {need.prerequisite: None for need in missing}
    assert job.pod
    held_by = (need.prerequisite for need in needs if need.consequence == "waits")
    account = next((other for other in held_by if other.core_kind == "ServiceAccount"), None)
    if account and any(not need.path for need in missing):
        # The account names the missing pull Secret, and so has to name the copy.
        originals[account] = None
    for binding, role in draft.release.grants(job):
        if account in originals or role in originals:
            originals[binding] = None
    for original in originals:
        _check_copyable(draft, original)
    return list(originals)


def _check_copyable(draft: Draft, original: Resource) -> None:
    if draft.graph.is_skipped(original) or original.fault:
        raise Declined(draft.why_untouchable(original))
    if original.kind == "ServiceAccount":
        for key in draft.settings["cloudIdentities"]:
            if key in original.annotations:
                why = f"{original} is tied to a cloud identity by its name ({key})"
                raise Declined(f"{why}; create it beforehand")
    if original.kind == "Secret" and "secretCopies" in draft.options.without:
        raise Declined(f"a copy of {original} would put its data {_STORED}")
    content = [original.data.get("data"), original.data.get("binaryData")]
    if "secretCopies" in draft.options.without and draft.secrets.are_in(content):
        raise Declined(f"a copy of {original} would put a Secret's value {_STORED}")
    is_a_token = text(original.data, "type") == "kubernetes.io/service-account-token"
    if is_a_token or "aggregationRule" in original.data:
        raise Declined(f"the cluster fills in {original}, and would not fill in a copy; create it beforehand")


def _repoint(job: Resource, original: Resource, copy: str) -> Iterator[Amendment]:
    assert job.pod
    references = [job.pod.account, *job.pod.references]
    if text(job.pod.spec, "serviceAccount") and job.pod.account.path[-1] != "serviceAccount":
        references.append(job.pod.account._replace(path=(*job.pod.path, "serviceAccount")))
    for kind, name, path, _ in references:
        if (kind, name) == (original.kind, original.name):
            yield Amendment(job, Edit("set", path, copy), f"{original} is not there when the hook runs")


def _copy(draft: Draft, original: Resource, users: _Users, names: dict[Resource, str]) -> Data:
    """Labels and annotations stay behind: they would make other controllers pick the copy up as well."""
    release, jobs = draft.release, users[original]

    def renamed(kind: str, name: str, user: Resource = original) -> str:
        found = release.named(kind, name, user)
        return names[found] if found and found in users and {*users[found]} & {*jobs} else name

    marks = _marks(draft, jobs) | {a.FOR: original.stored_name}
    # Without these, Argo CD cannot apply a large object.
    options = [item for item in original.annotation_items(a.SYNC_OPTIONS) if item in _APPLY_OPTIONS]
    if options and draft.judges_by("wave"):
        marks[a.SYNC_OPTIONS] = ",".join(options)
    version, namespace = original.data["apiVersion"], original.written_namespace
    copy = manifest(version, original.kind, names[original], namespace, "copy", marks)
    copy |= {key: original.data[key] for key in _CONTENT if key in original.data}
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


def _marks(draft: Draft, jobs: list[Resource]) -> Data:
    events = {event for job in jobs for event in job.helm_events}
    marks = {
        a.HOOK: ",".join(event for event in a.HELM_EVENTS if event in events),
        a.HOOK_WEIGHT: str(min(job.weight for job in jobs) - 1),
        a.HOOK_DELETE_POLICY: "before-hook-creation,hook-succeeded,hook-failed",
    }
    for schedule in draft.schedules:
        marks = schedule.marks_ahead_of(jobs, marks)
    return marks
