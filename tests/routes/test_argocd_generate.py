"""`postrender argocd generate`, in the environment that Argo CD gives a plugin."""

import json
import shutil

import pytest

from tests.lab.objects import manifest, parse
from tests.routes.support import EXAMPLES, hook_job, only, policy

pytestmark = pytest.mark.programs

GENERATE = ("postrender", "argocd", "generate")
ECHO = """\
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }}}
data:
  release: {{ .Release.Namespace }}/{{ .Release.Name }}
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  widgets: "{{ .Capabilities.APIVersions.Has "example.com/v1/Widget" }}"
  values: {{ toJson .Values | quote }}
"""
CRD = manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com")


@pytest.fixture
def application(shell):
    """Makes the shell of an Application whose source path is apps/shop, with these parameters."""
    shell.chart("repo/apps/shop", ECHO, hook_job())
    shell.write("outside/values.yaml", {"stolen": True})

    def make(path="apps/shop", **parameters):
        shapes = {str: "string", list: "array", dict: "map"}
        entries = [{"name": name, shapes[type(value)]: value} for name, value in parameters.items()]
        return shell.inside(f"repo/{path}").setting(
            ARGOCD_APP_NAME="team_shop",
            ARGOCD_APP_NAMESPACE="store",
            ARGOCD_APP_SOURCE_PATH=path,
            ARGOCD_APP_PARAMETERS=json.dumps(entries or None),
            KUBE_VERSION="1.33.2",
            KUBE_API_VERSIONS="example.com/v1,example.com/v1/Widget,v1",
        )

    return make


def echoed(plugin, name="app"):
    data = only(parse(plugin.output(*GENERATE)), "ConfigMap", name)["data"]
    return data | {"values": json.loads(data["values"])}


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_the_chart_sees_what_the_helm_source_would_show_it(application, helm):
    assert echoed(application().having(helm=helm)) == {
        "release": "store/shop",
        "kubernetes": "v1.33.2",
        "widgets": "true",
        "values": {},
    }


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_the_output_is_the_rewrite_for_argocd(shell, helm):
    chart = shell.having(helm=helm).inside(EXAMPLES / "policy-engine")
    piped = "helm template demo . -n demo --include-crds | postrender --target argocd -n demo"
    generated = chart.setting(ARGOCD_APP_NAME="demo", ARGOCD_APP_NAMESPACE="demo").output(*GENERATE)
    assert "sync-wave" in generated
    assert generated == chart.output("sh", "-c", piped)


def test_values_override_each_other_in_argo_cds_order(shell, application):
    shell.write("repo/shared/base.yaml", dict.fromkeys("abcd", "base"))
    shell.write("repo/apps/prod.yaml", dict.fromkeys("bcd", "prod"))
    plugin = application(
        valueFiles=["/shared/base.yaml", "../prod.yaml"],
        values="c: inline\nd: inline\nnote: café",
        set={"d": "x,y", "list": "{1,2}", "number": "3"},
        setString={"text": "3"},
        releaseName="other",
    )
    assert echoed(plugin)["release"] == "store/other"
    assert echoed(plugin)["values"] == {
        "a": "base",
        "b": "prod",
        "c": "inline",
        "d": "x,y",
        "list": [1, 2],
        "number": 3,
        "text": "3",
        "note": "café",
    }


def test_parameters_are_literal_unless_variables_are_asked_for(shell, application):
    """Argo CD expands nothing in a plugin's parameters, and stored Applications rely on that."""
    for name in ("$ARGOCD_APP_NAME.yaml", "[a].yaml", "a.yaml", "team_shop.yaml"):
        shell.write(f"repo/apps/shop/{name}", {name: True, "last": name})
    files = ["[a].yaml", "$ARGOCD_APP_NAME.yaml", "[a].yaml"]
    given = {"valueFiles": files, "set": {"a": "pa$$word"}, "setString": {"b": "$ARGOCD_APP_NAME$PATH"}}
    read = dict.fromkeys(files, True) | {"last": "[a].yaml"}
    assert echoed(application(**given))["values"] == read | {"a": "pa$$word", "b": "$ARGOCD_APP_NAME$PATH"}
    expanded = echoed(application(**given, expandVariables="true"))["values"]
    assert expanded == read | {"a": "pa$word", "b": "team_shop"}


