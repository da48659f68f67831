"""The container that waits. It passes the restricted Pod Security level."""

from collections.abc import Sequence

from postrender.kube.fields import Data
from postrender.kube.pods import WAIT_CONTAINER
from postrender.needs.waits import NAMESPACE_VARIABLE, Wait
from postrender.plan.added.script import TOKEN_FOLDER, script
from postrender.plan.model import Declined

_VOLUME = "postrender-token"


def uses_api(waits: Sequence[Wait]) -> bool:
    return any(wait.target for wait in waits)


def container(
    settings: Data, waits: Sequence[Wait], seconds: int, fails: bool = True, has_user: bool = False
) -> Data:
    """With `has_user`, the pod already names a user that is not root."""
    if not settings["image"]:
        raise Declined("the setting `image` is empty")
    built: Data = {
        "name": WAIT_CONTAINER,
        "image": settings["image"],
        "command": ["sh", "-c", script({wait.verb for wait in waits}, fails), WAIT_CONTAINER],
        "args": [str(seconds), *(word for wait in waits for word in wait[:2])],
    }
    if any(NAMESPACE_VARIABLE in wait.subject for wait in waits if wait.relative):
        built["env"] = [
            {"name": NAMESPACE_VARIABLE, "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}}
        ]
    if uses_api(waits):
        built["volumeMounts"] = [{"name": _VOLUME, "mountPath": TOKEN_FOLDER, "readOnly": True}]
    user = {"runAsUser": settings["runAsUser"]} if settings["runAsUser"] and not has_user else {}
    return built | {
        "resources": settings["resources"],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "securityContext": {
            "runAsNonRoot": True,
            **user,
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    }


def token_volume() -> Data:
    """A token for our container alone, whatever the pod's `automountServiceAccountToken` says."""
    sources = [
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 600}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    ]
    return {"name": _VOLUME, "projected": {"sources": sources}}
