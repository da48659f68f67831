"""What a picture shows, in any format: lanes of boxes, with arrows from what is needed to who needs it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from postrender.checks.registry import hazards
from postrender.checks.silencing import is_silenced
from postrender.deployers.schedule import Phase, Schedule, Step
from postrender.judge import Forecast, Judge
from postrender.kube.resource import Resource
from postrender.kube.secrets import SecretValues
from postrender.pipeline import Rendering
from postrender.views.text import counted, printable
from postrender.views.wording import marks, shown_steps, step_title

State = Literal["met", "repaired", "unmet"]
_STATES: tuple[State, ...] = ("met", "repaired", "unmet")
_Pair = tuple[int, int]
"""The keys of a dependent and its prerequisite."""

_SMALL_RELEASE = 16
_SMALLEST_GROUP = 3
_LONGEST_NAME = 56


class Box(NamedTuple):
    id: str
    kind: str
    name: str
    members: list[Resource]
    mark: str = ""
    """added, edited, folded, or empty."""
    troubled: bool = False


class Lane(NamedTuple):
    id: str
    title: str
    boxes: list[Box]


class Arrow(NamedTuple):
    prerequisite: str
    dependent: str
    state: State
    reason: str


class Picture(NamedTuple):
    deployer: str
    lanes: list[Lane]
    arrows: list[Arrow]

    @property
    def ranks(self) -> dict[str, int]:
        """The number of each box's lane."""
        return {box.id: number for number, lane in enumerate(self.lanes) for box in lane.boxes}


class Comparison(NamedTuple):
    before: Picture
    after: Picture


def comparisons(rendering: Rendering) -> list[Comparison]:
    """One for each deployer. Both sides single out the same objects, so that the eye finds them again."""
    result = []
    changed = marks(rendering)
    sides = rendering.before, rendering.after
    for number, schedule in enumerate(rendering.after.schedules):
        was, still = (_unmet(side, side.judges[number]) for side in sides)
        shown = _shown(rendering, schedule, [*was, *still], changed)
        before = _Drawing(f"b{number}", rendering.before, shown=shown, unmet=was, was_unmet={}, changed={})
        after = _Drawing(
            f"a{number}", rendering.after, shown=shown, unmet=still, was_unmet=was, changed=changed
        )
        pictures = (
            drawing.picture(side.schedules[number], rendering.secrets)
            for drawing, side in zip((before, after), sides, strict=True)
        )
        result.append(Comparison(*pictures))
    return result


def _unmet(forecast: Forecast, judge: Judge) -> dict[_Pair, str]:
    """A hazard that concerns one object alone has -1 for the other."""
    return {
        finding.pair: f"{finding.resource} {finding.message}"
        for finding in hazards(judge)
        if finding.severity != "note" and not is_silenced(forecast, finding)
    }


def _shown(rendering: Rendering, schedule: Schedule, unmet: list[_Pair], changed: dict[int, str]) -> set[int]:
    release = rendering.after.release
    if len(rendering.before.release.resources) <= _SMALL_RELEASE:
        return {*rendering.before.release.by_key, *release.by_key}
    shown = {key for pair in unmet for key in pair}
    for resource in release:
        if resource.pod and (resource.key in changed or (resource.runs_once and schedule.is_hook(resource))):
            shown.add(resource.key)
    for need in rendering.after.graph.needs:
        if need.is_about_order or need.prerequisite.role == "copy":
            shown |= {need.dependent.key, need.prerequisite.key}
    return shown


def _lanes(schedule: Schedule) -> Iterator[Step]:
    """The first install, and of the other operations the hooks that it does not show."""
    for step in shown_steps(schedule):
        if step.phase.operation in ("upgrade", "rollback"):
            step = step._replace(
                resources=[item for item in step.resources if not schedule.course(item).installed]
            )
        if step.resources and step.phase.does == "create":
            yield step