def test_text_goes_into_the_inline_values_as_data(application):
    plugin = application(values="a: &one [x, '']\nb: *one", valuesAt={"/a/1": "it's\nc: d", "/e~1f": "1"})
    assert echoed(plugin)["values"] == {"a": ["x", "it's\nc: d"], "b": ["x", ""], "e/f": "1"}


def test_repairs_go_by_the_destinations_namespace(shell, application):
    account = manifest("v1", "ServiceAccount", "runner", "store")
    shell.chart("repo/apps/shop", hook_job(events="pre-install", serviceAccountName="runner"), account)
    repaired = application().output(*GENERATE)
    assert "argocd.argoproj.io/" in repaired
    assert application(namespace="elsewhere").output(*GENERATE) == repaired


def test_no_file_is_ignored_merely_because_argo_cd_did_not_send_it(application):
    plugin = application(valueFiles=["/shared/values.yaml"], ignoreMissingValueFiles="true")
    partial = plugin.setting(ARGOCD_APP_SOURCE_PATH="unsent/apps/shop")
    assert "manifest-generate-paths" in partial.refusal(*GENERATE)


@pytest.mark.parametrize(("skip", "count"), [("false", 1), ("true", 0)])
def test_crds_are_included_unless_skipped(shell, application, skip, count):
    shell.write("repo/apps/shop/crds/widgets.yaml", CRD)
    assert application(skipCrds=skip).output(*GENERATE).count("CustomResourceDefinition") == count


def test_an_applications_policy_wins_over_the_sidecars(shell, application):
    def limit(name, value):
        return shell.write(
            name, policy({"name": f"to-{value}", "match": {"kind": "Job"}, "backoffLimit": value})
        )

    def limit_with(**parameters):
        plugin = application(**parameters).setting(POSTRENDER_POLICY=str(limit("sidecar.yaml", 7)))
        return only(parse(plugin.output(*GENERATE)), "Job")["spec"]["backoffLimit"]

    limit("repo/policies/own.yaml", 9)
    assert (limit_with(), limit_with(policyFiles=["/policies"])) == (7, 9)
    assert limit_with(policyFiles=["/policies"], policy=limit("inline.yaml", 8).read_text()) == 8


@pytest.mark.parametrize("helm", ["helm", "helm3"])
@pytest.mark.parametrize("address", ["url", "oci_url"])
def test_a_remote_chart_takes_its_values_from_the_repository(shell, application, chart_server, helm, address):
    for version in ("1.0.0", "2.0.0"):
        shell.write("remote/values.yaml", {"version": version})
        chart_server.publish(shell, shell.chart("remote", ECHO, version=version))
    shell.write("repo/config/values.yaml", {"size": "large"})
    remote = {"repoURL": getattr(chart_server, address), "chart": "app", "version": "1.0.0"}
    plugin = application("config", valueFiles=["values.yaml"], **remote).setting(**chart_server.trust)
    assert echoed(plugin.having(helm=helm))["values"] == {"version": "1.0.0", "size": "large"}


@pytest.mark.parametrize("helm", ["helm", "helm3"])
def test_missing_dependencies_are_built(shell, application, chart_server, helm):
    chart_server.publish(shell, shell.chart("remote", ECHO, name="remote"))
    shell.chart("repo/library", ECHO, name="local")
    sources = {"remote": chart_server.url, "local": "file://../../library"}
    dependencies = [{"name": name, "version": "1.0.0", "repository": url} for name, url in sources.items()]
    shell.chart("repo/apps/shop", ECHO, dependencies=dependencies)
    output = application().having(helm=helm).setting(**chart_server.trust).output(*GENERATE)
    assert sorted(obj["metadata"]["name"] for obj in parse(output)) == ["app", "local", "remote"]


