"""The annotations of Helm, Argo CD and postrender, read exactly as their owners read them."""

import re
from functools import lru_cache

HOOK = "helm.sh/hook"
HOOK_WEIGHT = "helm.sh/hook-weight"
HOOK_DELETE_POLICY = "helm.sh/hook-delete-policy"
HOOK_LOG_POLICY = "helm.sh/hook-output-log-policy"
RESOURCE_POLICY = "helm.sh/resource-policy"
RELEASE_NAME = "meta.helm.sh/release-name"
RELEASE_NAMESPACE = "meta.helm.sh/release-namespace"
MANAGED_BY_LABEL = "app.kubernetes.io/managed-by"
ARGO_ONLY = "argocd-only"
"""As the value of HOOK. Helm drops a hook whose name it does not know."""

ARGO_HOOK = "argocd.argoproj.io/hook"
ARGO_DELETE_POLICY = "argocd.argoproj.io/hook-delete-policy"
SYNC_WAVE = "argocd.argoproj.io/sync-wave"
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"
SKIP_DRY_RUN = "SkipDryRunOnMissingResource=true"
NO_DELETE = "Delete=false"
FORCE = "Force=true"

OF_PHASES = HOOK, HOOK_DELETE_POLICY, RESOURCE_POLICY, ARGO_HOOK, ARGO_DELETE_POLICY, SYNC_OPTIONS
"""All that decide, under one deployer or another, in which phases an object is created and deleted."""

SKIP = "postrender/skip"
NEEDS = "postrender/needs"
IGNORE = "postrender/ignore"
DEFERRED = "postrender/deferred"
"""On a custom resource that was made a hook, a mark that tells its release from others."""
DEFERS = "postrender/defers"
"""On a few ordinary objects of a revision that has deferred resources."""
SPARED = "postrender/spared"
"""On a resource that Argo CD is told not to delete, so that its finalizer does not run."""
INLINED = "postrender/inlined"
"""On an ordinary Job, the name of the hook in whose place it runs."""
RENAMED = "postrender/renamed"
"""On a Job or Pod that is named after its content, the name that the chart gave it."""
FOR = "postrender/for"
"""On added RBAC, the workload that it serves; on a hook copy or a twin, the original."""
ROLE_LABEL = "postrender/role"

_OPERATIONS = ("install", "upgrade", "rollback", "delete")
HELM_EVENTS = (*(f"{side}-{operation}" for operation in _OPERATIONS for side in ("pre", "post")), "test")
ARGO_HOOKS = ("PreSync", "Sync", "PostSync", "SyncFail", "Skip", "PreDelete", "PostDelete")

_INTEGER = re.compile(r"[+-]?0*[0-9]{1,19}")


def items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def helm_hook_names(value: str) -> list[str]:
    names = (item.strip().lower() for item in value.split(","))
    return ["test" if name == "test-success" else name for name in names]


@lru_cache(maxsize=256)
def go_integer(value: str | None) -> int | None:
    """Go's `Atoi`, which is stricter than `int`: no spaces, no underscores, 64 bits."""
    if value is None or not _INTEGER.fullmatch(value):
        return None
    digits = int(value.lstrip("+-").lstrip("0") or "0")
    parsed = -digits if value[0] == "-" else digits
    return parsed if -(2**63) <= parsed < 2**63 else None
