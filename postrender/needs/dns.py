"""Names within the cluster, as the musl of our container resolves them.

Unlike glibc, musl never tries the search list for a name with at least `ndots` dots. So `db.app.svc`,
which needs that list, does not resolve in a pod with `ndots: 2`, although `db` does.
"""

import re

from postrender.kube import Resource, mappings, text
from postrender.kube.annotations import go_integer
from postrender.kube.fields import as_text

_KUBERNETES_NDOTS = 5
_HOST = r"(https?://)?([^:/?]*)(.*)"


def resolvable(address: str, client: Resource) -> str | None:
    """`host:port` or a URL, with the longest form of its host that resolves; None if none does."""
    parts = re.fullmatch(_HOST, address, re.DOTALL)
    assert parts
    scheme, host, rest = parts[1] or "", parts[2], parts[3]
    forms = [host]
    if host.endswith(".svc"):
        forms.append(host.removesuffix(".svc"))
        forms.append(forms[-1].removesuffix(f".{client.namespace}"))
    elif "." in host or host == "localhost" or host.startswith("["):
        return address
    ndots = _ndots(client)
    return next((scheme + form + rest for form in forms if form.count(".") < ndots), None)


def _ndots(client: Resource) -> int:
    options = mappings(client.pod.spec, "dnsConfig", "options") if client.pod else []
    stated = [go_integer(as_text(item.get("value"))) for item in options if text(item, "name") == "ndots"]
    return _KUBERNETES_NDOTS if not stated or stated[-1] is None else stated[-1]
