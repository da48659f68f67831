"""The wheel and the sdist hold the built-in policies, and work away from the checkout."""

import shutil
import sys
import tarfile
import zipfile

import pytest

from tests.programs import ROOT
from tests.routes.support import EXAMPLES, copy_project

pytestmark = pytest.mark.programs

POLICIES = {path.relative_to(ROOT / "policies").as_posix() for path in (ROOT / "policies").rglob("*.yaml")}


def names_in(archive):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            return {name.partition("builtin_policies/")[2] for name in wheel.namelist()}
    with tarfile.open(archive) as sdist:
        return {name.partition("/policies/")[2] for name in sdist.getnames()}


@pytest.mark.parametrize("form", ["wheel", "sdist", "git"])
def test_an_installed_copy_gives_the_same_output_with_no_options(shell, form):
    clone = copy_project(shell.folder / "clone")
    if form == "git":
        shell.inside("clone").commit()
        package = f"git+{clone.as_uri()}"
    else:
        shell.inside("clone").output(sys.executable, "-m", "hatchling", "build", "-t", form, "-d", "../dist")
        (package,) = (shell.folder / "dist").iterdir()
        assert names_in(package) >= POLICIES
    shell.output("uv", "venv", "--python", sys.executable, "env")
    shell.output("uv", "pip", "install", "--python", "env", package)
    shutil.rmtree(clone)

    chart = shell.output("helm", "template", "demo", EXAMPLES / "policy-engine", "--include-crds")
    installed = shell.run("env/bin/postrender", stdin=None, input=chart)
    assert "SkipDryRunOnMissingResource" in installed.stdout, installed.stderr
    assert installed.stdout == shell.run("postrender", stdin=None, input=chart).stdout
