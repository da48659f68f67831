"""What the trial prints."""

import re
from collections import Counter

from tests.trial.verdict import SLOWER_SECONDS, fault


def describe(pair):
    verdict = pair.verdict
    added = "  ".join(f"{step} {round(seconds):+d} s" for step, seconds in verdict.added.items())
    title = f"{_word(verdict):<7} {pair.chart}  {pair.deployer}  target {','.join(pair.targets)}  {added}"
    earlier = [f"rerun; before: {'; '.join([_word(old), *old.losses, *old.harms])}" for old in pair.earlier]
    lines = [
        *verdict.losses,
        *verdict.harms,
        *(line[:240] for line in verdict.gains),
        *verdict.notes,
        *earlier,
    ]
    return "\n".join([title.rstrip(), *(f"          {line[:900]}" for line in lines)])


def describe_plain(chart, deployer, steps):
    lines = [f"{name}: {found[:900]}" for name, step in steps.items() if (found := fault(step))]
    seconds = "  ".join(f"{name} {step['seconds']:.0f} s" for name, step in steps.items())
    return "\n          ".join([f"plain   {chart}  {deployer}  {seconds}", *lines])


def totals(pairs):
    lines = [f"{'':<20}" + "".join(f"{name:>10}" for name in _COLUMNS)]
    for is_joined, deployer in sorted({(pair.is_joined, pair.deployer) for pair in pairs}):
        own = (pair for pair in pairs if (pair.is_joined, pair.deployer) == (is_joined, deployer))
        counts = Counter(column for pair in own for column in _columns(pair))
        title = f"{deployer}, {'joined' if is_joined else 'published'}"
        lines.append(f"{title:<20}" + "".join(f"{counts[name]:>10}" for name in _COLUMNS))
    tried = [pair for pair in pairs if pair.verdict]
    if added := sorted(max(pair.verdict.added.values()) for pair in tried if pair.verdict.added):
        median, most = added[len(added) // 2], added[-1]
        lines.append(f"Added to a pair's most delayed step: median {median:.0f} s, at most {most:.0f} s.")
    bad = sum(not pair.verdict.is_acceptable() for pair in tried)
    charts = len({pair.chart for pair in tried})
    lines.append(
        f"{len(tried)} pairs of {charts} edited charts; "
        f"{bad} with a loss, worse, or slower by over {SLOWER_SECONDS} s."
    )
    return "\n".join(lines)


_COLUMNS = ("better", "same", "worse", "lost", "slower", "only ours", "both fail", "rerun", "unedited")


def _columns(pair):
    if not pair.verdict:
        return ["unedited"]
    marks = {
        "slower": pair.verdict.slower,
        "only ours": any(re.match("install: plain (?!passes)", gain) for gain in pair.verdict.gains),
        "both fail": any(note.startswith("install fails in both") for note in pair.verdict.notes),
        "rerun": pair.earlier,
    }
    return [pair.verdict.word, *(name for name, applies in marks.items() if applies)]


def _word(verdict):
    return "slower" if verdict.slower and not (verdict.losses or verdict.harms) else verdict.word
