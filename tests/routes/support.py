"""A user's shell for the tests of the routes, and what Flux does with a HelmRelease's patches."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from tests.lab.objects import dig, manifest, parse
from tests.lab.waiting import wait_for
from tests.programs import ROOT, program

EXAMPLES = ROOT / "examples"
GIT_URL = "https://git.example/postrender.git"


@dataclass(frozen=True)
class Shell:
    """Runs commands in `folder`, with the programs that `having` names first on PATH."""

    folder: Path
    env: dict

    def having(self, **programs):
        """Keywords map a command to its program, as in `helm="helm3"`."""
        tools = Path(tempfile.mkdtemp(dir=self.env["TMPDIR"]))
        for command, name in programs.items():
            (tools / command).symlink_to(program(name))
        return self.setting(PATH=os.pathsep.join([str(tools), self.env["PATH"]]))

    def setting(self, **variables):
        return replace(self, env=self.env | variables)

    def inside(self, folder):
        return replace(self, folder=self.folder / folder)

    def run(self, *command, **options):
        """Runs in a session of its own, so that it has no terminal."""
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.run(
            list(map(str, command)),
            cwd=self.folder,
            env=self.env,
            encoding="utf-8",
            start_new_session=True,
            timeout=300,
            **(streams | options),
        )

    def output(self, *command):
        done = self.run(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def refusal(self, *command):
        """The message of a command that must fail cleanly."""
        done = self.run(*command)
        assert (done.returncode, done.stdout) == (2, ""), done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    def write(self, name, *contents):
        """Writes text as it is, and anything else as YAML documents."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = "---\n".join(c if isinstance(c, str) else yaml.safe_dump(c, sort_keys=False) for c in contents)
        path.write_bytes(text.encode())
        return path

    def chart(self, folder, *templates, **fields):
        self.write(f"{folder}/Chart.yaml", {"apiVersion": "v2", "name": "app", "version": "1.0.0"} | fields)
        self.write(f"{folder}/templates/all.yaml", *templates)
        return self.folder / folder

    def commit(self):
        git = (program("git"), "-c", "user.name=test", "-c", "user.email=test@localhost")
        for step in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=."]):
            self.output(*git, *step)


def copy_project(folder):
    """What a clone holds, less the tests and the manual."""
    for name in ("postrender", "policies", "scripts", "examples", "deploy"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("plugin.yaml", "pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder / name)
    return folder


def manual_blocks(page, language="sh"):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def policy(*rules):
    return {"apiVersion": "postrender/v1", "kind": "Policy", "rules": list(rules)}


def hook_job(name="migrate", events="post-install", **pod):
    container = {"name": "main", "image": "registry.example/app:1"}
    return manifest(
        "batch/v1",
        "Job",
        name,
        metadata={"annotations": {"helm.sh/hook": events}},
        spec={"template": {"spec": {"restartPolicy": "Never", "containers": [container]} | pod}},
    )


def helmrelease(name="demo", namespace="apps", **spec):
    source = {"kind": "GitRepository", "name": "fleet"}
    chart = {"spec": {"chart": "./chart", "reconcileStrategy": "Revision", "sourceRef": source}}
    spec = {"interval": "10m", "chart": chart} | spec
    return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, namespace, spec=spec)


def kustomize(objects, **kustomization):
    """The objects after kustomize. Raises AssertionError with its message if it fails."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in.yaml").write_text("".join(f"---\n{_json(obj)}\n" for obj in objects))
        Path(folder, "kustomization.yaml").write_text(_json({"resources": ["in.yaml"]} | kustomization))
        done = subprocess.run([program("kustomize"), "build", folder], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return parse(done.stdout)


def as_flux_does(spec, objects):
    """The objects after a HelmRelease's post-renderers."""
    hooks = [obj for obj in objects if dig(obj, "metadata", "annotations", "helm.sh/hook")]
    ordinary = [obj for obj in objects if not dig(obj, "metadata", "annotations", "helm.sh/hook")]
    strategy = spec.get("postRenderStrategy", "combined")
    result = hooks if strategy == "nohooks" else []
    for stream in {"combined": [objects], "separate": [ordinary, hooks], "nohooks": [ordinary]}[strategy]:
        for renderer in spec.get("postRenderers", []) if stream else []:
            stream = kustomize(stream, **renderer["kustomize"])
        result = result + stream
    return result


def with_post_renderers(shell, spec):
    """A shell whose Helm 4 has the plugin `flux`, which is flux/run: one kustomize for each entry."""
    steps = ["cat"]
    for number, renderer in enumerate(spec.get("postRenderers", [])):
        shell.write(f"flux/{number}/kustomization.yaml", {"resources": ["in.yaml"]} | renderer["kustomize"])
        steps += [f">{number}/in.yaml\nkustomize build {number}"]
    shell.write("flux/run", f'#!/bin/sh\nset -e\ncd "$(dirname "$0")"\n{" ".join(steps)}\n').chmod(0o755)
    runtime = {"platformCommand": [{"command": "${HELM_PLUGIN_DIR}/run"}]}
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": "flux", "version": "1.0.0"}
    shell.write("flux/plugin.yaml", plugin | {"runtime": "subprocess", "runtimeConfig": runtime})
    shell.output("helm", "plugin", "install", "./flux")
    return shell.having(kustomize="kustomize")


def comparable(objects):
    """In a fixed order, and without the empty annotations that kustomize drops."""

    def tidy(obj):
        metadata = {key: value for key, value in obj["metadata"].items() if value or key != "annotations"}
        return obj | {"metadata": metadata}

    return sorted(
        map(tidy, objects),
        key=lambda obj: (obj["apiVersion"], obj["kind"], json.dumps(obj["metadata"], sort_keys=True)),
    )


def only(objects, kind, name=None):
    (found,) = (obj for obj in objects if obj["kind"] == kind and name in (None, obj["metadata"].get("name")))
    return found


def _json(value):
    return json.dumps(value, ensure_ascii=False)


def in_the_lab(cluster, shell, block):
    wait_for(lambda: not cluster.api.get("Namespace", "demo"), "an earlier test's namespace to go")
    cluster.run("sh", "-ec", f'cd "$0"\n{block}', shell.folder, env=shell.env).check()
