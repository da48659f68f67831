"""The public Flux repositories, with renders of public charts in place of their HelmReleases' own."""

import re

from tests.corpus import namespace_of, read_corpus

RENDERS = {
    "flux-example": {"cert-manager/cert-manager": "", "envoy-gateway-system/envoy-gateway": ""},
    "flux-cloud-native-ref": {
        "security/cert-manager": "",
        "infrastructure/cloudnative-pg": "",
        "envoy-gateway-system/envoy-gateway": "",
        "security/external-secrets": "",
        "keda/keda": "",
        "security/kyverno": "",
        "kube-system/metrics-server": "",
        "security/zitadel": "",
        "crossplane-system/crossplane": "wide/",
        "kube-system/external-dns": "wide/",
        "observability/grafana-operator": "wide/",
        "karpenter/karpenter": "wide/",
        "security/kyverno-policies": "wide/",
    },
}


def write_renders(repository, folder):
    for release, prefix in RENDERS[repository].items():
        namespace, name = release.split("/")
        own, text = namespace_of(f"{prefix}{name}.yaml"), read_corpus(f"{prefix}{name}.yaml").decode()
        text = re.sub(rf"(?m)(namespace: [\"']?){own}(?=[\"']?$)", rf"\g<1>{namespace}", text)
        text = re.sub(rf"(inject-ca-from[\w-]*: [\"']?){own}/", rf"\g<1>{namespace}/", text)
        (folder / namespace).mkdir(parents=True, exist_ok=True)
        (folder / f"{release}.yaml").write_text(text.replace(f".{own}.svc", f".{namespace}.svc"))
    return folder
