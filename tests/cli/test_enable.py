"""`--enable` and `--timeout`, and the findings that offer a repair which is off."""

import json

import pytest

from tests.charts import crd, deployment, istio_operator, job, obj, server, stream
from tests.views.samples import policy_file

CHARTS = {
    "deferral": ("crd-not-ready", "postrender/deferred", [crd(), obj("Widget", "w")]),
    "inlining": (
        "hook-needs-ordinary",
        "postrender/inlined",
        [*server("db", 5432), job("migrate", hook="pre-install", env={"DB": "db:5432"})],
    ),
    "teardown": ("operator-removed-first", "role: teardown", [istio_operator(), obj("IstioOperator", "m")]),
}
OPTIONS = "--target=helm-wait", "--namespace=ns"
each_repair = pytest.mark.parametrize("name", CHARTS)


def text_of(*names):
    return stream(*(CHARTS[name][2] for name in names)).decode()


def findings(cli, text, rule, *options):
    found = json.loads(cli("check", "--format=json", *options, stdin=text).out)["findings"]
    return [item for item in found if item["rule"] == rule]


@each_repair
def test_it_is_off_and_the_finding_has_the_words_that_switch_it_on(cli, name):
    rule, sign, _ = CHARTS[name]
    rendered = cli(*OPTIONS, stdin=text_of(name))
    assert sign not in rendered.out
    assert f"`--enable {name}`" in " ".join(rendered.err.split())
    (off,), (on,) = (findings(cli, text_of(name), rule, *OPTIONS, *more) for more in ([], ["--enable", name]))
    assert (off["fixable"], f"`--enable {name}`" in off["remedy"], on["fixable"]) == (False, True, True)


@each_repair
def test_an_option_a_variable_and_a_setting_give_the_same_output(cli, tmp_path, monkeypatch, name):
    wanted = cli(*OPTIONS, "--enable", name, stdin=text_of(name)).out
    assert CHARTS[name][1] in wanted
    on = policy_file(tmp_path, f"settings: {{{name}: true}}", "on.yaml")
    off = policy_file(tmp_path, f"settings: {{{name}: false}}", "off.yaml")
    for words in (["-p", on], ["-p", off, f"--enable={name}"], ["render", "-tflux", "--enable", name]):
        assert cli(*words, *OPTIONS, stdin=text_of(name)).out == wanted
    monkeypatch.setenv("POSTRENDER_ENABLE", name)
    assert cli(*OPTIONS, stdin=text_of(name)).out == wanted


@pytest.mark.parametrize(
    "words", [["--enable=deferral", "--enable=teardown"], ["--enable=teardown,deferral"]]
)
def test_only_what_is_named_is_switched_on(cli, words):
    output = cli(*OPTIONS, *words, stdin=text_of(*CHARTS)).out
    assert [name for name, (_, sign, _) in CHARTS.items() if sign in output] == ["deferral", "teardown"]


def test_the_offer_names_the_target_and_namespace_that_the_repair_needs(cli):
    (finding,) = findings(cli, text_of("deferral"), "crd-not-ready")
    assert "`--enable deferral --target helm --namespace NAMESPACE`" in finding["remedy"]


def test_a_repair_that_would_be_declined_is_not_offered(cli):
    text = stream(crd(), obj("Widget", "w"), deployment("web", needs="Widget/w")).decode()
    (finding,) = findings(cli, text, "crd-not-ready", *OPTIONS)
    assert "--enable" not in finding["remedy"]


@pytest.mark.parametrize("is_harmless", [True, False])
def test_teardown_is_offered_for_a_deferred_resource_only_if_it_would_delete_it(cli, tmp_path, is_harmless):
    kind = {"group": "example.com", "kind": "Widget", "finalizer": True, "harmlessFinalizer": is_harmless}
    policy = policy_file(tmp_path, f"kinds: [{json.dumps(kind)}]")
    text = stream(crd(annotations={"helm.sh/resource-policy": "keep"}), obj("Widget", "w")).decode()
    said = " ".join(cli(*OPTIONS, "--enable=deferral", "-p", policy, stdin=text).err.split())
    assert ("[left-behind]" in said, "`--enable teardown`" in said) == (True, is_harmless)


def test_a_timeout_gives_a_backoff_limit(cli, monkeypatch):
    text = stream(job("j", hook="pre-install")).decode()
    assert cli(stdin=text).out == text
    monkeypatch.setenv("POSTRENDER_TIMEOUT", "1m")
    assert "backoffLimit: 2" in cli(stdin=text).out
    assert "backoffLimit: 6" in cli("--timeout", "15m", stdin=text).out


@pytest.mark.parametrize("command", ["render", "check", "diff"])
@pytest.mark.parametrize(
    ("words", "way_out"),
    [
        (["--enable", "gates"], "Use deferral, inlining, teardown"),
        (["--timeout", "300"], "such as 5m"),
        (["--release-name", "My Release"], "lower-case"),
    ],
)
def test_a_wrong_value_is_refused(cli, command, words, way_out):
    status, out, err = cli(command, *words, stdin=text_of("deferral"))
    assert (status, out, words[0] in err, way_out in err) == (2, "", True, True)
