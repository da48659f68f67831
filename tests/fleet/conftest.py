"""`postrender fleet` in a process of its own, with real programs on PATH and no cluster."""

import json
import subprocess
import sys
from typing import NamedTuple

import pytest

from tests.programs import ROOT, program


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def findings(self):
        """Of `check --format json`."""
        assert self.status != 2, self.err
        return json.loads(self.out)["findings"]


@pytest.fixture
def fleet(helm_env, tmp_path):
    """`fleet("check", path, programs=["helm"])`. Only git and the named programs are on PATH."""

    def run(*arguments, programs=("helm", "helmfile", "kustomize"), cwd=tmp_path, **variables):
        folder = tmp_path / f"bin-{'-'.join(programs)}"
        if not folder.exists():
            folder.mkdir()
            for name in (*programs, "git"):
                (folder / name).symlink_to(program(name))
        own = {"PATH": str(folder), "POSTRENDER_CACHE": str(tmp_path / "cache"), "PYTHONPATH": str(ROOT)}
        command = [sys.executable, "-m", "postrender", "fleet", *map(str, arguments)]
        env = helm_env | own | variables
        done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
        return Result(done.returncode, done.stdout, done.stderr)

    return run
