"""Real Argo CD renders each Application as a Helm source, and again as `argocd convert` rewrites it.

Every mechanism is off, so the manifests must be equal. One Argo CD serves all cases, and syncs none.
"""

import contextlib
import json

import pytest

from postrender.policy.format import MECHANISMS
from tests.lab.argocd import ArgoCD
from tests.lab.objects import manifest, name_of, parse, secret
from tests.routes.chart_server import LOGIN, ChartServer
from tests.routes.support import comparable, hook_job, only, policy

pytestmark = pytest.mark.cluster

ECHO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }}}
data:
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  widgets: "{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}"
  deployments: "{{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}"
  values: {{ toJson .Values | quote }}
"""
LAYERS = ["a.yaml", "z.yaml", "m/b.yaml", "m/n/c.yaml", "m-x/d.yaml", ".hidden.yaml"]
AWKWARD = 'it\'s "quoted": #1,\\n $HOME {a}\nsecond: line'


def write_repository(shell):
    shell.chart("repo/chart", ECHO, hook_job(), hook_job("probe", "test"))
    crd = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com")
    shell.write("repo/chart/crds/widgets.yaml", crd)
    shell.write("repo/chart/values.schema.json", json.dumps({"properties": {"size": {"type": "integer"}}}))
    shell.write("repo/chart/large.yaml", {"size": 9})
    shell.write("repo/shared/variables.yaml", {"file": "$ARGOCD_APP_NAME"})
    shell.write("repo/shared/note, 1.txt", AWKWARD)
    shell.write("repo/plain/a.yaml", manifest("v1", "ConfigMap", "plain"))
    # Every two files share a key, so the values tell their whole order.
    for name in LAYERS:
        shell.write(f"repo/layers/{name}", {" ".join(sorted([name, other])): name for other in LAYERS})


def assignments(values, **more):
    return [{"name": name, "value": value} | more for name, value in values.items()]


OPTIONS = {
    "no-options": None,
    "variables": {
        "valueFiles": ["/shared/${ARGOCD_APP_NAME}.yaml"],
        "values": "inline: $ARGOCD_APP_NAME",
        "parameters": assignments(
            {
                "app": "$ARGOCD_APP_NAME ${ARGOCD_APP_NAMESPACE} $ARGOCD_APP_PROJECT_NAME",
                "source": "$ARGOCD_APP_SOURCE_REPO_URL $ARGOCD_APP_SOURCE_PATH",
                "others": "a$$b|$HOME|$KUBE_VERSION|$ARGOCD_APP_PARAMETERS|$1x|$*|${}|$é|$ |${open|$",
            }
        )
        + assignments(
            {"at": "$ARGOCD_APP_REVISION_SHORT $ARGOCD_APP_SOURCE_TARGET_REVISION"}, forceString=True
        ),
    },
    "precedence": {
        "valueFiles": ["large.yaml"],
        "valuesObject": {"size": 1, "a": 1, "b": 1, "c": 1, "text": AWKWARD, "face": "😀", "big": 12345678},
        "parameters": assignments({"a": "first"})
        + assignments({"a": "2", "b": "2", "list": "{1,2}", "comma": "x,y", r"dotted\.key": ""})
        + assignments({"b": "3", "c": "3"}, forceString=True),
        "fileParameters": [{"name": "c", "path": "../shared/note, 1.txt"}],
    },
    "deep-pattern": {"valueFiles": ["/layers/**/*.yaml"]},
    "patterns": {"valueFiles": ["/layers/{z,m*/[^b]}*.yaml", "../layers/*.yaml", "/layers/a.yaml"]},
    "ignore-missing": {"valueFiles": ["no.yaml", "no/*.yaml", "large.yaml"], "ignoreMissingValueFiles": True},
    "release-name": {"releaseName": "other"},
    "namespace": {"namespace": "elsewhere"},
    "kube-version": {"kubeVersion": "v1.29.3-gke.1"},
    "api-versions": {"apiVersions": ["example.com/v1/Widget"]},
    "skip-crds": {"skipCrds": True},
    "skip-tests": {"skipTests": True},
    "skip-schema": {"values": "size: large", "skipSchemaValidation": True},
}
FAILURES = {
    "missing-file": ({"valueFiles": ["no.yaml"]}, "no.yaml"),
    "against-schema": ({"values": "size: large"}, "size"),
}


def spec_of(*sources):
    destination = {"server": "https://kubernetes.default.svc", "namespace": "store"}
    own = {"sources": list(sources)} if len(sources) > 1 else {"source": sources[0]}
    return {"project": "default", "destination": destination} | own


def application_set(name, source, is_go):
    spec = {
        "goTemplate": is_go,
        "generators": [
            {"list": {"elements": [{"text": AWKWARD, "file": "large", "app": "$ARGOCD_APP_NAME"}]}}
        ],
        "syncPolicy": {"preserveResourcesOnDeletion": True},
    }
    text, file, app = (f"{{{{ .{key} }}}}" if is_go else f"{{{{{key}}}}}" for key in ("text", "file", "app"))
    helm = {
        "valueFiles": [f"{file}.yaml"],
        "valuesObject": {"a/b": {"hosts": ["fixed", f"<{text}>"]}, "number": 1},
        "parameters": assignments({"app": app}),
    }
    spec["template"] = {"metadata": {"name": name}, "spec": spec_of(source | {"helm": helm})}
    return manifest("argoproj.io/v1alpha1", "ApplicationSet", name, "argocd", spec=spec)


def originals(url, server):
    git = {"repoURL": url, "targetRevision": "main"}
    local, lender = git | {"path": "chart"}, git | {"ref": "values"}
    packed = {"chart": "app", "targetRevision": "1.0.0"}
    own = {"helm": {"valueFiles": ["large.yaml"], "parameters": assignments({"at": "$ARGOCD_APP_REVISION"})}}
    lent = {
        "valueFiles": ["$values/layers/*.yaml"],
        "fileParameters": [{"name": "note", "path": "$values/shared/note, 1.txt"}],
    }
    registry, private_registry = (
        at.removeprefix("oci://") for at in (server.oci_url, server.private_oci_url)
    )
    helms = OPTIONS | {name: helm for name, (helm, _) in FAILURES.items()}
    specs = {name: spec_of(local | ({"helm": helm} if helm else {})) for name, helm in helms.items()} | {
        "private-chart": spec_of(packed | own | {"repoURL": server.private_url, "targetRevision": "1.*"}),
        "private-registry": spec_of(packed | own | {"repoURL": private_registry}),
        "no-login": spec_of(packed | {"repoURL": f"{server.private_url}/unregistered"}),
        "chart-and-values": spec_of(packed | {"repoURL": server.url, "helm": lent}, lender),
        "registry-and-values": spec_of(
            lender | {"path": "plain"}, packed | {"repoURL": registry, "helm": lent}
        ),
        "folder-and-values": spec_of(lender, local | {"helm": lent}),
    }
    apps = [manifest("argoproj.io/v1alpha1", "Application", n, "argocd", spec=s) for n, s in specs.items()]
    return [
        *apps,
        application_set("go-template", local, True),
        application_set("plain-template", local, False),
    ]


def register(cluster, name, url, **more):
    entries = {"type": "helm", "name": name, "url": url.removeprefix("oci://")} | more
    labels = {"labels": {"argocd.argoproj.io/secret-type": "repository"}}
    data = {key: value.encode() for key, value in entries.items()}
    cluster.api.create(secret(name, "argocd", data, metadata=labels))


def rendered(argocd, objects, put, by_plugin):
    """By name, the manifests or the error."""
    for obj in objects:
        put(obj)
    found = {name: argocd.manifests(name, by_plugin) for name in map(name_of, objects)}
    return {name: comparable(one) if isinstance(one, list) else one for name, one in found.items()}


def test_a_converted_application_gets_the_manifests_of_the_original(cluster, shell, tmp_path_factory):
    write_repository(shell)
    with contextlib.ExitStack() as stack:
        server = ChartServer(tmp_path_factory.mktemp("charts"), cluster.control_plane.network)
        stack.callback(server.close)
        server.publish(shell, shell.folder / "repo/chart")
        off = shell.write("off.yaml", policy() | {"settings": dict.fromkeys(MECHANISMS, False)})
        env = shell.env | server.trust | {"POSTRENDER_POLICY": str(off)}
        argocd = ArgoCD(cluster, tmp_path_factory.mktemp("argocd"), env)
        stack.callback(argocd.close)
        argocd.start_applicationset_controller()
        register(cluster, "private", server.private_url, **LOGIN)
        register(cluster, "private-registry", server.private_oci_url, enableOCI="true", **LOGIN)
        register(cluster, "registry", server.oci_url, enableOCI="true")

        url = argocd.commit("repo", shell.folder / "repo")
        before = originals(url, server)
        shell.write("apps.yaml", *before)
        options = (f"--repo={url}=repo", "--public=*127.0.0.1*")
        after = parse(shell.output("postrender", "argocd", "convert", "apps.yaml", *options))
        assert all('"name": "postrender"' in json.dumps(obj) for obj in after)
        native = rendered(argocd, before, cluster.api.create, by_plugin=False)
        ours = rendered(argocd, after, argocd.respecify, by_plugin=True)

    for name, cause in ({name: cause for name, (_, cause) in FAILURES.items()} | {"no-login": "401"}).items():
        assert cause in native.pop(name)
        assert cause in ours.pop(name)
    assert [pair for pair in (*native.items(), *ours.items()) if isinstance(pair[1], str)] == []
    for name in native:
        assert ours[name] == native[name], name

    def effect(name):
        data = only(native[name], "ConfigMap", "app")["data"]
        return data | {"release": data["release"].replace(name, ""), "objects": len(native[name])}

    assert [name for name in native if effect(name) == effect("no-options")] == ["no-options"]
    assert json.loads(effect("go-template")["values"])["a/b"]["hosts"][1] == f"<{AWKWARD}>"
