"""One pod's life on the stand-in node."""

import contextlib
import subprocess
import threading
import time
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path

from tests.lab.api import ApiError, ignoring
from tests.lab.objects import dig
from tests.lab.pod_inputs import NotYet, PodInputs, expand

RETRY_SECONDS = 0.3
RESTART_SECONDS = 2


@dataclass
class Run:
    """One start of one container. `real` tells a command that ran from an image that was only pretended."""

    namespace: str
    pod: str
    container: str
    real: bool
    log_file: Path
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    exit_code: int | None = None  # None while it runs, and when its pod was deleted under it

    @property
    def log(self):
        return self.log_file.read_text(errors="replace") if self.log_file.exists() else ""

    @property
    def seconds(self):
        return (self.ended or time.monotonic()) - self.started

    def __repr__(self):
        return f"{self.namespace}/{self.pod} [{self.container}] exit {self.exit_code}\n{self.log}".rstrip()


class Crash(Exception):
    """A pretended program exits with an error."""


class _Stopped(Exception):
    pass


class Pod:
    def __init__(self, node, manifest, address, folder):
        self.manifest = manifest
        self.name = manifest["metadata"]["name"]
        self.namespace = manifest["metadata"]["namespace"]
        self.spec = manifest["spec"]
        self.ready = False
        self.waiting_for = ""
        self.authority = node.authority  # signs what the pod serves, unless it mounts a certificate
        self.api = None  # with the pod's own token, once a stand-in program has started in it
        self._node = node
        self._inputs = PodInputs(node.api, manifest)
        self._address = address
        self._folder = folder
        self._volumes = {}
        self._statuses = {}
        self._stopping = threading.Event()

    def runs_image(self, pattern):
        return any(fnmatch(container["image"], pattern) for container in self.spec["containers"])

    def mounted_certificate(self):
        found = (f for f in self._volumes.values() if f and f.get("tls.crt") and f.get("tls.key"))
        return next(((files["tls.crt"], files["tls.key"]) for files in found), None)

    def stop(self):
        self._stopping.set()

    def live(self):
        """Run until the pod ends or is stopped."""
        try:
            with contextlib.suppress(_Stopped):
                self._report(self._run_containers())
        finally:
            self.ready = False

    def _run_containers(self):
        self._folder.mkdir(parents=True)
        self._report("Pending")
        for volume in self.spec.get("volumes", []):
            self._mount(volume)
        for container in self.spec.get("initContainers", []):
            if not self._run(container, "Pending"):
                return "Failed"
        while self._node.holds(self):
            self._sleep(0.1)
        if self.spec["restartPolicy"] == "Always":
            self._serve()
        results = [self._run(container, "Running") for container in self.spec["containers"]]
        return "Succeeded" if all(results) else "Failed"

    def _serve(self):
        for container in self.spec["containers"]:
            while self._attempt(container, real=False):
                self._sleep(self._node.restart_seconds)
            self._set_state(container, running={})
        self._report("Running")
        self._sleep(self._node.start_seconds)
        self.ready = True
        self._node.route()
        self._report("Running")
        self._stopping.wait()
        raise _Stopped

    def _run(self, container, phase):
        restarts = 0
        while True:
            self._set_state(container, restarts, running={})
            self._report(phase)
            exit_code = self._attempt(container, self._is_real(container))
            self._set_state(container, restarts, terminated={"exitCode": exit_code})
            if exit_code == 0 or self.spec["restartPolicy"] == "Never":
                return exit_code == 0
            restarts += 1
            self._sleep(self._node.restart_seconds)

    def _is_real(self, container):
        own = self._node.runs_chart_commands and self._node.sandbox.runs(container["image"])
        return own or container["name"].startswith("postrender-")

    def _attempt(self, container, real):
        env = self._patiently(self._inputs.environment, container)
        argv = container.get("command", ["curl"] if real else []) + container.get("args", [])
        argv = [expand(word, env) for word in argv]
        log_file = self._folder / f"{container['name']}.{len(self._node.runs)}.log"
        run = Run(self.namespace, self.name, container["name"], real, log_file)
        self._node.runs.append(run)
        try:
            run.exit_code = (
                self._execute(container, argv, env, run) if real else self._act(container, argv, env, run)
            )
        finally:
            run.ended = time.monotonic()
        return run.exit_code

    def _execute(self, container, argv, env, run):
        security = self.spec.get("securityContext", {}) | container.get("securityContext", {})
        assert self._node.sandbox.runs(container["image"]), f"the lab cannot run {container['image']}"
        assert security.get("runAsUser") or not security.get("runAsNonRoot"), (
            f"{run.container}: the image's user is not numeric, so runAsNonRoot needs runAsUser"
        )
        for volume in self.spec.get("volumes", []):
            self._mount(volume)  # a Secret may have been filled since the last attempt
        mounts = [
            (
                self._folder / "volumes" / mount["name"] / mount.get("subPath", ""),
                mount["mountPath"],
                self._volumes[mount["name"]] is None and not mount.get("readOnly"),
            )
            for mount in sorted(container.get("volumeMounts", []), key=lambda mount: mount["mountPath"])
        ]
        self._node.route()
        hosts = self._node.services.hosts_file(self.namespace)
        process = self._node.sandbox.start(argv, env, security, mounts, hosts, run.log_file)
        while not self._stopping.is_set():
            with contextlib.suppress(subprocess.TimeoutExpired):
                return process.wait(0.1)
        process.kill()
        process.wait()
        raise _Stopped

    def _act(self, container, argv, env, run):
        """Play an image that cannot run here: by its stand-in program, or else by succeeding."""
        try:
            self._patiently(self._node.before_start, self, env, argv)
        except Crash as crash:
            run.log_file.write_text(str(crash))
            return 1
        for pattern, stand_in in self._node.programs.items():
            if fnmatch(container["image"], pattern):
                self.api = self._node.api.with_token(self._patiently(self._inputs.token))
                try:
                    stand_in(self, argv)
                except ApiError as error:
                    run.log_file.write_text(str(error))
                    return 1
        return 0

    def _mount(self, volume):
        files = self._volumes[volume["name"]] = self._patiently(self._inputs.volume, volume)
        root = self._folder / "volumes" / volume["name"]
        root.mkdir(parents=True, exist_ok=True)
        for path, content in (files or {}).items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content)

    def _patiently(self, step, *arguments):
        while True:
            try:
                result = step(*arguments)
            except (NotYet, ApiError) as obstacle:
                self.waiting_for = str(obstacle)
                self._sleep(RETRY_SECONDS)
            else:
                self.waiting_for = ""
                return result

    def _sleep(self, seconds):
        if self._stopping.wait(seconds):
            raise _Stopped

    def _set_state(self, container, restarts=0, **state):
        self._statuses[container["name"]] = {
            "name": container["name"],
            "image": container["image"],
            "restartCount": restarts,
            "state": state,
        }

    def _report(self, phase):
        def statuses(key):
            known = (self._statuses.get(container["name"]) for container in self.spec.get(key, []))
            return [status | {"ready": self.ready} for status in known if status]

        now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        status = {
            "phase": phase,
            "podIP": self._address,
            "conditions": [{"type": "Ready", "status": str(self.ready), "lastTransitionTime": now}],
            "initContainerStatuses": statuses("initContainers"),
            "containerStatuses": statuses("containers"),
        }
        # The UID keeps the report off a newer pod of the same name.
        same_pod = {"uid": dig(self.manifest, "metadata", "uid")}
        with ignoring(404, 409):
            self._node.api.patch(self.manifest, {"metadata": same_pod, "status": status}, "status")
