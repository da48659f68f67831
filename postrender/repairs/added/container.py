"""The container that runs the script, as a Job's own or as a guest in the author's pod."""

from collections.abc import Sequence

from postrender.errors import Declined
from postrender.kube import Data, dig, mapping, number
from postrender.kube.pods import WAIT_CONTAINER, Pod
from postrender.needs.waits import NAMESPACE_VARIABLE, Wait, arguments_of
from postrender.policy import Policy
from postrender.repairs.added.script import TOKEN_FOLDER, script

_VOLUME = "postrender-token"
_COMPUTE = ("cpu", "memory")
_UNPRIVILEGED = {
    "allowPrivilegeEscalation": False,
    "readOnlyRootFilesystem": True,
    "capabilities": {"drop": ["ALL"]},
}
_SECCOMP = {"seccompProfile": {"type": "RuntimeDefault"}}


def uses_api(waits: Sequence[Wait]) -> bool:
    return any(wait.target for wait in waits)


def container(settings: Data, waits: Sequence[Wait], seconds: int, fails: bool = True) -> Data:
    """It passes the restricted Pod Security level. The waits that are guesses come last."""
    if not settings["image"]:
        raise Declined("the setting `image` is empty")
    guesses = sum(wait.is_guess for wait in waits)
    source = script({wait.action for wait in waits}, fails and guesses < len(waits), guesses)
    built: Data = {
        "name": WAIT_CONTAINER,
        "image": settings["image"],
        "command": ["sh", "-c", source, WAIT_CONTAINER],
        "args": [str(seconds), *arguments_of(waits)],
    }
    if any(wait.action == "home" or (wait.relative and NAMESPACE_VARIABLE in wait.subject) for wait in waits):
        own_namespace = {"fieldRef": {"fieldPath": "metadata.namespace"}}
        built["env"] = [{"name": NAMESPACE_VARIABLE, "valueFrom": own_namespace}]
    if uses_api(waits):
        built["volumeMounts"] = [{"name": _VOLUME, "mountPath": TOKEN_FOLDER, "readOnly": True}]
    user = {"runAsUser": settings["runAsUser"]} if settings["runAsUser"] else {}
    return built | {
        "resources": settings["resources"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {"runAsNonRoot": True, **user, **_UNPRIVILEGED, **_SECCOMP},
    }


def as_job(built: Data, pods: Sequence[Pod], policy: Policy) -> Data:
    """The container of a Job of ours. Where the chart's `pods` leave the user to the platform, so does it."""
    if not pods or policy.states("runAsUser") or any(map(names_a_user, pods)):
        return built
    # `runAsNonRoot` would refuse the image's own user, which is a name and not a number.
    return built | {"securityContext": _UNPRIVILEGED | _SECCOMP}


def names_a_user(pod: Pod) -> bool:
    return any(number(context, "runAsUser") is not None for context in _security_contexts(pod))


def demands_non_root(pod: Pod) -> bool:
    return any(dig(context, "runAsNonRoot") for context in _security_contexts(pod))


def _security_contexts(pod: Pod) -> list[Data]:
    return [mapping(owner, "securityContext") for owner in (pod.spec, *(c.data for c in pod.containers))]


def as_guest(built: Data, pod: Pod, policy: Policy) -> Data:
    """The container as the pod's own are, so that the pod keeps its QoS class and whatever admits it."""
    fitted = built | {"resources": _resources(pod, policy), "securityContext": _security(pod, policy)}
    return {key: value for key, value in fitted.items() if value}


def _resources(pod: Pod, policy: Policy) -> Data:
    own = [
        {
            side: compute
            for side in ("requests", "limits")
            if (compute := _compute(mapping(item.data, "resources", side)))
        }
        for item in sorted(pod.containers, key=lambda item: item.init)
    ]
    if not policy.states("resources") or not any(own):
        return own[0] if own else {}
    wanted: Data = policy.settings["resources"]
    if all(len(resources.get("limits", ())) == len(_COMPUTE) for resources in own):
        # The pod may be Guaranteed.
        limits = own[0]["limits"] | wanted.get("limits", {})
        return {"requests": limits, "limits": limits}
    return wanted


def _compute(quantities: Data) -> Data:
    return {name: quantities[name] for name in _COMPUTE if name in quantities}


def _security(pod: Pod, policy: Policy) -> Data:
    """OpenShift admits a fixed user under some of its constraints, and a seccomp profile under others."""
    shared, *own = _security_contexts(pod)
    users = [uid for context in own if (uid := number(context, "runAsUser"))]
    wish = policy.settings["runAsUser"]
    if number(shared, "runAsUser"):
        user: Data = {"runAsNonRoot": True}
    elif policy.states("runAsUser") or users or demands_non_root(pod) or shared.get("runAsUser") == 0:
        chosen = users[0] if users and not policy.states("runAsUser") else wish
        user = {"runAsNonRoot": True, **({"runAsUser": chosen} if chosen else {})}
    else:
        user = {}
    return user | _UNPRIVILEGED | (_SECCOMP if any(context.get("seccompProfile") for context in own) else {})


def token_volume() -> Data:
    """A token for our container alone, whatever the pod's `automountServiceAccountToken` says."""
    sources = [
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 600}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    return {"name": _VOLUME, "projected": {"sources": sources}}