def test_hostile_text_stays_a_value(shell, application):
    name = '--post-renderer=x,"$(touch ran)".yaml'
    shell.write(f"repo/apps/shop/{name}", {"file": "read"})
    plugin = application(valueFiles=[name], set={"--values": "; touch ran #"})
    assert echoed(plugin)["values"] == {"file": "read", "--values": "; touch ran #"}
    assert not list(shell.folder.rglob("ran"))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"valueFiles": ["../../../outside/values.yaml"]}, "outside the repository"),
        ({"valueFiles": ["/../outside/values.yaml"]}, "outside the repository"),
        ({"valueFiles": ["/link/values.yaml"]}, "outside the repository"),
        ({"valueFiles": ["file:///values.yaml"]}, "a URL"),
        ({"valueFiles": ["Chart.yaml,../../../outside/values.yaml"]}, "does not exist"),
        ({"valueFiles": ["../../../outside/*"], "ignoreMissingValueFiles": "true"}, "outside the repository"),
        ({"valueFiles": ["/*/values.yaml"]}, "outside the repository"),
        ({"valueFiles": ["/{..,x}/*/values.yaml"]}, "no file matches"),
        ({"valueFiles": ["$values/a.yaml"], "ignoreMissingValueFiles": "true"}, "in another source"),
        ({"fileParameters": {"a": "/link/values.yaml"}}, "outside the repository"),
        ({"fileParameters": {"a=../../../outside/values.yaml,b": "Chart.yaml"}}, "in its name"),
        ({"kubeVersion": "--help"}, "kubeVersion is no version"),
        ({"values": "a: 1", "valuesAt": {"/a/b/c": "x"}}, "no place '/a/b/c'"),
        ({"policyFiles": ["../../../outside"]}, "outside the repository"),
        ({"policyFiles": ["/"]}, "the symbolic link link leads outside"),
        ({"releaseName": "--output-dir=written"}, "release name"),
        ({"releaseName": '{{ env "HOME" | base }}'}, "release name"),
        ({"repoURL": "file:///charts", "chart": "app", "version": "1"}, "https://"),
        ({"repoURL": "oci://127.0.0.1:1", "chart": "../outside", "version": "1"}, "name of a chart"),
        ({"chart": "app"}, "repoURL: it is missing"),
        ({"valuesFiles": ["a.yaml"]}, "Did you mean valueFiles?"),
        ({"valueFiles": "a.yaml"}, "under `array:`"),
        ({"set": {"a": "\0"}}, "must be text"),
        ({"skipCrds": "yes"}, '"true" or "false"'),
        ({"values": "a: ["}, "values-parameter.yaml"),
        ({"path": "apps"}, "no Chart.yaml"),
    ],
)
def test_a_bad_parameter_gives_a_message_and_no_manifests(shell, application, parameters, message):
    (shell.folder / "repo" / "link").symlink_to("../outside")
    assert message in application(**parameters).refusal(*GENERATE)


def test_a_chart_cannot_link_to_a_file_outside_the_repository(shell, application):
    (shell.folder / "repo/apps/shop/values.yaml").symlink_to("../../../outside/values.yaml")
    assert "apps/shop/values.yaml leads outside" in application().refusal(*GENERATE)


@pytest.mark.parametrize("key", ["repository", "Repository"])
def test_a_chart_cannot_depend_on_a_folder_outside_the_repository(shell, application, key):
    shell.chart("outside", ECHO, name="outside")
    dependency = {"name": "outside", "version": "1.0.0", key: "file://../../../outside"}
    shell.chart("repo/apps/shop", ECHO, dependencies=[dependency])
    assert "leads outside the repository" in application().refusal(*GENERATE)


def test_a_chart_that_fails_prunes_nothing(shell, application):
    shell.chart("repo/apps/shop", '{{ fail "no licence" }}')
    assert "no licence" in application().refusal(*GENERATE)


def test_a_chart_that_renders_nothing_passes_as_under_the_helm_source(shell, application):
    shell.chart("repo/apps/shop", "")
    assert parse(application().output(*GENERATE)) == []


def test_teardown_is_offered_as_a_parameter_that_switches_it_on(shell, application):
    shutil.copytree(EXAMPLES / "operator-teardown", shell.folder / "repo/mesh")
    plain = application("mesh").run(*GENERATE)
    assert ("PreDelete" in plain.stdout, "- {name: enable, array: [teardown]}" in plain.stderr) == (
        False,
        True,
    )
    assert "PreDelete" in application("mesh", enable=["teardown"]).output(*GENERATE)
    assert "enable" in application("mesh", enable=["everything"]).refusal(*GENERATE)


def test_the_sidecar_needs_no_home_directory(shell, application):
    nowhere = str(shell.write("a file", "") / "home")
    homes = dict.fromkeys(("HOME", "HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"), nowhere)
    assert echoed(application().setting(**homes))["release"] == "store/shop"
