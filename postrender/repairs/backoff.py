"""A backoffLimit for hook Jobs, so that a real failure shows before Helm gives up.

The default takes away no attempt that would have started in time.
"""

from postrender.findings import Finding
from postrender.kube.fields import dig, number, text
from postrender.kube.resource import Resource
from postrender.needs.addresses import sole_probes
from postrender.repairs.model import Fix, Outcomes, Situation, Touch
from postrender.stream import Edit

_PATH = ("spec", "backoffLimit")
_KUBERNETES_DEFAULT = 6
_SHORTEST_WAIT = 20


def default_backoff(situation: Situation) -> Outcomes:
    for job in situation.release.of_kind("Job"):
        if default := _default(situation, job, waits=bool(job.pod and job.pod.waiter)):
            limit, reason = default
            notice = Finding("hook-backoff-limit", "note", job, "is a hook with no backoffLimit", ("spec",))
            yield Fix(job, [Touch(job, Edit("set", _PATH, limit), reason)], (), notice)


def seconds_per_attempt(situation: Situation, workload: Resource, is_guess: bool) -> int:
    """A wait's share of `waitSeconds`, so that all attempts and the pauses between them fit in it.

    A wait on a guess leaves half of the time for the work, which starts when the wait gives up.
    """
    total: int = situation.settings["waitSeconds"]
    assert workload.pod
    for owner in (workload.pod.path, workload.pod.path[:-2]):
        if deadline := number(workload.data, *owner, "activeDeadlineSeconds"):
            total = min(total, max(deadline // (1 + is_guess), 1))
    retries = number(workload.data, *_PATH) if workload.core_kind == "Job" else 0
    if retries is None:
        default = situation.settings["backoffLimit"] and _default(situation, workload, waits=True)
        retries = default[0] if default else _KUBERNETES_DEFAULT
    retries = min(max(retries, 0), 16)
    share = max((total - _pauses(retries)) // (retries + 1), min(total, _SHORTEST_WAIT))
    if is_guess and not sole_probes(situation.release, workload):
        return min(share, (int(situation.settings["waitSeconds"]) + 1) // 2)
    return share


def _pauses(retries: int) -> int:
    """Kubernetes waits 10 s before the first retry, and twice as long before each further one."""
    return 10 * ((1 << retries) - 1)


def _default(situation: Situation, job: Resource, waits: bool) -> tuple[int, str] | None:
    settings, states = situation.settings, situation.graph.policy.states
    unset = dig(job.data, *_PATH) is None and dig(job.data, "spec", "backoffLimitPerIndex") is None
    if not (unset and job.pod and situation.target.is_hook(job) and situation.may_edit(job)):
        return None
    probes = sole_probes(situation.release, job)
    if states("probeBackoffLimit"):
        needs_one_attempt = waits or all(probe.patient for probe in probes)
    else:
        needs_one_attempt = bool(situation.target.helm) and all(
            probe.endless or (waits and probe.persists) for probe in probes
        )
    if probes and needs_one_attempt:
        return settings["probeBackoffLimit"], "it only probes, and waits: retries would multiply its timeout"
    limit = settings["hookBackoffLimit"]
    # Argo CD has no timeout, and with OnFailure the limit counts the kubelet's quicker restarts.
    loses_attempts = (
        not situation.target.helm
        or text(job.pod.spec, "restartPolicy") == "OnFailure"
        or _pauses(min(limit, _KUBERNETES_DEFAULT) + 1) < settings["waitSeconds"]
    )
    if loses_attempts and not states("hookBackoffLimit"):
        return None
    return limit, "Kubernetes' six retries would outlast Helm's five minutes"
