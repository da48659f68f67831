"""The last line of defence: a fix after which the judge sees a new error is taken back."""

from postrender.checks.registry import hazards, newly_failing
from postrender.kube import mapping
from postrender.kube.annotations import HOOK
from postrender.repairs.model import Draft, Fix, Refusal

_WHAT = "is not repaired"
_SECRET_BYTES = 1 << 20
_SLIGHT = 32 << 10
"""Zipped bytes. Less than this is lost in the error of the estimate."""


def without_harm(draft: Draft, fixes: list[Fix], trusted: bool) -> tuple[Draft, list[Fix], list[Refusal]]:
    """The draft after the fixes that are safe, those fixes, and a refusal for each of the others."""
    refusals = []
    if "addedHooks" in draft.options.without:
        why = "it needs an added hook, which patches can carry only from Flux 2.8 on. Use --chart-out"
        refusals = [Refusal(fix.subject, _WHAT, why) for fix in fixes if _adds_a_hook(fix)]
        fixes = [fix for fix in fixes if not _adds_a_hook(fix)]
    if not draft.options.add_objects:
        why = "it needs an added object. Pass --inline-objects, or use --chart-out"
        refusals += [Refusal(fix.subject, _WHAT, why) for fix in fixes if fix.additions]
        fixes = [fix for fix in fixes if not fix.additions]
    if draft.judges_by("weight") and (large := [fix for fix in fixes if _overfills(draft, fix)]):
        why = "the added objects may take the release past the 1 MiB that Helm can store. Split the release"
        refusals += [Refusal(fix.subject, _WHAT, why) for fix in large]
        fixes = [fix for fix in fixes if not any(fix is other for other in large)]
    while fixes:
        following = draft.after(fixes)
        harms = {} if trusted else _harms(draft, following, fixes)
        if not harms:
            return following, fixes, refusals
        key, blamed = draft.next_key, {}
        for index, fix in enumerate(fixes):
            keys = [*(item.resource.key for item in fix.amendments), *range(key, key + len(fix.additions))]
            key += len(fix.additions)
            if harm := next((harms[key] for key in keys if key in harms), None):
                blamed[index] = harm
        blamed = blamed or dict.fromkeys(range(len(fixes)), next(iter(harms.values())))
        refusals += [Refusal(fixes[index].subject, _WHAT, harm) for index, harm in blamed.items()]
        fixes = [fix for index, fix in enumerate(fixes) if index not in blamed]
    return draft, [], refusals


def _adds_a_hook(fix: Fix) -> bool:
    return any(HOOK in mapping(addition.data, "metadata", "annotations") for addition in fix.additions)


def _overfills(draft: Draft, fix: Fix) -> bool:
    """Helm stores the manifests, zipped and in base64, with the chart, which is taken to be as large."""
    if not fix.additions:
        return False
    import zlib

    added = len(zlib.compress(repr([addition.data for addition in fix.additions]).encode(errors="replace")))
    return added > _SLIGHT and (2 * len(zlib.compress(draft.raw)) + added) * 4 / 3 > _SECRET_BYTES


def _harms(before: Draft, after: Draft, fixes: list[Fix]) -> dict[int, str]:
    """By the key of each object involved. A pair whose order was already wrong is not made worse."""
    edited = {amendment.edit.path[-1] for fix in fixes for amendment in fix.amendments}
    harms: dict[int, str] = {}
    for old, new in zip(before.judges, after.judges, strict=True):
        name, reads = new.schedule.name, (*new.schedule.reads, *new.schedule.level_keys)
        if after.graph.is_carried_over and edited.isdisjoint(reads):
            continue  # This deployer cannot tell the difference.
        if fresh := newly_failing(old, new):
            for error in (item for item in hazards(new) if item.pair in fresh and item.severity == "error"):
                harm = f"the repair would cause an error under {name}. {error.resource} {error.message}"
                harms |= dict.fromkeys(error.pair, harm)
    for added in (resource for resource in after.release if resource.key >= before.next_key):
        if added.has_name and len(after.release.by_id[added.id]) > 1:
            harms[added.key] = f"the chart already has {added}"
    return harms
