"""Helm 4 as a trial's deployer.

The chart is empty. A post-renderer supplies all but `crds/`, so the release stores it once, and hooks take
the same way into Helm as they do from postrender.
"""

import json
import shutil
import subprocess

from tests.lab.api import ignoring
from tests.lab.control_plane import GO_TUNING
from tests.lab.objects import holds, is_custom, manifest, name_of, parse
from tests.lab.relay import Relay
from tests.lab.waiting import wait_for
from tests.programs import program
from tests.trial.renders import deliverable

_MOST_STAGES = 3


class Helm:
    def __init__(self, cluster, watch, chart, versions, wait, renderer):
        """`renderer` is postrender's command, for the step in which it must see Helm's own; None if plain."""
        self._versions, self._renderer, self._wait = versions, renderer, ["--wait"] if wait else []
        self._cluster = cluster
        self._watch = watch
        self._chart = chart
        self._folder = folder = cluster.folder
        self._flags = [f"--namespace={chart.namespace}", "--timeout=30m"]
        self._installed = False
        self._env = GO_TUNING | {
            "HOME": str(folder),
            "HELM_DATA_HOME": str(folder / "data"),
            "KUBECONFIG": str(cluster.control_plane.kubeconfig("tester", port=Relay.port)),
        }
        self._authority = authority = cluster.control_plane.authority.certificate
        first = [document for document in next(iter(versions.values())) if document.in_crds_folder]
        self._hand_over_namespace()
        self._install_crds_folder(parse(deliverable(first, authority)))
        files = {
            "data/plugins/prepared/plugin.yaml": _plugin("prepared", shutil.which("cat")),
            "chart/Chart.yaml": json.dumps({"apiVersion": "v2", "name": "trial", "version": "0.1.0"}),
            "chart/templates/unused.yaml": json.dumps(manifest("v1", "ConfigMap", "unused")),
        }
        if renderer:
            files["data/plugins/postrender/plugin.yaml"] = _plugin("postrender", renderer[0])
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)

    def apply(self, step):
        documents = self._versions[step]
        if step == "rollback":
            return self._run("rollback", self._chart.release, "1", *self._wait)
        if step == "no-hooks":
            return self._deploy(documents, "--no-hooks", *self._wait, renderer=self._renderer)
        return self._deploy(documents, *self._wait)

    def apply_in_stages(self, step, settle):
        """As people do where Helm cannot install a chart at once: custom resources last, or no hooks."""
        documents, api = self._versions[step], self._cluster.api
        custom = [document for document in documents if any(map(is_custom, document.objects))]
        if not custom:
            return self._deploy(documents, "--no-hooks")
        outcome = self._deploy([document for document in documents if document not in custom])
        for _ in range(_MOST_STAGES):
            settle()
            served = set(api.kinds().values())
            later = [
                document for document in custom if any(o["kind"] not in served for o in document.objects)
            ]
            outcome = self._deploy([document for document in documents if document not in later])
            if not later and not outcome["error"]:
                return outcome
        return outcome | {"error": outcome["error"] or "a kind is never served"}

    def uninstall(self, cascade=True):
        flags = [] if cascade else ["--cascade=orphan"]
        return self._run("uninstall", self._chart.release, *flags, *self._wait)

    def _deploy(self, documents, *flags, renderer=None):
        file = self._folder / "manifests.yaml"
        text = deliverable([d for d in documents if not d.in_crds_folder], self._authority)
        file.write_text(text if text.strip() else "# Helm refuses an empty output.\n")
        arguments = ["render", file, *renderer[1:]] if renderer else [file]
        verb, self._installed = "upgrade" if self._installed else "install", True
        return self._run(
            *(verb, self._chart.release, self._folder / "chart", *flags, "--disable-openapi-validation"),
            f"--post-renderer={'postrender' if renderer else 'prepared'}",
            *(f"--post-renderer-args={argument}" for argument in arguments),
        )

    def _install_crds_folder(self, objects):
        """Without `--wait` Helm would not await these CRDs, and on a busy machine miss their kinds."""
        api = self._cluster.api
        for obj in objects:
            with ignoring(409):
                api.create(obj, self._chart.namespace)
        for crd in (obj for obj in objects if obj["kind"] == "CustomResourceDefinition"):
            wait_for(lambda crd=crd: holds(api.get(crd["kind"], name_of(crd)), "Established"), name_of(crd))

    def _hand_over_namespace(self):
        """Helm needs the namespace first, also where the chart has it as an object."""
        owner = {
            "labels": {"app.kubernetes.io/managed-by": "Helm"},
            "annotations": {
                "meta.helm.sh/release-name": self._chart.release,
                "meta.helm.sh/release-namespace": self._chart.namespace,
            },
        }
        with ignoring(409):
            self._cluster.api.create(manifest("v1", "Namespace", self._chart.namespace, metadata=owner))

    def _run(self, *arguments):
        network, log = self._cluster.control_plane.network, self._folder / "helm.log"
        start = self._watch.clock.now()
        log.write_text("")
        with log.open("a") as errors:
            process = subprocess.Popen(
                network.inside(program("helm"), *arguments, *self._flags),
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=errors,
            )
        network.servers.add(process.pid)
        try:
            ended = self._watch.until(lambda: process.poll() is not None)
        finally:
            network.servers.discard(process.pid)
            process.kill()
            process.wait()
        error = _error(process.returncode, log.read_text()) if ended else "hangs"
        return {"error": error, "seconds": self._watch.clock.now() - start}


def _plugin(name, command):
    plugin = {"apiVersion": "v1", "type": "postrenderer/v1", "name": name, "version": "0.1.0"}
    runtime = {"runtime": "subprocess", "runtimeConfig": {"platformCommand": [{"command": str(command)}]}}
    return json.dumps(plugin | runtime)


def _error(status, said):
    return (said[max(0, said.find("Error: ")) :] or f"exit status {status}") if status else ""
