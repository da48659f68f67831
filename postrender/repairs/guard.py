"""The last line of defence: a fix after which a deployer's model sees a new error is taken back."""

import zlib

from postrender.findings import Finding
from postrender.repairs.model import Fix, Situation, declined

_WHAT = "a fix is left out"
_SECRET_BYTES = 1 << 20
_SLIGHT = 32 << 10
"""Zipped bytes. Less than this is lost in the error of the estimate."""


def without_harm(
    situation: Situation, fixes: list[Fix], trusted: bool
) -> tuple[Situation, list[Fix], list[Finding]]:
    """The situation after the fixes that are safe, those fixes, and a finding for each of the others."""
    refusals = []
    if not situation.limits.add_objects:
        why = "it needs an added object, which patches cannot carry; pass --chart-out"
        refusals = [declined(fix.subject, _WHAT, why) for fix in fixes if fix.additions]
        fixes = [fix for fix in fixes if not fix.additions]
    if situation.target.helm and (large := [fix for fix in fixes if _overfills(situation, fix)]):
        why = "its added objects may take the release past the 1 MiB that Helm can store; split the release"
        refusals += [declined(fix.subject, _WHAT, why) for fix in large]
        fixes = [fix for fix in fixes if not any(fix is other for other in large)]
    while fixes:
        following = situation.after(fixes)
        harms = {} if trusted else _harms(situation, following)
        if not harms:
            return following, fixes, refusals
        key, blamed = situation.next_key, {}
        for index, fix in enumerate(fixes):
            keys = [*(touch.resource.key for touch in fix.touches), *range(key, key + len(fix.additions))]
            key += len(fix.additions)
            if harm := next((harms[key] for key in keys if key in harms), None):
                blamed[index] = harm
        blamed = blamed or dict.fromkeys(range(len(fixes)), next(iter(harms.values())))
        refusals += [declined(fixes[index].subject, _WHAT, harm) for index, harm in blamed.items()]
        fixes = [fix for index, fix in enumerate(fixes) if index not in blamed]
    return situation, [], refusals


def _overfills(situation: Situation, fix: Fix) -> bool:
    """Helm stores the manifests, zipped and in base64, with the chart, which is taken to be as large."""
    if not fix.additions:
        return False
    added = len(zlib.compress(repr([addition.data for addition in fix.additions]).encode(errors="replace")))
    return (
        added > _SLIGHT and (2 * len(zlib.compress(situation.limits.stream)) + added) * 4 / 3 > _SECRET_BYTES
    )


def _harms(before: Situation, after: Situation) -> dict[int, str]:
    """By the key of each object involved. A pair whose order was already wrong is not made worse."""
    failing = {(finding.deployer, finding.pair) for finding in before.hazards if finding.severity == "error"}
    harms: dict[int, str] = {}
    for finding in after.hazards:
        if finding.severity == "error" and (finding.deployer, finding.pair) not in failing:
            harms |= dict.fromkeys(
                finding.pair, f"with it, under {finding.deployer}, {finding.resource} {finding.message}"
            )
    for resource in after.release:
        if resource.key >= before.next_key and len(after.release.by_id[resource.id]) > 1:
            harms[resource.key] = f"the stream already holds a {resource}"
    return harms
