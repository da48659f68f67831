"""`explain`: the order in which each deployer applies and removes the rewritten stream."""

from collections.abc import Iterator
from itertools import groupby

from postrender.deployers.base import Deployer
from postrender.kube.release import Release
from postrender.kube.resource import Resource
from postrender.pipeline import Rendering
from postrender.views.lookup import full_name
from postrender.views.schedule import marks, stage_title, summary
from postrender.views.text import as_lines, counted

_SIGNS = {"edited": "~", "added": "+", "dropped": "-"}
_LONGEST_RUN = 3


def order(rendering: Rendering) -> str:
    signs = {key: _SIGNS[mark] for key, mark in marks(rendering).items()}
    for finding in rendering.findings:
        if finding.resource and finding.severity != "note" and signs.get(finding.resource.key) != "-":
            signs[finding.resource.key] = "!"
    lines = [summary(rendering)]
    lines += ["~ edited   + added   - dropped   ! still has an error or a warning"] if signs else []
    release = rendering.after.release
    for deployer in rendering.target.deployers:
        lines += _deployer(deployer, release, signs)
    if rendering.plan.dropped:
        lines += ["", "Left out of the output", *_listed(rendering.plan.dropped, release, signs)]
    return as_lines(lines)


def _deployer(deployer: Deployer, release: Release, signs: dict[int, str]) -> Iterator[str]:
    stages = deployer.stages(release)
    listed: dict[tuple[Resource, ...], str] = {}
    for operation, members in groupby(stages, lambda stage: stage.operation):
        yield from ("", f"{deployer.name}: {operation}")
        for stage in members:
            title, resources = stage_title(stage), tuple(stage.resources)
            if resources in listed and len(resources) > _LONGEST_RUN:
                yield f"  {title}: the same {len(resources)} as above ({listed[resources]})"
            else:
                yield from (f"  {title}", *_listed(stage.resources, release, signs))
                listed.setdefault(resources, f"{operation}, {title}")
    staged = {resource for stage in stages for resource in stage.resources}
    if rest := [resource for resource in release if resource not in staged]:
        yield from ("", f"{deployer.name}: applied by none of these", *_listed(rest, release, signs))


def _listed(resources: list[Resource], release: Release, signs: dict[int, str]) -> Iterator[str]:
    for (kind, sign), members in groupby(resources, lambda item: (item.kind, signs.get(item.key, " "))):
        run = list(members)
        if len(run) > _LONGEST_RUN and sign != "!":
            yield f"    {sign} {kind}/{run[0].name} and {counted(len(run) - 1, 'other')} of that kind"
        else:
            for item in run:
                yield f"    {sign} {item if item.namespace == release.namespace.name else full_name(item)}"
