"""The rules of `fleet check`, by their stable names. A test keeps docs/fleet.md in step with this table."""

from postrender.checks.catalog import Rule

_REFUSED = "`no matches for kind`, `failed calling webhook` or `namespaces not found`, until a retry"
_CLOSING_GATE = "Install the providing release through postrender with `closingGate: true`."

FLEET_RULES = {
    "release-order-missing": Rule(
        "A release may be installed before another that it needs.",
        _REFUSED,
        "Make it depend on the other release, and have the deployer wait for that one.",
    ),
    "release-not-awaited": Rule(
        "The releases are in order, but the deployer goes on before the first one works.",
        _REFUSED,
        "Switch on the wait that the message names.",
    ),
    "release-order-reversed": Rule(
        "A release comes before another that it needs, so a first install never gets past it.",
        "a release that fails or times out on a new cluster, at every retry",
        "Turn the order round, or move the object to a release that comes later.",
    ),
    "release-order-by-chance": Rule(
        "The releases are in order only by chance, through other dependencies.",
        "no error until another dependency changes",
        "Make the release depend on the other one.",
    ),
    "release-diffed-early": Rule(
        "`helmfile apply` checks a release against the cluster before the release with its CRDs is there.",
        "`no matches for kind` from the first helmfile apply, while helmfile sync passes",
        "Give the release `disableValidationOnInstall: true`.",
    ),
    "release-circle": Rule(
        "Releases wait for each other, or need each other.",
        "releases that never start, or that fail on a new cluster",
        "Drop one dependency, or move the objects on one side into a release of their own.",
    ),
    "application-health": Rule(
        "Argo CD has no health check for Applications, so the waves of a parent wait for nothing.",
        _REFUSED,
        "Add the health script to `argocd-cm`.",
    ),
    "kind-not-awaited": Rule(
        "A kind is made a moment after the object that defines it, and the deployer does not wait for that.",
        "now and then `no matches for kind`",
        _CLOSING_GATE,
    ),
    "ca-not-awaited": Rule(
        "A webhook gets its CA a moment after its injector is ready, and the deployer does not wait for it.",
        "now and then `failed calling webhook`, with `x509`",
        _CLOSING_GATE,
    ),
    "release-removed-first": Rule(
        "An operator may be uninstalled while another release's resources still carry its finalizer.",
        "resources, CRDs or a namespace stuck in `Terminating`",
        "Have the deployer wait until the resources are gone, or install the operator with "
        "`--enable teardown`.",
    ),
    "unknown-dependency": Rule(
        "A release depends on one that the repository does not define.",
        "`dependency not found` or `undefined release`, and the release never starts",
        "Correct the name and the namespace, or drop the dependency.",
    ),
    "shared-object": Rule(
        "Two releases own one object, so one is refused, or each undoes the other's work.",
        "`invalid ownership metadata`, `SharedResourceWarning`, or an object that keeps changing",
        "Leave the object to one of them.",
    ),
    "kind-not-provided": Rule(
        "No release defines a kind that one of them uses.",
        "`no matches for kind`, unless the cluster has the kind",
        "Install its CRD beforehand, or add the release that has it.",
    ),
    "state-runs-programs": Rule(
        "helmfile's state runs programs. Its hooks run only with --run-hooks, but `exec` always runs.",
        "none",
        "Read only state that you trust. If a `prepare` hook makes a chart or its values, pass --run-hooks.",
    ),
    "policy-rule-unused": Rule(
        "A rule of your policy matches no object of any release.",
        "none",
        "Correct the rule's `match`, or remove the rule.",
    ),
    "release-not-rendered": Rule(
        "A release could not be rendered, so its order is not checked.",
        "none",
        "Remove the obstacle that the message names, or pass its manifests with `--rendered`.",
    ),
}
