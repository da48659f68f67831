"""`explain`: the order in which each deployer applies and removes the rewritten stream."""

from collections.abc import Iterator
from itertools import groupby

from postrender.deployers.schedule import Schedule
from postrender.kube import Release, Resource
from postrender.pipeline import Rendering
from postrender.views.lookup import full_name
from postrender.views.text import as_lines, counted
from postrender.views.wording import marks, operation_name, shown_steps, step_title, summary

_SIGNS = {"edited": "~", "added": "+", "dropped": "-"}
_LONGEST_RUN = 3


def explain_order(rendering: Rendering) -> str:
    signs = {key: _SIGNS[mark] for key, mark in marks(rendering).items()}
    for finding in rendering.findings:
        if finding.resource and finding.severity != "note" and signs.get(finding.resource.key) != "-":
            signs[finding.resource.key] = "!"
    lines = [summary(rendering)]
    lines += ["~ edited   + added   - dropped   ! still has an error or a warning"] if signs else []
    release = rendering.after.release
    for schedule in rendering.after.schedules:
        lines += _steps(schedule, signs)
    if rendering.plan.dropped:
        lines += ["", "Left out of the output", *_listed(rendering.plan.dropped, release, signs)]
    return as_lines(lines)


def _steps(schedule: Schedule, signs: dict[int, str]) -> Iterator[str]:
    steps, release = shown_steps(schedule), schedule.release
    listed: dict[tuple[Resource, ...], str] = {}
    for operation, members in groupby(steps, lambda step: operation_name(schedule, step)):
        yield from ("", f"{schedule.name}: {operation}")
        for step in members:
            title, resources = step_title(step), tuple(step.resources)
            if resources in listed and len(resources) > _LONGEST_RUN:
                yield f"  {title}: the same {len(resources)} as above ({listed[resources]})"
            else:
                yield from (f"  {title}", *_listed(step.resources, release, signs))
                listed.setdefault(resources, f"{operation}, {title}")
    if rest := [resource for resource in release if not schedule.course(resource).phases]:
        yield from (
            "",
            f"{schedule.name}: not applied by an install, upgrade or uninstall",
            *_listed(rest, release, signs),
        )


def _listed(resources: list[Resource], release: Release, signs: dict[int, str]) -> Iterator[str]:
    for (kind, sign), members in groupby(resources, lambda item: (item.kind, signs.get(item.key, " "))):
        run = list(members)
        if len(run) > _LONGEST_RUN and sign != "!":
            yield f"    {sign} {kind}/{run[0].name} and {counted(len(run) - 1, 'other')} of that kind"
        else:
            for item in run:
                yield f"    {sign} {item if item.namespace == release.namespace.name else full_name(item)}"
