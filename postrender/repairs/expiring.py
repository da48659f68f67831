"""An ordinary Job loses its TTL under Argo CD, which would create it again whenever it has gone.

It then runs once. When it changes, the server refuses the update, and `Force=true` has it made anew.
"""

from postrender.judge import Judge
from postrender.kube import Resource
from postrender.kube.annotations import FORCE, SYNC_OPTIONS
from postrender.repairs.model import Amendment, Draft, Fix, Outcomes, Refusal, add_sync_options
from postrender.stream import Edit

_OPTIONS = FORCE, "ServerSideApply=false"
"""Only a client-side apply can be forced."""


def keep_expiring_jobs(draft: Draft, judge: Judge) -> Outcomes:
    for job in draft.release.of_kind("Job"):
        if not (job.expires and judge.schedule.is_ordinary(job) and draft.may_edit(job)) or job.role:
            continue
        if draft.judges != [judge]:
            why = "Helm counts on that to run it again at an upgrade. Use --target argocd"
            yield Refusal(job, "keeps its TTL", why, severity="note")
        elif rival := _rival_option(judge, job):
            yield Refusal(
                job, "keeps its TTL", f"with {rival}, a change to a Job that stays would be refused"
            )
        else:
            reason = "Argo CD would create it again each time that it has deleted itself"
            amendments = [Amendment(job, Edit("remove", ("spec", "ttlSecondsAfterFinished")), reason)]
            if not judge.schedule.replaces_if_refused(job):
                amendments.append(
                    add_sync_options(job, _OPTIONS, "it stays now, and is made anew if it changes")
                )
            yield Fix(job, amendments)


def _rival_option(judge: Judge, job: Resource) -> str | None:
    """One of the author's that rules a forced apply out."""
    if judge.schedule.replaces_if_refused(job):
        return None
    rivals = ("Replace=true", "ServerSideApply=true", "Force=false")
    return next((option for option in job.annotation_items(SYNC_OPTIONS) if option in rivals), None)
