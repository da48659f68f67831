"""A backoffLimit for hook Jobs, so that a real failure shows before the deployer gives up."""

from postrender.findings import Finding
from postrender.kube.fields import dig, number
from postrender.kube.resource import Resource
from postrender.needs.addresses import is_only_a_probe, probes_patiently
from postrender.plan.model import Fix, Outcomes, Situation, Touch
from postrender.stream import Edit

_PATH = ("spec", "backoffLimit")
_KUBERNETES_DEFAULT = 6
_SHORTEST_WAIT = 20


def default_backoff(situation: Situation) -> Outcomes:
    for job in situation.release.of_kind("Job"):
        if _takes_default(situation, job):
            limit, reason = _default(situation, job, waits=bool(job.pod and job.pod.waiter))
            notice = Finding("hook-backoff-limit", "note", job, "is a hook with no backoffLimit", ("spec",))
            yield Fix(job, [Touch(job, Edit("set", _PATH, limit), reason)], (), notice)


def seconds_per_attempt(situation: Situation, workload: Resource) -> int:
    """How long a wait may last, so that a Job's attempts and the pauses between them fit `waitSeconds`."""
    total: int = situation.settings["waitSeconds"]
    if workload.core_kind != "Job":
        return total
    retries = number(workload.data, *_PATH)
    if retries is None:
        takes_default = situation.settings["backoffLimit"] and _takes_default(situation, workload)
        retries = _default(situation, workload, waits=True)[0] if takes_default else _KUBERNETES_DEFAULT
    retries = min(max(retries, 0), 16)
    pauses: int = 10 * (2**retries - 1)
    return max((total - pauses) // (retries + 1), min(total, _SHORTEST_WAIT))


def _takes_default(situation: Situation, job: Resource) -> bool:
    unset = dig(job.data, *_PATH) is None and dig(job.data, "spec", "backoffLimitPerIndex") is None
    return unset and situation.target.is_hook(job) and situation.may_edit(job)


def _default(situation: Situation, job: Resource, waits: bool) -> tuple[int, str]:
    release = situation.release
    if is_only_a_probe(release, job) and (waits or probes_patiently(release, job)):
        return situation.settings[
            "probeBackoffLimit"
        ], "it only probes, and waits: retries would multiply its timeout"
    return situation.settings["hookBackoffLimit"], "Kubernetes' six retries would outlast Helm's five minutes"
