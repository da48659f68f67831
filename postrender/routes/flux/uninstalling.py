"""Tells the planner how Flux will uninstall the release, which no hook can see."""

from postrender.kube.annotations import RESOURCE_POLICY
from postrender.policy import Policy
from postrender.policy.model import Part
from postrender.routes.flux.helmrelease import HelmRelease


def with_uninstall_settings(policy: Policy, release: HelmRelease) -> Policy:
    """What the HelmRelease states is what will happen, so it wins over a policy file."""
    settings = dict(policy.setting_parts)
    if field := release.spec["uninstall"]["deletionPropagation"]:
        propagation = field.one_of("background", "foreground", "orphan") or "background"
        settings["deletionPropagation"] = Part(propagation, field.document, field.path, built_in=False)
    # Flux sets it on every object after the patches. Helm keeps an object for any value, even an empty one.
    if field := release.spec["commonMetadata"]["annotations"][RESOURCE_POLICY]:
        settings["resourcePolicy"] = Part(field.text() or "empty", field.document, field.path, built_in=False)
    return Policy(settings, policy.kinds, policy.rules)
