"""Which edits leave every need as it was, so that the graph does not have to be built again.

They are those of the fields that no source reads, unless the policy names one, as it may any field.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from postrender.kube import Resource
from postrender.kube.annotations import HOOK_WEIGHT, SYNC_OPTIONS, SYNC_WAVE
from postrender.needs.model import Edge, Need
from postrender.needs.survey import Survey
from postrender.stream import Edit, Path

Edits = Mapping[int, Sequence[Edit]]
_UNREAD: list[Path] = [("metadata", "annotations", key) for key in (HOOK_WEIGHT, SYNC_WAVE, SYNC_OPTIONS)]
_UNREAD.append(("spec", "backoffLimit"))


def changed_keys(before: Survey, after: Mapping[int, Resource], edits: Edits) -> Iterator[int]:
    """The keys of the objects that a source of needs, or the policy, may now read differently."""
    parts = [*before.near.own_rules, *before.near.own_kinds]
    policy = repr([part.value for part in parts])
    unread = {path for path in _UNREAD if str(path[-1]) not in policy}
    for key, own in edits.items():
        old, new = before.release.by_key[key], after[key]
        for edit in own:
            # A source reads all of a custom resource's spec.
            is_unread = edit.path in unread and not (old.is_custom and edit.path[0] == "spec")
            if not is_unread and ("initContainers" in policy or not _adds_our_waiter(edit, old, new)):
                yield key


def _adds_our_waiter(edit: Edit, old: Resource, new: Resource) -> bool:
    """One that goes ahead of the author's init containers changes their paths, which needs quote."""
    if not (old.pod and new.pod and edit.path[:-1] == (*old.pod.path, "initContainers")):
        return False
    before, after = ([(item.path, item.data) for item in pod.containers] for pod in (old.pod, new.pod))
    return before == after


def renewed(edge: Edge, new: Mapping[Resource, Resource]) -> Edge:
    """The edge between the new versions of its objects."""
    if not isinstance(edge, Need):
        return edge._replace(dependent=new.get(edge.dependent, edge.dependent))
    changes: dict[str, Any] = {}
    if edge.dependent in new:
        changes["dependent"] = new[edge.dependent]
    if edge.prerequisite in new:
        changes["prerequisite"] = new[edge.prerequisite]
    if edge.via and edge.via in new:
        changes["via"] = new[edge.via]
    if edge.address and edge.address.resource and edge.address.resource in new:
        changes["address"] = edge.address._replace(resource=new[edge.address.resource])
    if edge.remote and edge.dependent in new:
        changes["remote"] = edge.remote._replace(dependent=new[edge.dependent])
    return edge._replace(**changes) if changes else edge
