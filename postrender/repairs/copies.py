"""Hook copies: what a pre-install or post-delete hook needs, at a moment when the original is not there."""

from collections.abc import Iterator

from postrender.deployers import argocd, helm
from postrender.deployers.base import Timing, is_incidental
from postrender.kube import annotations as a
from postrender.kube.fields import Data, mapping, mappings, text
from postrender.kube.kinds import BINDINGS
from postrender.kube.resource import Resource
from postrender.needs.model import Cause, Need
from postrender.needs.unseen import Unseen
from postrender.repairs.added.names import generated_name, manifest
from postrender.repairs.model import Addition, Declined, Fix, Outcomes, Situation, Touch, declined
from postrender.repairs.sweeping import sweep
from postrender.stream import Edit

_COPIED = frozenset({Cause.ACCOUNT, Cause.RBAC, Cause.CONFIG})
_IGNORED = frozenset({Cause.NAMESPACE, Cause.WEBHOOK})
_CONTENT = ("type", "data", "stringData", "binaryData", "rules", "automountServiceAccountToken")
_APPLY_OPTIONS = ("ServerSideApply=true", "Replace=true")
_FROM_ARGO = dict.fromkeys(argocd.SYNC_PHASES, "pre-install") | {
    "PreDelete": "pre-delete",
    "PostDelete": "post-delete",
}


def copy_for_hooks(situation: Situation) -> Outcomes:
    users: dict[Resource, list[Resource]] = {}
    unseen = Unseen(situation.graph)
    for job in situation.release.workloads:
        if job.runs_once and situation.target.is_hook(job) and situation.may_edit(job) and not job.role:
            try:
                for original in _originals(situation, job, unseen):
                    users.setdefault(original, []).append(job)
            except Declined as why:
                yield declined(job, "gets no hook copies", why)
    if users:
        names = {original: generated_name(situation.release, original, "hook") for original in users}
        touches = [
            touch
            for original, jobs in users.items()
            for job in jobs
            for touch in _repoint(situation, job, original, names)
        ]
        additions = [
            Addition(
                _copy(situation, original, jobs, users, names), f"{jobs[0]} runs when {original} is not there"
            )
            for original, jobs in users.items()
        ]
        first = next(iter(users.values()))[0]
        try:
            additions += sweep(
                situation, [(copy.data, jobs) for copy, jobs in zip(additions, users.values(), strict=True)]
            )
        except Declined as why:
            yield declined(first, "may leave its hook copies behind under Argo CD", why)
        yield Fix(first, touches, additions)


def _is_missing(situation: Situation, need: Need) -> bool:
    job, other, target = need.dependent, need.prerequisite, situation.target
    if need.cause in _IGNORED or is_incidental(need, other.is_helm_hook):
        return False
    if target.helm and not other.is_helm_hook:
        return any(helm.timing(need, event) in (Timing.LATER, Timing.GONE) for event in job.helm_events)
    return (
        bool(target.argocd)
        and "PostDelete" in argocd.phases_of(job)
        and argocd.timing(need, "PostDelete") is Timing.GONE
    )


def _originals(situation: Situation, job: Resource, unseen: Unseen) -> list[Resource]:
    needs = situation.graph.needs_of(job)
    missing = [need for need in needs if _is_missing(situation, need)]
    if not any(need.cause in _COPIED for need in missing):
        return []
    for need in missing:
        if need.cause not in _COPIED:
            raise Declined(
                f"it also needs {need.prerequisite}, which cannot be copied; install that beforehand"
            )
    for need in unseen.evident_to(job):
        if _is_missing(situation, need):
            raise Declined(
                f"it may also need {need.prerequisite} ({need.reason}), which cannot be copied; "
                "install that beforehand"
            )
    originals = {need.prerequisite: None for need in missing}
    assert job.pod
    account = next((need.prerequisite for need in needs if need.cause is Cause.ACCOUNT), None)
    if account and any(need.cause is Cause.CONFIG and not need.path for need in missing):
        originals[account] = None
    for binding, role in situation.release.grants(job):
        if account in originals or role in originals:
            originals[binding] = None
    for original in originals:
        _check_copyable(situation, original)
    return list(originals)


