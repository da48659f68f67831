"""Jobs for which a pod's own init container waits, with another program than kubectl, as in `job-wr NAME`."""

import re
from collections.abc import Iterator

from postrender.kube import Resource
from postrender.kube.pods import Container
from postrender.needs.causes import Cause
from postrender.needs.commands import expand
from postrender.needs.containers import environment_of
from postrender.needs.model import Need
from postrender.needs.survey import Survey

_NAMED_JOB = r"""\bjobs?(?:\.batch|-wr)?[/ ]["']?([a-z0-9][a-z0-9.-]*)"""


def awaited_jobs(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for workload in release.workloads if release.of_kind("Job") else ():
        assert workload.pod
        for container in (container for container in workload.pod.containers if container.init):
            if container.path in survey.calls.read.get(workload.key, ()):
                continue
            line = expand(" ".join(container.words), environment_of(release, workload, container))
            if "wait" not in f"{container.name} {container.image} {line}" and "until " not in line:
                continue
            for name in re.findall(_NAMED_JOB, line):
                if job := release.named("Job", name, workload):
                    yield awaited_job(workload, container, job)


def awaited_job(workload: Resource, container: Container, job: Resource) -> Need:
    reason = f"init container {container.name} waits for it"
    need = Need(workload, job, until="complete", cause=Cause.DECLARED, reason=reason)
    return need._replace(path=container.path, retries=True)
