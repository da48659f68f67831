"""Needs on Jobs that prepare a database."""

import re
from collections.abc import Iterable, Iterator

from postrender.kube.annotations import INLINED
from postrender.needs.causes import Cause
from postrender.needs.model import Edge, Need
from postrender.needs.survey import Survey

_WAITS = r"(?i)wait|check|until"
_MIGRATES = r"(?i)migrat|schema"


def awaited_migrations(survey: Survey) -> Iterator[Need]:
    """An init container that waits for migrations, in a chart whose post-install Job makes some.

    No field links the two, so it is a guess, and only for a pod whose needs no rule states.
    """
    release = survey.release
    hooks = (job for job in release.of_kind("Job") if "post-install" in job.helm_events and not job.role)
    jobs = [job for job in hooks if job.pod and re.search(_MIGRATES, f"{job.name} {job.pod.programs}")]
    for workload in release.workloads if jobs else ():
        assert workload.pod
        if not workload.is_server or any("needs" in rule.value for rule in survey.rules[workload.key]):
            continue
        for container in workload.pod.containers:
            line = " ".join([container.name, *container.words])
            if not (container.init and re.search(_WAITS, line) and re.search(_MIGRATES, line)):
                continue
            for job in jobs:
                assert job.pod
                if job.chart == workload.chart and any(
                    c.image == container.image for c in job.pod.containers
                ):
                    reason = f"init container {container.name} seems to wait for its migrations"
                    need = Need(workload, job, until="complete", cause=Cause.DECLARED, reason=reason)
                    yield need._replace(path=container.path, retries=True, is_guess=True)


def on_inlined_jobs(survey: Survey, edges: Iterable[Edge]) -> Iterable[Edge]:
    """Where an ordinary Job runs in a hook's place, only that hook's fellow hooks still need the hook."""
    release = survey.release
    inlined = (job for job in release.of_kind("Job") if INLINED in job.annotations)
    twins = {release.named("Job", job.given_name, job): job for job in inlined}

    def redirected(edge: Edge) -> Edge:
        if not isinstance(edge, Need) or edge.dependent.helm_events & edge.prerequisite.helm_events:
            return edge
        return edge._replace(prerequisite=twins.get(edge.prerequisite, edge.prerequisite))

    return map(redirected, edges) if twins else edges
