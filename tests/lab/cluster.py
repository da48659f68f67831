"""The lab as one test sees it."""

import itertools
import subprocess
from dataclasses import dataclass

from tests.lab.api import ignoring
from tests.lab.audit import Audit
from tests.lab.cleanup import remove_created
from tests.lab.node import Node
from tests.lab.objects import dig, manifest, name_of
from tests.lab.waiting import wait_for
from tests.programs import program

_serial = itertools.count(1)


@dataclass(frozen=True)
class Result:
    ok: bool
    stdout: str
    stderr: str

    def check(self):
        assert self.ok, self.stderr
        return self


class Cluster:
    def __init__(self, control_plane, folder, env):
        self.control_plane = control_plane
        self.folder = folder
        self.api = control_plane.api("tester")
        self.audit = Audit(control_plane.audit_log)
        self.node = Node(control_plane, folder / "node")
        self._env = env
        self._kubeconfig = control_plane.kubeconfig("tester")

    def namespace(self, name=None, level="restricted"):
        """Make a namespace that enforces a Pod Security level; without a name, one never used before."""
        name = name or f"lab-{next(_serial)}"
        if name in ("default", "kube-system"):
            return name
        self.wait_until_free(name)
        labels = {"pod-security.kubernetes.io/enforce": level}
        self.api.create(manifest("v1", "Namespace", name, metadata={"labels": labels}))
        wait_for(lambda: self.api.get("ServiceAccount", "default", name), "the default ServiceAccount")
        return name

    def wait_until_free(self, name):
        wait_for(lambda: not self.api.get("Namespace", name), f"an earlier namespace {name} to go")

    def run(self, *command, env=None, stdin=""):
        """Run a program in the lab's network, with the lab's kubeconfig."""
        lab = {"KUBECONFIG": str(self._kubeconfig), "KUBECACHEDIR": str(self.folder / "kube-cache")}
        done = subprocess.run(
            self.control_plane.network.inside(*command),
            env=(env or self._env) | lab,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=400,
        )
        return Result(done.returncode == 0, done.stdout, done.stderr)

    def kubectl(self, *arguments, stdin=""):
        return self.run(program("kubectl"), *arguments, stdin=stdin)

    def uids(self, objects, namespace):
        """The live UID of each of these objects by `Kind/name`; None for one that does not exist."""
        return {
            f"{obj['kind']}/{name_of(obj)}": dig(self.live(obj, namespace), "metadata", "uid")
            for obj in objects
        }

    def live(self, obj, namespace):
        return self.api.get(obj["kind"], name_of(obj), obj["metadata"].get("namespace", namespace))

    def survivors(self):
        """Every object that was made during this test and still exists."""
        found = []
        for path in sorted({write.path for write in self.audit.creations() if write.name}):
            with ignoring(404):
                found.append(self.api.request("GET", path))
        return found

    def close(self):
        try:
            self.node.close()
        finally:
            remove_created(self.control_plane.api("lab"), self.audit)
