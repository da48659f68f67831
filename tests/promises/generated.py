"""Random releases from a seed, and several ways of writing them down."""

import json
import random

import yaml

from tests import charts

EVENTS = [
    "pre-install",
    "pre-install,pre-upgrade",
    "post-install",
    "post-install,post-upgrade",
    "pre-delete",
    "post-delete",
    "test",
]
SECRET_VALUE = "c2VjcmV0LXZhbHVl"


def release(seed):
    """The objects, and what some of them need within their own chart without showing it."""
    pick = random.Random(seed)
    hooks, waves = pick.choice([0, 0.15, 0.4]), pick.choice([0, 0, 0.2])

    def marks(hook=hooks):
        chosen = {
            "source": pick.choice(["c/templates/a.yaml", "c/templates/a.yaml", "c/charts/s/templates/a.yaml"])
        }
        if pick.random() < hook:
            chosen |= {"hook": pick.choice(EVENTS), "weight": pick.choice([None, None, -1, 0, 3])}
            chosen["delete"] = pick.choice([None, None, "hook-succeeded"])
        chosen["wave"] = pick.randint(-2, 2) if pick.random() < waves else None
        return chosen | {"skip": "true" if pick.random() < 0.02 else None}

    def some(stem, most):
        return [f"{stem}{number}" for number in range(pick.randint(0, most))]

    def maybe(names, chance=0.4):
        return pick.choice(names) if names and pick.random() < chance else None

    accounts, secrets, claims, certificates = (
        some("sa", 2),
        some("secret", 2),
        some("claim", 1),
        some("tls", 2),
    )
    servers, jobs = some("server", 3), some("job", 3)
    objects = [charts.obj("ConfigMap", "settings", **marks(0))]
    objects += [data for name in accounts for data in charts.rbac(name, **marks())]
    objects += [charts.obj("Secret", name, data={"key": SECRET_VALUE}, **marks()) for name in secrets]
    objects += [charts.obj("PersistentVolumeClaim", name, **marks(hooks / 3)) for name in claims]
    objects += [
        charts.issuer("issuer", **marks(0)),
        *(charts.certificate(name, "issuer", **marks(0)) for name in certificates),
    ]
    titles = [*(f"Deployment/{name}" for name in servers), *(f"Job/{name}" for name in jobs)]

    def pod():
        used = {"account": maybe(accounts), "claim": maybe(claims, 0.3), "needs": maybe(titles, 0.15)}
        return used | {"secrets": list(filter(None, [maybe(secrets), maybe(certificates)]))}

    for name in servers:
        image = "istio/operator:1" if name == "server0" else "app:1"
        chosen = marks(0)
        objects.append(
            charts.deployment(name, image=image, spec={"paused": pick.random() < 0.05}, **pod(), **chosen)
        )
        objects.append(charts.service(name, 5432, **chosen))
    for name in jobs:
        command = f"nc -z {server} 5432" if (server := maybe(servers)) else "work"
        objects.append(charts.job(name, run=command, **pod(), **marks(0.8)))
    extras = [
        [charts.obj("IstioOperator", "mesh", **marks(0))],
        [charts.obj("Ingress", "public", **marks(0))],
        [charts.constraint_template(**marks(0)), charts.obj("Labels", "owner", **marks(0))],
        [charts.crd(**marks(0)), charts.obj("Widget", "widget", **marks())],
        [charts.webhook("guard", maybe(servers, 1) or "none", **marks(0))],
    ]
    objects += [data for extra in extras if pick.random() < 0.4 for data in extra]
    pick.shuffle(objects)

    def source(data):
        return charts.annotations_of(data)["postrenderer.helm.sh/postrender-filename"]

    home = next(source(data) for data in objects if data["kind"] == "ConfigMap")
    hidden = {
        charts.title(data): ["ConfigMap/settings"]
        for data in objects
        if data["kind"] == "Deployment" and source(data) == home
    }
    for data in objects:
        if (
            data["kind"] == "Job"
            and (command := charts.pod_of(data)["containers"][0]["command"][2]) != "work"
        ):
            hidden[charts.title(data)] = [f"Deployment/{command.split()[2]}", f"Service/{command.split()[2]}"]
    return objects, hidden


def _yaml(objects, **style):
    return "".join(
        "---\n" + yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, **style) for data in objects
    )


STYLES = {
    "indented": lambda objects: _yaml(objects, indent=5).encode(),
    "flow": lambda objects: _yaml(objects, default_flow_style=True, width=60).encode(),
    "mixed": lambda objects: _yaml(objects, default_flow_style=None).encode(),
    "json": lambda objects: "\n---\n".join(json.dumps(data, indent=1) for data in objects).encode(),
    "list": lambda objects: _yaml([{"apiVersion": "v1", "kind": "List", "items": objects}]).encode(),
    "windows": lambda objects: _yaml(objects).replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda objects: _yaml(objects).encode("utf-16"),
    "commented": lambda objects: _yaml(objects).replace("---\n", "---\n# nothing\n---\n# é\n").encode(),
}
