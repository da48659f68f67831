"""A web shop's platform, whose order has some of every fault. docs/fleet.png shows it.

`python -m tests.fleet.shop DIR` writes it as a helmfile repository, with its manifests in DIR/rendered.
"""

import sys
from pathlib import Path

import yaml

from tests.charts import (
    certificate,
    cluster_rbac,
    constraint_template,
    crd,
    custom,
    deployment,
    issuer,
    job,
    obj,
    server,
    stream,
    webhook,
)


def _operator(name, group, *kinds):
    plurals = [f"{kind.lower()}s" for kind in kinds]
    return [
        *(crd(kind, group) for kind in kinds),
        *cluster_rbac(name, [{"apiGroups": [group], "resources": plurals, "verbs": ["watch", "update"]}]),
        *server(name, 443, account=name),
        webhook(name, name, group, plurals),
    ]


def _service(name, *uses):
    store = {"secretStoreRef": {"kind": "ClusterSecretStore", "name": "vault"}}
    parts = {
        "tls": certificate(f"{name}-tls", "letsencrypt"),
        "metrics": custom("monitoring.coreos.com/v1", "ServiceMonitor", name),
        "secrets": custom("external-secrets.io/v1", "ExternalSecret", name, spec=store),
        "topic": custom("kafka.strimzi.io/v1", "KafkaTopic", name),
        "scaler": custom("keda.sh/v1", "ScaledObject", name),
    }
    migration = {db: job(f"{name}-migrate", env={"DB": f"{db}:5432"}) for db in uses if db.endswith("-db")}
    return [*server(name), *((parts | migration)[use] for use in uses)]


def _database(name):
    return [custom("postgresql.cnpg.io/v1", "Cluster", f"{name}-main"), *server(name, 5432)]


RELEASES = {
    "cert-manager": _operator("cert-manager", "cert-manager.io", "Certificate", "Issuer"),
    "prometheus": _operator("prometheus", "monitoring.coreos.com", "ServiceMonitor"),
    "external-secrets": _operator("secrets", "external-secrets.io", "ExternalSecret", "ClusterSecretStore"),
    "cloudnative-pg": _operator("cloudnative-pg", "postgresql.cnpg.io", "Cluster"),
    "strimzi": _operator("strimzi", "kafka.strimzi.io", "Kafka", "KafkaTopic"),
    "keda": _operator("keda", "keda.sh", "ScaledObject"),
    "gatekeeper": [
        *_operator("gatekeeper", "templates.gatekeeper.sh", "ConstraintTemplate"),
        webhook("constraints", "gatekeeper", "constraints.gatekeeper.sh", ["*"]),
    ],
    "policy-templates": [constraint_template()],
    "policies": [obj("Labels", "team")],
    "issuers": [issuer("letsencrypt")],
    "vault-store": [custom("external-secrets.io/v1", "ClusterSecretStore", "vault")],
    "kafka": [custom("kafka.strimzi.io/v1", "Kafka", "events")],
    "orders-db": _database("orders-db"),
    "catalog-db": _database("catalog-db"),
    "users-db": _database("users-db"),
    "ingress-nginx": _service("ingress-nginx", "metrics"),
    "loki": _service("loki", "metrics"),
    "grafana": _service("grafana", "tls", "metrics"),
    "redis": [deployment("redis")],
    "keycloak": _service("keycloak", "tls", "secrets", "users-db"),
    "orders": _service("orders", "metrics", "secrets", "topic", "orders-db"),
    "catalog": _service("catalog", "metrics", "secrets", "catalog-db"),
    "payments": _service("payments", "tls", "metrics", "secrets", "orders-db"),
    "cart": _service("cart", "metrics"),
    "search": _service("search", "metrics", "catalog-db"),
    "mailer": _service("mailer", "secrets", "scaler"),
    "storefront": _service("storefront", "tls", "metrics"),
    "admin": _service("admin", "tls", "secrets"),
    "fraud-check": None,
}
_AFTER = {
    "policy-templates": "gatekeeper",
    "policies": "gatekeeper",
    "issuers": "cert-manager",
    "vault-store": "external-secrets",
    "kafka": "strimzi",
    "orders-db": "cloudnative-pg",
    "catalog-db": "cloudnative-pg",
    "users-db": "cloudnative-pg",
    "ingress-nginx": "prometheus",
    "loki": "prometheus",
    "grafana": "prometheus cert-manager",
    "keycloak": "cert-manager external-secrets users-db",
    "orders": "prometheus external-secrets strimzi orders-db",
    "catalog": "prometheus external-secrets catalog-db",
    "payments": "prometheus external-secrets orders-db",
    "cart": "prometheus redis",
    "search": "prometheus catalog-db",
    "mailer": "external-secrets keda",
    "storefront": "prometheus cert-manager catalog",
    "admin": "cert-manager external-secrets",
    "fraud-check": "payments",
}
AFTER = [(name, other) for name, others in _AFTER.items() for other in others.split()]
HASTY = ["keda"]


def write(folder):
    (folder / "rendered").mkdir(parents=True)
    entries = []
    for name, objects in RELEASES.items():
        own = {"needs": _AFTER.get(name, "").split(), "wait": name not in HASTY}
        own["disableValidationOnInstall"] = True
        entries.append({"name": name, "namespace": "ns", "chart": f"shop/{name}", **own})
        if objects:
            (folder / "rendered" / f"{name}.yaml").write_bytes(stream(*objects))
    state = {"helmDefaults": {"waitForJobs": True, "deleteWait": True}, "releases": entries}
    (folder / "helmfile.yaml").write_text(yaml.safe_dump(state, sort_keys=False))


if __name__ == "__main__":
    write(Path(sys.argv[1]))
