"""What a picture shows, in any format: lanes of boxes, with arrows from what is needed to who needs it."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Literal, NamedTuple

from postrender.checks.registry import hazards
from postrender.checks.silencing import is_silenced
from postrender.deployers.schedule import Phase, Schedule, Step
from postrender.judge import Forecast, Judge
from postrender.kube import Resource
from postrender.kube.secrets import SecretValues
from postrender.pipeline import Rendering
from postrender.views.text import counted, printable
from postrender.views.wording import marks, shown_steps, step_title

State = Literal["met", "repaired", "unmet"]
_STATES: tuple[State, ...] = ("met", "repaired", "unmet")
_Pair = tuple[int, int]
"""The keys of a dependent and its prerequisite."""

_Unmet = dict[_Pair, str]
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
    points_up: bool
    """What is needed lies in a later lane."""


class Picture(NamedTuple):
    deployer: str
    lanes: list[Lane]
    arrows: list[Arrow]


class Comparison(NamedTuple):
    before: Picture
    after: Picture


def comparisons(rendering: Rendering) -> list[Comparison]:
    """One for each deployer. Both sides single out the same objects, so that the eye finds them again."""
    result = []
    changed = marks(rendering)
    before, after = rendering.before, rendering.after
    for number, schedule in enumerate(after.schedules):
        was, still = (_unmet(side, side.judges[number]) for side in (before, after))
        shown = _shown(rendering, schedule, [*was, *still], changed)
        old = _Drawing(before, shown, unmet=was, was_unmet={}, changed={})
        new = _Drawing(after, shown, unmet=still, was_unmet=was, changed=changed)
        old_picture = old.picture(f"b{number}", before.schedules[number], rendering.secrets)
        result.append(Comparison(old_picture, new.picture(f"a{number}", schedule, rendering.secrets)))
    return result


def _unmet(forecast: Forecast, judge: Judge) -> _Unmet:
    """A hazard that concerns one object alone has -1 for the other."""
    grave = (item for item in hazards(judge) if item.severity != "note" and not is_silenced(forecast, item))
    return {finding.pair: f"{finding.resource} {finding.message}" for finding in grave}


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
            shown |= set(need.pair)
    return shown


def _lanes(schedule: Schedule) -> Iterator[Step]:
    """The first install, and of the other operations the hooks that it does not show."""
    for step in shown_steps(schedule):
        if step.phase.operation in ("upgrade", "rollback"):
            unseen = [item for item in step.resources if not schedule.course(item).installed]
            step = step._replace(resources=unseen)
        if step.resources and step.phase.does == "create":
            yield step


class _Drawing:
    def __init__(
        self, forecast: Forecast, shown: set[int], unmet: _Unmet, was_unmet: _Unmet, changed: dict[int, str]
    ) -> None:
        self.shown, self.changed = shown, changed
        self.troubled = {key for key, _ in unmet}
        was_troubled = {key for key, _ in was_unmet}
        self.links: dict[_Pair, tuple[State, str]] = {}
        for need in forecast.graph.needs:
            pair = need.pair
            if shown.issuperset(pair):
                by_copy = changed.get(pair[1]) == "added" and pair[0] in was_troubled
                state: State = "repaired" if pair in was_unmet or by_copy else "met"
                self.links.setdefault(pair, (state, f"{need.dependent} {need}"))
        self.links |= {pair: ("unmet", message) for pair, message in unmet.items() if min(pair) >= 0}
        self.neighbours: dict[int, set[tuple[bool, int, State]]] = defaultdict(set)
        for (dependent, prerequisite), (state, _) in self.links.items():
            self.neighbours[dependent].add((True, prerequisite, state))
            self.neighbours[prerequisite].add((False, dependent, state))

    def picture(self, prefix: str, schedule: Schedule, secrets: SecretValues) -> Picture:
        steps = list(_lanes(schedule))
        lanes = []
        for number, step in enumerate(steps):
            name = f"{prefix}_{number}"
            lanes.append(Lane(name, step_title(step), list(self._boxes(name, step.resources))))
        arrows = self._arrows(lanes, [step.phase for step in steps], secrets)
        return Picture(schedule.name, lanes, arrows)

    def _boxes(self, lane: str, resources: list[Resource]) -> Iterator[Box]:
        """Objects of one kind with the same arrows share a box, and those that play no part share another."""
        groups: dict[object, list[Resource]] = defaultdict(list)
        for resource in resources:
            if (key := resource.key) in self.shown:
                alike = resource.kind, self.changed.get(key), key in self.troubled
                groups[alike, frozenset(self.neighbours[key])].append(resource)
        parts = [group for group in groups.values() if len(group) >= _SMALLEST_GROUP]
        parts += [[item] for group in groups.values() if len(group) < _SMALLEST_GROUP for item in group]
        position = {resource: index for index, resource in enumerate(resources)}
        for first, *rest in sorted(parts, key=lambda part: position[part[0]]):
            kind = (f"{len(rest) + 1} x " if rest else "") + short(first.kind)
            name = short(first.name) + (", ..." if rest else "")
            mark, troubled = self.changed.get(first.key, ""), first.key in self.troubled
            yield Box(f"{lane}_{first.key}", kind, name, members=[first, *rest], mark=mark, troubled=troubled)
        folded = [resource for resource in resources if resource.key not in self.shown]
        if not folded:
            return
        kind, name = short(folded[0].kind), short(folded[0].name)
        if len(folded) > 1:
            kinds = Counter(resource.kind for resource in folded).most_common()
            kind = counted(len(folded), "other object" if parts else "object")
            name = ", ".join(short(common) for common, _ in kinds[:2]) + (", ..." if len(kinds) > 2 else "")
        yield Box(f"{lane}_rest", kind, name, members=folded, mark="folded")

    def _arrows(self, lanes: list[Lane], phases: list[Phase], secrets: SecretValues) -> list[Arrow]:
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
                beside = [(lane, box) for lane, box in sources if phases[lane] == phases[number]]
                earlier = [(lane, box) for lane, box in sources if lane < number]
                source_lane, source = (beside or earlier or sources[:1])[-1]
                if source != target:
                    why = printable(secrets.hidden_in_prose(reason))
                    arrows[source, target] = Arrow(
                        source, target, state=state, reason=why, points_up=source_lane > number
                    )
        return list(arrows.values())


def short(name: str) -> str:
    """Names of one release differ at the end, so the middle gives way."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 3]}...{name[-half:]}"
