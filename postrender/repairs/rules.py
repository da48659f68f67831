"""Values that a policy rule sets outright."""

from postrender.kube import number
from postrender.kube.annotations import HOOK_WEIGHT, SYNC_WAVE
from postrender.repairs.model import Amendment, Draft, Fix, Outcomes, Refusal, annotate
from postrender.stream import Edit

_EDITING = ("hookWeight", "syncWave", "backoffLimit", "patch")
_BACKOFF_LIMIT = {"Job": ("spec", "backoffLimit"), "CronJob": ("spec", "jobTemplate", "spec", "backoffLimit")}


def apply_rules(draft: Draft) -> Outcomes:
    graph = draft.graph
    for resource in draft.release:
        if not graph.rules[resource.key]:
            continue
        if why := draft.why_untouchable(resource):
            editing = next(filter(None, (graph.ruling(resource, key) for key in _EDITING)), None)
            if editing and draft.is_out_of_reach(resource) and not graph.is_skipped(resource):
                yield Refusal(resource, f"is not changed by {editing.title}", why)
            continue
        amendments = []
        for key, annotation in (("hookWeight", HOOK_WEIGHT), ("syncWave", SYNC_WAVE)):
            rule = graph.ruling(resource, key)
            if not rule or resource.annotations.get(annotation) == str(rule.value[key]):
                continue
            if key == "hookWeight" and not resource.is_helm_hook:
                why = "it is not a Helm hook. Use syncWave"
                yield Refusal(resource, f"gets no hookWeight from {rule.title}", why, severity="note")
            else:
                amendments.append(annotate(resource, annotation, rule.value[key], rule.title))
        rule, path = graph.ruling(resource, "backoffLimit"), _BACKOFF_LIMIT.get(resource.core_kind)
        if rule and path and number(resource.data, *path) != rule.value["backoffLimit"]:
            amendments.append(Amendment(resource, Edit("set", path, rule.value["backoffLimit"]), rule.title))
        if amendments:
            yield Fix(resource, amendments)