class _Drawing:
    def __init__(
        self,
        prefix: str,
        forecast: Forecast,
        *,
        shown: set[int],
        unmet: dict[_Pair, str],
        was_unmet: dict[_Pair, str],
        changed: dict[int, str],
    ) -> None:
        self.prefix, self.shown, self.changed = prefix, shown, changed
        self.troubled = {key for key, _ in unmet}
        was_troubled = {key for key, _ in was_unmet}
        self.links: dict[_Pair, tuple[State, str]] = {}
        for need in forecast.graph.needs:
            pair = need.dependent.key, need.prerequisite.key
            if shown.issuperset(pair):
                by_copy = changed.get(pair[1]) == "added" and pair[0] in was_troubled
                state: State = "repaired" if pair in was_unmet or by_copy else "met"
                self.links.setdefault(pair, (state, f"{need.dependent} {need}"))
        self.links |= {pair: ("unmet", message) for pair, message in unmet.items() if min(pair) >= 0}
        self.neighbours: dict[int, set[tuple[bool, int, State]]] = defaultdict(set)
        for (dependent, prerequisite), (state, _) in self.links.items():
            self.neighbours[dependent].add((True, prerequisite, state))
            self.neighbours[prerequisite].add((False, dependent, state))

    def picture(self, schedule: Schedule, secrets: SecretValues) -> Picture:
        steps = list(_lanes(schedule))
        lanes = []
        for number, step in enumerate(steps):
            name = f"{self.prefix}_{number}"
            lanes.append(Lane(name, step_title(step), list(self._boxes(name, step.resources))))
        arrows = [
            arrow._replace(reason=printable(secrets.hidden_in_prose(arrow.reason)))
            for arrow in self._arrows(lanes, [step.phase for step in steps])
        ]
        return Picture(schedule.name, lanes, arrows)

    def _boxes(self, lane: str, resources: list[Resource]) -> Iterator[Box]:
        """Objects of one kind with the same arrows share a box, and those that play no part share another."""
        groups: dict[object, list[Resource]] = defaultdict(list)
        for resource in resources:
            if (key := resource.key) in self.shown:
                alike = resource.kind, self.changed.get(key), key in self.troubled
                groups[alike, frozenset(self.neighbours[key])].append(resource)
        parts = [
            part
            for group in groups.values()
            for part in ([group] if len(group) >= _SMALLEST_GROUP else [[item] for item in group])
        ]
        position = {resource: index for index, resource in enumerate(resources)}
        for first, *rest in sorted(parts, key=lambda part: position[part[0]]):
            kind = (f"{len(rest) + 1} x " if rest else "") + _short(first.kind)
            name = _short(first.name) + (", ..." if rest else "")
            mark, troubled = self.changed.get(first.key, ""), first.key in self.troubled
            yield Box(f"{lane}_{first.key}", kind, name, [first, *rest], mark, troubled)
        folded = [resource for resource in resources if resource.key not in self.shown]
        if len(folded) == 1:
            yield Box(f"{lane}_rest", _short(folded[0].kind), _short(folded[0].name), folded, "folded")
        elif folded:
            kinds = Counter(resource.kind for resource in folded).most_common()
            some = ", ".join(_short(kind) for kind, _ in kinds[:2]) + (", ..." if len(kinds) > 2 else "")
            size = counted(len(folded), "other object" if parts else "object")
            yield Box(f"{lane}_rest", size, some, folded, "folded")

    def _arrows(self, lanes: list[Lane], phases: list[Phase]) -> list[Arrow]:
        """A hook may be in several lanes. It serves from the same phase, else from the last one before."""
        places: dict[int, list[tuple[int, str]]] = defaultdict(list)
        for number, lane in enumerate(lanes):
            for box in lane.boxes:
                for member in box.members:
                    places[member.key].append((number, box.id))
        arrows: dict[tuple[str, str], Arrow] = {}
        worst_last = sorted(self.links.items(), key=lambda link: _STATES.index(link[1][0]))
        for (dependent, prerequisite), (state, reason) in worst_last:
            sources = places[prerequisite]
            for number, target in places[dependent] if sources else ():
                beside = [box for lane, box in sources if phases[lane] == phases[number]]
                earlier = [box for lane, box in sources if lane < number]
                source = (beside or earlier or [sources[0][1]])[-1]
                if source != target:
                    arrows[source, target] = Arrow(source, target, state, reason)
        return list(arrows.values())


def _short(name: str) -> str:
    """Names of one release differ at the end, so the middle gives way."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 3]}...{name[-half:]}"
