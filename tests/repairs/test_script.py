"""The file of shell functions, and the scripts that are cut from it."""

import itertools
import re
import subprocess
import sys
import zipfile

import pytest

from postrender.needs.waits import NAMESPACE_VARIABLE
from postrender.repairs.added import script as module
from postrender.repairs.added.script import DRY_RUN_VARIABLE, TOKEN_FOLDER, has_dry_run_guard, script
from tests.charts import constraint_template, obj, stream
from tests.programs import ROOT, program

PATH = "postrender/repairs/added/script.sh"
TEXT = (ROOT / PATH).read_text()
CODE = [line for line in TEXT.splitlines() if line and not line.lstrip().startswith("#")]
VERBS = re.findall(r"(?m)^try_(\w+)\(\)", TEXT)
VERB_SETS = [{verb} for verb in VERBS] + [set(VERBS)]
ENDINGS = [(True, 0), (True, 1), (False, 0)]

# What shellcheck says of a cut script, though not of the whole file.
LEFT_BEHIND = {
    "SC2034": "the verb that reads a variable is left out",
    "SC2154": "the verb that sets a variable is left out, and empty means unknown",
    "SC2119,SC2120": "the callers that give `requests` its optional arguments are left out",
}


def defined_in(source):
    return set(re.findall(r"(?m)^(\w+)\(\)", source))


def shellcheck(*arguments):
    command = [program("shellcheck"), "--norc", "--shell=sh", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.mark.programs
def test_shellcheck_passes_the_file():
    assert shellcheck(ROOT / PATH) == (0, "")


@pytest.mark.programs
def test_shellcheck_passes_the_scripts_with_every_ending(tmp_path):
    for number, (verbs, ending) in enumerate(itertools.product(VERB_SETS, ENDINGS)):
        (tmp_path / f"{number}.sh").write_text(script(verbs, *ending))
    excused = [*re.findall(r"shellcheck disable=(\w+)", TEXT), *LEFT_BEHIND]
    assert shellcheck(f"--exclude={','.join(excused)}", *tmp_path.iterdir()) == (0, "")


def test_every_directive_gives_its_reason():
    assert re.findall(r"# shellcheck (?!disable=SC\d+ # \S).*", TEXT) == []


def test_all_verbs_together_take_every_line_of_code_and_no_comment():
    assert [line.replace("way_out; ", "") for line in script(set(VERBS), True).splitlines()] == CODE


@pytest.mark.parametrize("verb", VERBS)
def test_a_script_defines_what_it_calls_and_no_other_verb(verb):
    for ending in ENDINGS:
        source = script({verb}, *ending)
        assert defined_in(source) == defined_in(TEXT) & set(re.findall(r"\w+(?=[ ;(])", source))
        assert {name for name in defined_in(source) if name.startswith("try_")} == {f"try_{verb}"}


def test_python_and_the_file_name_the_same_variables_and_folder():
    named = {value for name, value in vars(module).items() if name.endswith("_VARIABLE")}
    assert set(re.findall(r"POSTRENDER_\w+", TEXT)) == named | {NAMESPACE_VARIABLE}
    assert re.findall(r"-v files=(\S+)", TEXT) == [TOKEN_FOLDER]


def test_the_predicate_says_which_scripts_have_the_guard():
    guarded = [verb for verb in VERBS if DRY_RUN_VARIABLE in script({verb}, True)]
    assert (
        guarded
        == [verb for verb in VERBS if has_dry_run_guard({verb})]
        == ["free", "entrust", "delete", "drained"]
    )


def test_the_script_survives_variable_substitution():
    for ending in ENDINGS:
        assert re.findall(r"\$[{$]", script(set(VERBS), *ending)) == []


@pytest.mark.parametrize(("target", "adds_a_container"), [("argocd", True), ("all", False)])
def test_the_file_is_read_only_for_a_container(target, adds_a_container):
    watched = (
        "import sys; from postrender.pipeline import Options, render\n"
        "sys.addaudithook(lambda event, args: event == 'open' and print(args[0]))\n"
        "render(sys.stdin.buffer.read(), Options(sys.argv[1]))"
    )
    chart = stream(constraint_template(), obj("Labels", "l"))
    done = subprocess.run(
        [sys.executable, "-c", watched, target], input=chart, capture_output=True, check=True
    )
    assert done.stdout.count(b"script.sh") == adds_a_container


@pytest.mark.programs
def test_the_wheel_holds_the_file(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, capture_output=True, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert wheel.read(PATH).decode() == TEXT