def _check_copyable(situation: Situation, original: Resource) -> None:
    if situation.graph.is_skipped(original) or original.fault:
        raise Declined(situation.why_untouchable(original))
    if original.kind == "ServiceAccount":
        for key in situation.settings["cloudIdentities"]:
            if key in original.annotations:
                raise Declined(
                    f"{original} is tied to a cloud identity by its name ({key}); create it beforehand"
                )
    if original.kind == "Secret" and "secretCopies" in situation.limits.without:
        raise Declined(
            f"a copy of {original} would put its data in a stored file; make it a hook in the chart"
        )
    if "secretCopies" in situation.limits.without and situation.secrets.are_in(
        [original.data.get("data"), original.data.get("binaryData")]
    ):
        raise Declined(
            f"a copy of {original} would put a Secret's value in a stored file; make it a hook in the chart"
        )
    if (
        text(original.data, "type") == "kubernetes.io/service-account-token"
        or "aggregationRule" in original.data
    ):
        raise Declined(f"the cluster fills in {original}, and would not fill in a copy; create it beforehand")


def _repoint(
    situation: Situation, job: Resource, original: Resource, names: dict[Resource, str]
) -> Iterator[Touch]:
    assert job.pod
    references = [job.pod.account, *job.pod.references]
    if text(job.pod.spec, "serviceAccount") and job.pod.account.path[-1] != "serviceAccount":
        references.append(job.pod.account._replace(path=(*job.pod.path, "serviceAccount")))
    for kind, name, path, _ in references:
        if (kind, name) == (original.kind, original.name):
            yield Touch(
                job, Edit("set", path, names[original]), f"{original} is not there when the hook runs"
            )


def _copy(
    situation: Situation,
    original: Resource,
    jobs: list[Resource],
    users: dict[Resource, list[Resource]],
    names: dict[Resource, str],
) -> Data:
    """Labels and annotations stay behind: they would make other controllers pick the copy up as well."""
    release = situation.release

    def renamed(kind: str, name: str, user: Resource) -> str:
        found = release.named(kind, name, user)
        return names[found] if found and found in users and {*users[found]} & {*jobs} else name

    marks = _schedule(situation, jobs) | {a.FOR: str(original)}
    # Without these, Argo CD cannot apply a large object.
    options = [item for item in original.annotation_items(a.SYNC_OPTIONS) if item in _APPLY_OPTIONS]
    if options and situation.target.argocd:
        marks[a.SYNC_OPTIONS] = ",".join(options)
    copy = manifest(
        original.data["apiVersion"], original.kind, names[original], original.written_namespace, "copy", marks
    )
    copy |= {key: original.data[key] for key in _CONTENT if key in original.data}
    if pulls := mappings(original.data, "imagePullSecrets"):
        copy["imagePullSecrets"] = [
            {"name": renamed("Secret", text(item, "name"), original)} for item in pulls
        ]
    if original.kind in BINDINGS:
        role = mapping(original.data, "roleRef")
        copy["roleRef"] = role | {"name": renamed(text(role, "kind"), text(role, "name"), original)}
        accounts = {(job.namespace, job.pod.account.name): job for job in jobs if job.pod}
        copy["subjects"] = []
        for subject in mappings(original.data, "subjects"):
            namespace = text(subject, "namespace") or original.namespace or release.namespace.name
            if subject.get("kind") == "ServiceAccount" and (
                job := accounts.get((namespace, text(subject, "name")))
            ):
                copy["subjects"].append(subject | {"name": renamed("ServiceAccount", subject["name"], job)})
    return copy


def _schedule(situation: Situation, jobs: list[Resource]) -> Data:
    events = {event for job in jobs for event in job.helm_events}
    for job in jobs if situation.target.argocd else ():
        # A Job with phases of its own under Argo CD needs the copy by then, too.
        events |= {_FROM_ARGO[phase] for phase in job.annotation_items(a.ARGO_HOOK) if phase in _FROM_ARGO}
    marks = {
        a.HOOK: ",".join(event for event in a.HELM_EVENTS if event in events),
        a.HOOK_WEIGHT: str(min(job.weight for job in jobs) - 1),
        a.HOOK_DELETE_POLICY: "before-hook-creation,hook-succeeded,hook-failed",
    }
    waves = [job.wave for job in jobs if {*argocd.phases_of(job)} & {"PreSync", "PostSync"}]
    if situation.target.argocd and waves and min(waves) < min(job.weight for job in jobs):
        marks[a.SYNC_WAVE] = str(min(waves) - 1)
    return marks
