"""The stand-in for the scheduler and the kubelet, which also gives the operators their turns."""

import ipaddress
import threading
import time
from fnmatch import fnmatch

from tests.lab import cloud
from tests.lab.api import ignoring
from tests.lab.audit import Changes
from tests.lab.control_plane import NODE_NAME
from tests.lab.objects import dig
from tests.lab.operators import cert_manager, certgen, gatekeeper, istio
from tests.lab.operators.operator import Operator
from tests.lab.pod import RESTART_SECONDS, Pod
from tests.lab.sandbox import Sandbox
from tests.lab.services import Services

# Endpoints may not be loopback addresses. Nothing is sent to these, and the lab has no route to them.
_POD_RANGE = ipaddress.ip_network("198.18.0.0/16")

_EXPOSED = ("services", "ingresses", "horizontalpodautoscalers", "deployments", "statefulsets")
_WORKLOADS = ("pods", "replicasets", "deployments", "statefulsets", "daemonsets", "jobs", "applications")
_NO_OPERATOR_READS = (
    *(name + part for name in _WORKLOADS for part in ("", "/status")),
    *("pods/binding", "serviceaccounts/token", "endpointslices", "controllerrevisions", "leases"),
    *("serviceaccounts", "roles", "rolebindings", "clusterroles", "clusterrolebindings", "configmaps"),
)
_LOOK_ANYWAY_SECONDS = 3

OPERATORS = {
    "*/gatekeeper:*": gatekeeper.reconcile,
    "*/cert-manager-controller:*": cert_manager.reconcile,
    "*/cert-manager-cainjector:*": cert_manager.inject_authorities,
    "*istio*/operator:*": istio.reconcile,
}
PROGRAMS = {
    "*/kube-webhook-certgen:*": certgen.main,
    "*/cert-manager-webhook:*": cert_manager.start_webhook,
}


class Node:
    def __init__(self, control_plane, folder):
        self.start_seconds = 1.0  # from a long-running container's start to its readiness
        self.operator_seconds = 0.5  # from an operator's seeing work to its doing it
        self.runs_chart_commands = True  # False: a chart's own containers on the curl image just succeed
        self.programs = dict.fromkeys(OPERATORS, self._start_operator) | PROGRAMS  # image: f(pod, argv)
        self.restart_seconds = RESTART_SECONDS
        self.before_start = lambda pod, env, argv: None  # of a pretended container; may raise NotYet or Crash
        self.runs = []

        self.api = control_plane.api("lab")
        self.authority = control_plane.authority
        self.sandbox = Sandbox(control_plane.network, folder / "image")
        self.services = Services(control_plane.network, self.api, folder / "hosts")
        self.changes = Changes(control_plane.audit_log)
        self._folder = folder
        self._pods = {}
        self._operators = []
        self._holds = {}
        self._threads = []
        self._errors = []
        self._closing = threading.Event()
        self._loops = [
            self._spawn(self._repeat, self._sync_pods, 0.15, ["pods"]),
            self._spawn(self._repeat, self.route, 0.5, ["services"]),
            self._spawn(self._repeat, lambda: cloud.provide(self.api), 1, _EXPOSED),
            self._spawn(self._give_operators_turns),
        ]

    def operate(self, reconcile, pod=None):
        """Add an operator with an administrator's rights: in a pod, or else from another release."""
        self._operators.append(Operator(pod, reconcile, self.api))

    def hold(self, pods, until=lambda: False):
        """Keep the main containers of the pods with matching names from starting."""
        self._holds[pods] = until

    def release(self, pods):
        del self._holds[pods]

    def slow(self, pods):
        """Start these pods only once a real command has failed or has waited for 2 s.

        That is late enough to hurt whatever does not wait, on a machine of any speed.
        """
        earlier = len(self.runs)

        def suffered(run):
            return run.real and (run.exit_code or run.seconds > 2)

        self.hold(pods, until=lambda: any(map(suffered, self.runs[earlier:])))

    def holds(self, pod):
        return any(fnmatch(pod.name, pods) and not until() for pods, until in list(self._holds.items()))

    def pods(self, name="*"):
        return [pod for pod in list(self._pods.values()) if fnmatch(pod.name, name)]

    def runs_of(self, pod="*", container="*"):
        return [run for run in self.runs if fnmatch(run.pod, pod) and fnmatch(run.container, container)]

    def route(self):
        self.services.sync(self.pods)

    def report(self):
        """What ran and what is stuck, for the message of a failing test."""
        waiting = [f"{pod.name} waits: {pod.waiting_for}" for pod in self.pods() if pod.waiting_for]
        refused = [f"{o.name} was refused: {o.last_error}" for o in self._operators if o.last_error]
        return "\n".join([*(repr(run) for run in self.runs if run.real or run.exit_code), *waiting, *refused])

    def close(self):
        self._closing.set()
        for thread in self._loops:
            thread.join()
        for pod in self.pods():
            pod.stop()
        for thread in self._threads:
            thread.join()
        self.services.close()
        if self._errors:
            raise self._errors[0]

    def _sync_pods(self):
        listed = {pod["metadata"]["uid"]: pod for pod in self.api.list("Pod")}
        leaving = {uid for uid, pod in listed.items() if "deletionTimestamp" in pod["metadata"]}
        gone = self._pods.keys() - (listed.keys() - leaving)
        for uid in gone:
            self._pods.pop(uid).stop()
        if gone:
            self.route()
        for uid, pod in listed.items():
            with ignoring(403, 404, 409):  # the pod or its namespace is going away
                if uid in leaving:
                    self._remove(pod)
                elif "nodeName" not in pod["spec"]:
                    self._admit(uid, pod)

    def _admit(self, uid, manifest):
        binding = {"metadata": {"name": manifest["metadata"]["name"]}, "target": {"name": NODE_NAME}}
        self.api.post(manifest, "binding", binding)
        address = str(_POD_RANGE[len(self._threads)])
        pod = self._pods[uid] = Pod(self, manifest, address, self._folder / "pods" / uid)
        self._spawn(pod.live)

    def _remove(self, pod):
        if dig(pod, "status", "phase") not in ("Succeeded", "Failed"):
            self.api.patch(pod, {"status": {"phase": "Failed"}}, "status")
        self.api.delete(pod, gracePeriodSeconds=0, preconditions={"uid": pod["metadata"]["uid"]})

    def _start_operator(self, pod, _argv):
        acts = [act for image, act in OPERATORS.items() if pod.runs_image(image)]
        self._operators += [Operator(pod, act, pod.api) for act in acts]

    def _give_operators_turns(self):
        while not self._closing.wait(0.25):
            for operator in list(self._operators):
                operator.take_turn(self.operator_seconds, self.changes.count(but=_NO_OPERATOR_READS))

    def _repeat(self, step, seconds, resources):
        """Take the step whenever one of the resources was written."""
        seen, due = None, 0
        while not self._closing.wait(seconds):
            count = self.changes.count(resources)
            if count != seen or time.monotonic() > due:
                seen, due = count, time.monotonic() + _LOOK_ANYWAY_SECONDS
                step()

    def _spawn(self, work, *arguments):
        def guarded():
            try:
                work(*arguments)
            except Exception as error:
                self._errors.append(error)

        thread = threading.Thread(target=guarded, daemon=True)
        self._threads.append(thread)
        thread.start()
        return thread
