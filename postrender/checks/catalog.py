"""Every rule by its stable name. A test keeps docs/rules.md in step with this table."""

from postrender.records import Record


class Rule(Record):
    outcome: str
    """What will happen."""
    symptom: str
    """The error that the user would see."""
    remedy: str


_NO_ERROR = "none"
_STUCK_POD = (
    "`timed out waiting for the condition`, with a pod in CreateContainerConfigError or never created"
)

RULES = {
    "hook-order": Rule(
        "A hook runs before another hook that it needs.",
        _STUCK_POD,
        "Give the prerequisite a lower `helm.sh/hook-weight`.",
    ),
    "hook-order-tie": Rule(
        "A hook shares a weight with its prerequisite, so only names and kinds keep them in order.",
        "now and then `serviceaccount not found`, or `forbidden` in the Job's log",
        "Give the prerequisite a lower `helm.sh/hook-weight`.",
    ),
    "hook-events": Rule(
        "A prerequisite is a hook for other events, and may be missing or stale at this one.",
        _STUCK_POD,
        "Add the event to the prerequisite's `helm.sh/hook`, or make it an ordinary object.",
    ),
    "hook-needs-ordinary": Rule(
        "On a first install, a hook waits for an ordinary object that is applied only after it.",
        "`failed pre-install: timed out waiting for the condition`, or a sync stuck in PreSync",
        "Run the hook post-install instead of pre-install, make the prerequisite a hook, or install the "
        "prerequisite beforehand.",
    ),
    "needs-later-phase": Rule(
        "An object needs a hook of a later phase.",
        _STUCK_POD,
        "Move the prerequisite to an earlier event, or the object to a later one.",
    ),
    "needs-deleted": Rule(
        "An object needs something that a delete policy or the uninstall has already removed.",
        _STUCK_POD,
        "Give the hook its own copy for this event, or drop the event; if the prerequisite is a hook, drop "
        "its `hook-succeeded`.",
    ),
    "waits-for-post-install": Rule(
        "A workload waits for a post-install hook, which waits for the workload.",
        "`context deadline exceeded`, or a sync stuck with pods in Init",
        "Make the hook an ordinary object for the install, or do not wait (no `--wait`; "
        "in Flux, `disableWait`).",
    ),
    "not-awaited": Rule(
        "A pod starts before what it needs is up.",
        "`connection refused` in its log, then `BackoffLimitExceeded`",
        "Wait in an init container, or retry in the container itself.",
    ),
    "crd-not-ready": Rule(
        "A custom resource is sent before its kind exists.",
        "`no matches for kind`",
        "Move the CRD to `crds/`, or the resource to a later release. "
        "A warning may be ignored if the cluster has the kind already.",
    ),
    "crd-race": Rule(
        "A custom resource follows its CRD with nothing waiting in between.",
        "now and then `no matches for kind`",
        "Apply the CRD beforehand, or let the deployer retry.",
    ),
    "dry-run-unknown-kind": Rule(
        "Argo CD's dry run fails the whole sync while the kind is unknown.",
        "`the server could not find the requested resource`",
        "Add `SkipDryRunOnMissingResource=true` to `argocd.argoproj.io/sync-options`.",
    ),
    "webhook-not-ready": Rule(
        "An object is sent through a fail-closed webhook whose backend or CA is not there yet.",
        "`failed calling webhook`, with `connection refused` or an x509 error",
        "Move the object to a later release.",
    ),
    "pod-before-injector": Rule(
        "A pod that asks for injection may be made before its injector works, and then stays as it is.",
        "a pod without its sidecar or agent, or ImagePullBackOff on a placeholder image",
        "Install the injector and what it reads in an earlier release or wave; or restart the pods once.",
    ),
    "operator-removed-first": Rule(
        "The operator is deleted while its resources still carry its finalizer.",
        "resources, CRDs or a namespace stuck in Terminating",
        "Delete the resource before the uninstall, yourself or in a pre-delete hook.",
    ),
    "crd-removed-with-operator": Rule(
        "The uninstall deletes a CRD, and so all its objects, with the operator that finalizes them.",
        "resources and their CRD stuck in Terminating",
        "Delete the objects first, or mark the CRD `helm.sh/resource-policy: keep`.",
    ),
    "left-behind": Rule(
        "A deferred custom resource stays after the uninstall.",
        _NO_ERROR,
        "Delete the resource yourself.",
    ),
    "wave-order": Rule(
        "An object is in an earlier wave than something that it needs, so its wave does not finish.",
        "a sync stuck at `waiting for healthy state`, or failed as Degraded",
        "Put the prerequisite in the same wave or an earlier one.",
    ),
    "wave-race": Rule(
        "An object shares a wave with something that must be ready first.",
        "retries; a resource that is Degraded meanwhile fails the sync",
        "Put the prerequisite in an earlier wave.",
    ),
    "wave-hangs": Rule(
        "Argo CD waits for an object that may never become healthy there.",
        "a sync stuck at `waiting for healthy state`",
        "Put a claim in the wave of its first pod, and the others in the last wave.",
    ),
    "wave-does-not-wait": Rule(
        "Argo CD has no health check for the kind, so the next wave starts two seconds after it is applied.",
        "none at once; what comes later fails on what is not there yet",
        "Give the kind a health check in `argocd-cm`, and its `health` in a policy; or wait in a hook Job.",
    ),
    "claim-unbound": Rule(
        "The deployer waits for a claim that may be bound only once a pod mounts it.",
        "`context deadline exceeded`, with the claim `waiting for first consumer`",
        "Mount it in an ordinary workload, use a class that binds at once, or do not wait (no `--wait`; "
        "in Flux, `disableWait`).",
    ),
    "cycle": Rule(
        "Objects wait for each other.",
        "a timeout, or a sync that never ends",
        "Remove one of the needs, or let it end at `until: exists`.",
    ),
    "apply-order": Rule(
        "An object is sent before its prerequisite, by the order of the stream or of kinds.",
        "`namespaces not found` or `no matches for kind`; pods retry",
        "Put the prerequisite first; under Helm, make it a pre-install hook.",
    ),
    "hook-applied-plainly": Rule(
        "A delete, test or rollback hook runs at install.",
        "a test that fails, or none: a clean-up Job simply does its work",
        "Leave it out of what you apply.",
    ),
    "hook-dropped": Rule(
        "A delete, test or rollback hook is left out of the output.",
        _NO_ERROR,
        "Run it by hand at its moment, or deploy with Helm.",
    ),
    "hook-backoff-limit": Rule(
        "A failing hook Job is still retrying when the deployer gives up, which hides the cause.",
        "`timed out waiting for the condition`",
        "Set `backoffLimit` to 4 or less.",
    ),
    "no-gate": Rule(
        "Nothing waits until a run-time CRD is served or a webhook answers.",
        "`no matches for kind` or `failed calling webhook`, here or in the next release",
        "Let postrender add a gate Job; for the next release's sake, set `closingGate: true`.",
    ),
    "no-teardown": Rule(
        "Nothing holds the uninstall until custom resources are gone.",
        "resources stuck in Terminating",
        "Delete those resources before the uninstall.",
    ),
    "added-image": Rule(
        "An added container comes from a registry that the chart itself does not use.",
        "`ImagePullBackOff` in a closed network, then a timeout",
        "Point the setting `image` at your mirror; or repeat the default there, to accept it.",
    ),
    "fix-declined": Rule(
        "postrender leaves a fix out, because it could not be made whole and safe.",
        "that of the finding which stays",
        "Remove the obstacle that the message names, or change the chart.",
    ),
    "long-lived-hook": Rule(
        "An object that must last is a hook: each of its events recreates it, and it outlives the release.",
        "lost data, rotated keys, `Unauthorized` in running pods, or leftovers after an uninstall",
        "Make it an ordinary object, and give the hook a copy.",
    ),
    "webhook-blocks-itself": Rule(
        "A fail-closed webhook intercepts its own pods, so once they are all down none can start.",
        "`failed calling webhook` in the events of its own ReplicaSet",
        "Exclude its namespace or pods with a selector.",
    ),
    "webhook-outlives-backend": Rule(
        "A fail-closed webhook stays when its backend is removed, and rejects all that it intercepts.",
        "`failed calling webhook`, with `service not found`",
        "If it stays for good, make it an ordinary object or name it under the setting `leftovers`. "
        "If it goes too late, delete it in a pre-delete hook or exempt the release with a selector.",
    ),
    "apiservice-outlives-backend": Rule(
        "An APIService stays after the uninstall, and discovery fails for the whole cluster.",
        "`unable to retrieve the complete list of server APIs`, and namespaces stuck in Terminating",
        "Make it an ordinary object, or name it under the setting `leftovers`.",
    ),
    "placeholder-ca": Rule(
        "The deployer and an injector take turns at writing `caBundle`.",
        "an Application that is always OutOfSync, a conflict on `caBundle`, or now and then an x509 error",
        "Remove `caBundle` from the manifest, for example with a policy's `patch`.",
    ),
    "job-ttl": Rule(
        "An ordinary Job deletes itself. Argo CD creates it again, and Flux may wait for it in vain.",
        "an Application that is always OutOfSync, or a timeout with the Job `NotFound`",
        "Make it a hook, or drop `ttlSecondsAfterFinished`.",
    ),
    "job-immutable": Rule(
        "An upgrade that changes an ordinary Job's pod is refused.",
        "`spec.template: Invalid value: field is immutable`",
        "Make it a hook, or end its name with a hash of its pod template.",
    ),
    "mesh-keeps-job-alive": Rule(
        "A mesh sidecar keeps running after an awaited Job's work, so the Job never completes.",
        "`timed out waiting for the condition`, with the pod at 1/2 ready",
        "Opt the pod out of injection, or use native sidecars.",
    ),
    "sidecar-keeps-job-alive": Rule(
        "A server among an awaited Job's own containers keeps running, so the Job never completes.",
        "`timed out waiting for the condition`, with the pod at 1/2 ready",
        "Make it an init container with `restartPolicy: Always`, or stop it when the work is done.",
    ),
    "mesh-blocks-init": Rule(
        "An init container connects before the mesh's proxy runs, which fails where the mesh is enforced.",
        "a pod stuck in Init, with `connection refused` or `connection reset` in that container's log",
        "Use native sidecars, exempt the port from the mesh, or wait in the main container.",
    ),
    "upgrade-hook-on-first-sync": Rule(
        "Argo CD cannot tell an install from an upgrade, and runs an upgrade hook on the first sync.",
        "a hook that fails on a cluster without the application",
        "Make the hook tolerate a fresh install, or switch it off in the chart's values.",
    ),
    "bad-order-value": Rule(
        "A weight or wave that is no quoted integer counts as 0, or fails the deployer.",
        "`cannot unmarshal number into Go struct field`, or none",
        'Write a quoted integer such as "-5".',
    ),
    "not-a-string": Rule(
        "Kubernetes refuses a label or annotation whose value is no string.",
        "`cannot unmarshal number into Go struct field`, or `expected string`",
        "Quote the value; in a template, with `| quote`.",
    ),
    "unknown-hook": Rule(
        "The deployer drops an object whose hook name it does not know.",
        "`skipping unknown hook`, or none",
        "Correct the name.",
    ),
    "stray-hook-annotation": Rule(
        "A non-hook has hook annotations. Helm ignores them; Argo CD takes a weight for a wave.",
        _NO_ERROR,
        "Add `helm.sh/hook`, or remove them.",
    ),
    "duplicate-object": Rule(
        "Two objects have one identity. Helm fails or overwrites, Argo CD keeps the last, and Flux refuses.",
        "`already exists`, RepeatedResourceWarning, or `may not add resource with an already registered id`",
        "Rename or remove one.",
    ),
    "near-miss": Rule(
        "A reference misses an object of the stream by a few letters, or by its namespace.",
        _STUCK_POD,
        "Correct the name or the namespace.",
    ),
    "outside-stream": Rule(
        "An object needs something that the stream neither holds nor is known to create.",
        "none, if it exists in the cluster",
        "Create it beforehand, or describe its maker under `kinds`.",
    ),
    "not-understood": Rule(
        "A field is one that Kubernetes refuses, so postrender leaves the object as it is.",
        "`cannot unmarshal`, or a validation error",
        "Correct the field.",
    ),
    "no-effect": Rule(
        "A policy rule matches nothing, a template yields nothing, or a silencing does not count.",
        _NO_ERROR,
        "Correct it, or remove it.",
    ),
    "hooks-hidden": Rule(
        "Helm 3 called postrender, so the chart's hooks get no repair, and added hooks are ordinary objects.",
        "whatever the plain chart shows, or `field is immutable` for an added Job",
        "Pass `--target helm3`. To check the hooks, pipe `helm template` into `postrender check -t helm3`.",
    ),
}
