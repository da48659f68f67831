"""A Job that makes sure that post-delete copies go, although Argo CD may forget them.

Argo CD creates all PostDelete hooks at once. If its cache shows a copy before it shows the Job, it takes the
hooks for finished, and ends the deletion without removing any. So our Job makes itself the owner of the
copies, and expires soon after the author's Jobs have ended.
"""

from collections.abc import Sequence

from postrender.deployers.schedule import Position, Schedule
from postrender.kube import Data, Resource
from postrender.kube import annotations as a
from postrender.kube.kinds import CLUSTER_SCOPED
from postrender.needs.waits import api_wait
from postrender.repairs.added.jobs import JobPlan, job_name, job_objects
from postrender.repairs.added.startable import require_startable
from postrender.repairs.model import Addition, Draft

_ROLE = "sweep"
_LASTS = 5


def sweep(draft: Draft, copies: Sequence[tuple[Data, list[Resource]]]) -> list[Addition]:
    """`copies` has the Jobs that use each."""
    release, graph = draft.release, draft.graph
    users = dict.fromkeys(job for _, jobs in copies for job in jobs)
    late = [job for job in users if any(_is_a_last_hook(schedule, job) for schedule in draft.schedules)]
    if not late:
        return []
    require_startable(draft)
    marks = {a.ARGO_HOOK: "PostDelete", a.ARGO_DELETE_POLICY: "HookSucceeded"}
    if draft.judges_by("weight"):
        marks[a.HOOK] = a.ARGO_ONLY
    anchor = min(late, key=lambda job: job.id)
    plan = JobPlan(_ROLE, anchor, Position(marks, marks), fails=False)
    name, home = job_name(draft, plan), release.namespace.name
    own = [release.identify(kind, home, name) for kind in ("ServiceAccount", "Role", "RoleBinding")]
    copied = [release.resource(-1, data, None) for data, jobs in copies if any(job in late for job in jobs)]
    waits = [api_wait(graph, "holder", release.identify("Job", home, name))]
    # An owner must be in the namespace of what it owns.
    ownable = [copy.id for copy in copied if copy.namespace == home and copy.kind not in CLUSTER_SCOPED]
    waits += [api_wait(graph, "adopt", target) for target in (*ownable, *own)]
    waits += [api_wait(graph, "complete", job.id, "", job.written_namespace) for job in late if job.has_name]
    reason = f"it deletes the copies made for {anchor}, which Argo CD may leave behind"
    objects = job_objects(draft, plan._replace(waits=waits, lasts=_LASTS)) if ownable else []
    return [Addition(data, reason) for data in objects]


def _is_a_last_hook(schedule: Schedule, job: Resource) -> bool:
    phases = schedule.hook_phases("after", "uninstall")
    return any(phase.pace == "at once" and phase in schedule.course(job).created for phase in phases)
