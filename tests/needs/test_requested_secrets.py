"""Secrets that an annotation on an Ingress or a Gateway asks an issuer for."""

import pytest

from tests.charts import certificate, custom, deployment, issuer, load, obj, run

WEB = deployment("web", secrets=["tls"])
ISSUERS = [
    issuer("ca"),
    custom("cert-manager.io/v1", "ClusterIssuer", "ca"),
    custom("example.com/v1", "Signer", "ca"),
]


def ingress(**rest):
    return obj("Ingress", "door", spec={"tls": [{"hosts": ["a.test"], "secretName": "tls"}]}, **rest)


def gateway(**rest):
    listener = {"hostname": "a.test", "protocol": "HTTPS", "tls": {"certificateRefs": [{"name": "tls"}]}}
    return custom("gateway.networking.k8s.io/v1", "Gateway", "door", spec={"listeners": [listener]}, **rest)


@pytest.mark.parametrize("door", [ingress, gateway])
@pytest.mark.parametrize(
    ("marks", "signer"),
    [
        ({"issuer": "ca"}, "Issuer/ca"),
        ({"cluster-issuer": "ca"}, "ClusterIssuer/ca"),
        ({"issuer": "ca", "issuer-kind": "Signer", "issuer-group": "example.com"}, "Signer/ca"),
        ({"cluster-issuer": "elsewhere"}, None),
    ],
)
def test_the_pod_needs_the_issuer_ready_and_the_asker_only_to_exist(door, marks, signer):
    asker = door(annotations={f"cert-manager.io/{key}": value for key, value in marks.items()})
    result = run(ISSUERS, asker, WEB)
    graph, name = result.rendering.before.graph, f"{asker['kind']}/door"
    needs = {str(need.prerequisite): need.until for need in graph.needs if need.dependent.pod}
    assert needs == {name: "exists"} | ({signer: "ready"} if signer else {})
    assert not result.needs(name) and not graph.absent


def test_nothing_is_asked_for_without_the_annotation_or_beside_a_real_source():
    asker = ingress(annotations={"cert-manager.io/issuer": "ca"})
    assert run(ISSUERS, ingress(), WEB).needs("Deployment/web") == set()
    assert run(ISSUERS, asker, obj("Secret", "tls"), WEB).needs("Deployment/web") == {"Secret/tls"}
    assert run(ISSUERS, asker, certificate("tls", "ca"), WEB).needs("Deployment/web") == {"Certificate/tls"}


def test_an_issuer_in_a_later_wave_stops_only_a_pod_that_mounts_the_secret():
    objects = issuer("ca", wave=2), ingress(annotations={"cert-manager.io/issuer": "ca"})
    (finding,) = run(*objects, WEB, target="argocd").left("wave-order")
    assert "Deployment/web needs Issuer/ca" in finding
    assert not run(*objects, deployment("web"), target="argocd").left("wave-order")


@pytest.mark.parametrize("target", ["all", "helm", "flux", "argocd"])
def test_in_the_usual_chart_only_the_issuer_moves_ahead_of_a_refusal(target):
    result = run(issuer("ca"), ingress(annotations={"cert-manager.io/issuer": "ca"}), WEB, target=target)
    assert result.objects[1:] == load(result.raw)[1:] and not result.left()
    assert result.wave("Issuer/ca") == -(target in ("all", "argocd"))
