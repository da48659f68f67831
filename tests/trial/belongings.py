"""What people keep beside a running release, and what they change by hand. Its loss is the worst harm."""

from tests.lab.api import ApiError, ignoring
from tests.lab.objects import dig, is_custom, manifest, name_of
from tests.trial.inventory import BELONGING, label
from tests.trial.versions import REVISION, is_editable

_BY_HAND = "by hand"
_DISK = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


class Belongings:
    def __init__(self, api, objects, namespace):
        """`objects` are those of the plain chart."""
        self._api, self._namespace = api, namespace
        self._objects = [obj for obj in objects if is_editable(obj)]
        self._claims, self._neighbours, self._edited = [], [], []

    def make(self):
        """A neighbour for each custom kind, cloned with its annotations, and a claim for each resource."""
        resources = [live for obj in self._objects if is_custom(obj) and (live := self._live(obj))]
        for original in {resource["kind"]: resource for resource in resources}.values():
            kept = {key: original["metadata"].get(key) for key in ("namespace", "labels", "annotations")}
            clone = original | {
                "metadata": kept | {"name": f"{name_of(original)[:50]}-neighbour"},
                "status": None,
            }
            with ignoring(400, 403, 422):  # the chart's own policy may refuse a second one
                self._neighbours.append(self._api.create({k: v for k, v in clone.items() if v is not None}))
        for number, owner in enumerate([*resources, *self._neighbours]):
            reference = {key: owner[key] for key in ("apiVersion", "kind")}
            reference |= {"name": name_of(owner), "uid": owner["metadata"]["uid"]}
            metadata = {"labels": {BELONGING: "claim"}, "ownerReferences": [reference]}
            place = owner["metadata"].get("namespace", self._namespace)
            claim = manifest(
                "v1", "PersistentVolumeClaim", f"data-{number}", place, metadata=metadata, spec=_DISK
            )
            self._claims.append((self._api.create(claim), owner))

    def edit_by_hand(self):
        custom = [obj for obj in self._objects if is_custom(obj)]
        for live in filter(None, map(self._live, custom or self._objects)):
            self._edited.append(self._api.patch(live, {"metadata": {"annotations": {REVISION: _BY_HAND}}}))

    def remove(self):
        """Ahead of an uninstall that is meant to take everything along."""
        for obj in [*(claim for claim, _ in self._claims), *self._neighbours]:
            with ignoring(404, 500):
                self._api.delete(obj)
                self._api.patch(obj, {"metadata": {"finalizers": None}})
        self._claims, self._neighbours, self._edited = [], [], []

    def gone_with_their_crd(self):
        """Whether the CRD or the deployer deletes such a resource first is a race, with or without us."""
        crds = (crd for crd in self._api.list("CustomResourceDefinition") if self._lasts(crd))
        kinds = {crd["spec"]["names"]["kind"] for crd in crds}
        owners = [label(owner) for _, owner in self._claims if owner["kind"] not in kinds]
        return {*owners, *(f"the claim of {owner}" for owner in owners)}

    def intact(self):
        found = {label(obj) for obj in self._neighbours if self._lasts(obj)}
        for claim, owner in self._claims:
            # The garbage collector may not know the owner's kind yet, but it will.
            is_owned = dig(self._live(claim), "metadata", "ownerReferences")
            if self._lasts(claim) and (not is_owned or self._lasts(owner)):
                found.add(f"the claim of {label(owner)}")
        for obj in self._edited:
            if dig(self._live(obj), "metadata", "annotations", REVISION) == _BY_HAND:
                found.add(f"the hand edit of {label(obj)}")
        return found

    def _lasts(self, obj):
        live = dig(self._live(obj), "metadata", default={})
        return live.get("uid") == obj["metadata"]["uid"] and "deletionTimestamp" not in live

    def _live(self, obj):
        place = obj["metadata"].get("namespace") or self._namespace
        try:
            return self._api.get(obj["kind"], name_of(obj), place, obj["apiVersion"])
        except ApiError:  # a conversion webhook is gone, which only an object that is there would call
            return obj if "uid" in obj["metadata"] else None
