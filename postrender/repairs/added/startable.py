"""Whether a container that nobody asked for can be trusted to start. If it cannot, it fails the release."""

from collections.abc import Sequence

from postrender.errors import Declined
from postrender.findings import listed
from postrender.kube.pods import Pod
from postrender.policy.matching import any_fits
from postrender.repairs.added.container import demands_non_root, names_a_user
from postrender.repairs.model import Draft


def require_startable(draft: Draft, host: Pod | None = None) -> None:
    """For a container in the pod `host`, or else in a Job of ours."""
    policy = draft.graph.policy
    registries = draft.release.registries
    is_closed = registries and not any_fits(registries, draft.settings["publicRegistries"])
    if is_closed and not policy.states("image"):
        raise Declined(
            f"the chart pulls only from {listed(registries)}, so the cluster may not reach the added image. "
            "Name your copy of it in the setting `image`"
        )
    if _leave_the_user_open([host] if host else draft.release.own_pods) and not policy.states("runAsUser"):
        raise Declined(
            "the chart asks for `runAsNonRoot` and leaves the user to the platform, but the added image "
            "needs a number. Give the setting `runAsUser`: 65532, or 0 on OpenShift"
        )


def _leave_the_user_open(pods: Sequence[Pod]) -> bool:
    return any(map(demands_non_root, pods)) and not any(map(names_a_user, pods))
