"""What a custom resource's spec seems to name, where no policy lists the field.

An issuer or a secret store is Degraded without its credentials or its server, so they must move with it.
"""

import re
from collections.abc import Iterator

from postrender.kube.fields import dotted, strings, text
from postrender.kube.release import Release
from postrender.kube.resource import ObjectId, Resource
from postrender.needs.model import Cause, Need
from postrender.needs.products import finished
from postrender.needs.services import Services
from postrender.needs.survey import Survey
from postrender.stream import Path

_KINDS = {"secret": "Secret", "configmap": "ConfigMap", "serviceaccount": "ServiceAccount"}
_KIND_IN_KEY = re.compile("|".join(_KINDS))


def spec_mentions(survey: Survey) -> Iterator[Need]:
    release = survey.release
    for resource in release.custom:
        described = survey.policy.describe(resource.group, resource.kind)
        if described and "ready" not in described:
            continue
        for path, value in strings(resource.data.get("spec"), ("spec",)):
            reason = f"{dotted(path)} names it"
            mention = Need(resource, resource, "exists", Cause.MENTION, reason, path)
            for other in _servers(release, survey.services, resource, value):
                yield mention._replace(prerequisite=other)
            if not (target := _named_object(release, resource, path, value)):
                continue
            if found := release.find(target, resource):
                grants = (
                    release.account_grants(*target[2:], resource) if found.kind == "ServiceAccount" else []
                )
                for other in filter(None, (found, *(item for grant in grants for item in grant))):
                    yield mention._replace(prerequisite=other)
            elif (product := survey.products.objects.get(target)) and product.maker.id[:2] != resource.id[:2]:
                cause = Cause.PRODUCT if described else Cause.MENTION
                yield Need(
                    resource,
                    product.maker,
                    finished(product.maker),
                    cause,
                    f"it makes {target}; {reason}",
                    path,
                )


def _servers(release: Release, services: Services, resource: Resource, value: str) -> Iterator[Resource]:
    for mention in (
        services.mentioned(value, resource.namespace or release.namespace.name) if ":" in value else ()
    ):
        owner = mention.service.owner
        if (mention.port or mention.scheme) and owner is not resource:
            yield owner
            yield from release.backends(owner) if owner.core_kind == "Service" else ()


def _named_object(release: Release, resource: Resource, path: Path, value: str) -> ObjectId | None:
    """By the nearest key that says what kind is meant, as in `tokenSecretRef.name`."""
    keys = [step.lower() for step in path if isinstance(step, str)]
    if keys[-1] in ("key", "namespace"):
        return None
    kinds = _KIND_IN_KEY.findall(" ".join(keys[-3:]))
    namespace = text(resource.data, *path[:-1], "namespace") or resource.namespace
    return release.identify(_KINDS[kinds[-1]], namespace, value) if kinds else None
