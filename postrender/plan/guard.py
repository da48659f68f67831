"""The last line of defence: a fix after which a deployer's model sees a new error is taken back."""

from postrender.findings import Finding
from postrender.plan.model import Fix, Situation, declined

_WHAT = "a fix is left out"


def without_harm(
    situation: Situation, fixes: list[Fix], trusted: bool
) -> tuple[Situation, list[Fix], list[Finding]]:
    """The situation after the fixes that are safe, those fixes, and a finding for each of the others."""
    refusals = []
    if not situation.limits.add_objects:
        why = "it needs an added object, which patches cannot carry; pass --chart-out"
        refusals = [declined(fix.subject, _WHAT, why) for fix in fixes if fix.additions]
        fixes = [fix for fix in fixes if not fix.additions]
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
