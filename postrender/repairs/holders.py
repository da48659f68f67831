"""A Job that deletes finished hooks whose pods hold a claim, for which an uninstall would wait in vain."""

from postrender.deployers.schedule import Schedule
from postrender.errors import Declined
from postrender.judge import Judge
from postrender.kube import Resource
from postrender.needs.waits import api_wait
from postrender.repairs.added.jobs import JobPlan, job_objects, last_hook, may_lack_rbac, refuse_interception
from postrender.repairs.added.script import MARK_VARIABLE, PROPAGATION_VARIABLE
from postrender.repairs.model import Addition, Draft, Fix, Outcomes, Refusal

_ROLE = "claims"


def release_claims(draft: Draft, judge: Judge) -> Outcomes:
    """A deployer that awaits what it installs also awaits its removal."""
    schedule, graph, release = judge.schedule, draft.graph, draft.release
    if schedule.main.awaits == "nothing" or draft.settings["resourcePolicy"]:
        return
    claims = filter(schedule.removes, release.of_kind("PersistentVolumeClaim"))
    needs = (need for claim in claims for need in graph.needs_on(claim) if need.consequence == "waits")
    held = {need.dependent: need.prerequisite for need in needs if _stays(draft, schedule, need.dependent)}
    if not held or any(job.role == _ROLE for job in release.of_kind("Job")):
        return
    hooks = sorted(held, key=lambda hook: hook.id)
    first, position = hooks[0], last_hook(schedule, schedule.hook_phases("before", "uninstall"))
    variables = {MARK_VARIABLE: "*", PROPAGATION_VARIABLE: "Background"}
    try:
        if may_lack_rbac(release):
            raise Declined("the chart has no RBAC for it. Give the hook the delete policy `hook-succeeded`")
        waits = [api_wait(graph, "delete", hook.id, "", hook.written_namespace) for hook in hooks]
        plan = JobPlan(_ROLE, first, position, waits=waits, fails=False, variables=variables, astray="passes")
        objects = job_objects(draft, plan)
        refuse_interception(draft, objects)
    except Declined as why:
        yield Refusal(first, f"gets no clean-up, so its pod will keep {held[first]} from being deleted", why)
    else:
        reason = f"the finished pod of {first} would keep {held[first]} from being removed"
        yield Fix(first, (), [Addition(data, reason) for data in objects])


def _stays(draft: Draft, schedule: Schedule, hook: Resource) -> bool:
    """It has run by the time of the uninstall, and nothing has deleted it."""
    if not (hook.runs_once and hook.has_name and schedule.is_hook(hook)) or draft.graph.is_skipped(hook):
        return False
    course = schedule.course(hook)
    has_run = any(phase.operation in ("install", "upgrade") for phase in course.created)
    return has_run and not course.is_temporary and not hook.expires
