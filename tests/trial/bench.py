"""One control plane, on which arms run one after another."""

import contextlib
import json
import os
import shutil
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from tests.lab.argocd import ArgoCD
from tests.lab.audit import Audit
from tests.lab.cleanup import wipe
from tests.lab.cluster import Cluster
from tests.lab.control_plane import ControlPlane
from tests.lab.objects import dig, holds, manifest
from tests.lab.relay import Relay
from tests.lab.surroundings import Surroundings
from tests.lab.waiting import wait_for
from tests.trial import inventory
from tests.trial.argocd import Argo
from tests.trial.belongings import Belongings
from tests.trial.helm import Helm
from tests.trial.renders import Chart, objects_of
from tests.trial.watch import Watch


@dataclass(frozen=True)
class Arm:
    """One life of a release. `steps` holds (name, documents), with None for an uninstall's documents."""

    chart: Chart
    deployer: str
    plain: list  # the plain chart's objects
    surroundings: Surroundings
    steps: tuple
    renderer: list | None = None  # postrender's command
    is_staged: bool = False  # plain Helm cannot install the chart at once


class Bench:
    def __init__(self, folder):
        self._parent = folder
        self._stack = contextlib.ExitStack()
        self._plane = self._argocd = None
        self._arms = 0

    def run(self, arm):
        """The outcome of each step that was reached. A bench that breaks is rebuilt for the next arm."""
        try:
            self._prepare(arm.deployer)
            start, audit = time.monotonic(), Audit(self._plane.audit_log)
            folder = Path(tempfile.mkdtemp(dir=self._folder))
            cluster = Cluster(self._plane, folder, self._env())
            with contextlib.closing(cluster.node):
                watch = Watch(cluster, self._relay)
                steps = self._live_through(arm, cluster, watch)
        except BaseException:
            self.close()
            raise
        try:
            wipe(self._plane.api("lab"), audit)
            shutil.rmtree(folder)
        except AssertionError:
            self.close()
        watch.clock.now()
        cost = {"wall": round(time.monotonic() - start, 1), "processor": round(watch.clock.worked, 1)}
        return {"chart": arm.chart.name, "deployer": arm.deployer, "cost": cost, "steps": steps}

    def close(self):
        self._stack.close()
        self._plane = self._argocd = None
        self._arms = 0

    def _prepare(self, deployer):
        # The servers grow and slow down with every kind that they have seen.
        if self._arms >= 25 or (self._argocd and deployer != "argocd"):
            self.close()
        self._arms += 1
        if not self._plane:
            self._folder = Path(self._stack.enter_context(tempfile.TemporaryDirectory(dir=self._parent)))
            self._plane = self._stack.enter_context(contextlib.closing(ControlPlane(self._folder)))
            self._relay = self._stack.enter_context(contextlib.closing(Relay(self._plane)))
        if deployer == "argocd" and not self._argocd:
            self._start_argocd()
        wait_for(self._relay.paused, "Argo CD to forget the last arm's CRDs", 600)

    def _start_argocd(self):
        host = SimpleNamespace(control_plane=self._plane, api=self._plane.api("tester"))
        argocd = ArgoCD(
            host,
            self._folder / "argocd",
            self._env(),
            plugin_helm=None,
            stock_crd_health=True,
            port=Relay.port,
        )
        self._argocd = self._stack.enter_context(contextlib.closing(argocd))
        # A controller that has never synced does not find a kind whose CRD is in the same wave.
        first = argocd.application(
            "first", {"a.json": json.dumps(manifest("v1", "ConfigMap", "first"))}, "default"
        )
        first.sync()
        first.delete()

    def _env(self):
        return {"PATH": os.environ["PATH"], "ARGOCD_APPLICATION_CONTROLLER_LOGLEVEL": "warn"}

    def _live_through(self, arm, cluster, watch):
        node = cluster.node
        node.start_seconds, node.operator_seconds, node.restart_seconds = 0.5, 1, 5
        node.hold("*", until=self._relay.paused)  # pulling an image takes longer than applying a release
        arm.surroundings.provide(cluster)
        versions = {name: documents for name, documents in arm.steps if documents is not None}
        if arm.deployer == "argocd":
            deployer = Argo(cluster, watch, arm.chart, versions, self._argocd)
        else:
            deployer = Helm(cluster, watch, arm.chart, versions, arm.deployer == "helm-wait", arm.renderer)
        return _Life(arm, cluster, watch, deployer).steps()


class _Life:
    def __init__(self, arm, cluster, watch, deployer):
        self._arm, self._cluster, self._watch, self._deployer = arm, cluster, watch, deployer
        self._api, self._namespace = cluster.api, arm.chart.namespace
        self._belongings = Belongings(self._api, arm.plain, self._namespace)
        # What was an ordinary object must last also if it became a hook, but for a Job.
        lasting = [obj for obj in arm.plain if obj["kind"] != "Job"]
        self._lasting = [*objects_of(arm.steps[0][1]), *lasting]
        self._objects = [*(obj for _, own in arm.steps for obj in objects_of(own or ())), *lasting]
        self._uids = {}

    def steps(self):
        steps = {}
        for name, documents in self._arm.steps:
            is_first, earlier = not steps, len(self._cluster.node.runs)
            self._prepare(name)
            before = self._belongings.intact()
            step = self._apply(name, is_first) if documents else self._uninstall(cascade=name == "uninstall")
            excused = self._belongings.gone_with_their_crd() if name == "orphan" else set()
            step["lost"] = sorted(before - self._belongings.intact() - excused)
            if step["error"] or step.get("unready"):
                step["node"] = _stuck(self._cluster.node, earlier)
            steps[name] = step | {"seconds": round(step["seconds"], 1), "error": step["error"].strip()[:600]}
            if step["error"] and (is_first or step["error"].startswith("hangs")):
                break
            if is_first:
                self._belongings.make()
        return steps

    def _prepare(self, name):
        if name == "edit":
            self._belongings.edit_by_hand()
        elif name == "uninstall":
            self._belongings.remove()

    def _apply(self, name, is_first):
        settle = partial(_settle, self._api, self._watch)
        if is_first and self._arm.is_staged:
            step = self._deployer.apply_in_stages(name, settle)
        else:
            step = self._deployer.apply(name)
        if not step["error"]:
            step |= settle()
        before, self._uids = self._uids, inventory.uids(self._api, self._lasting, self._namespace)
        return step | {"replaced": sorted(key for key, uid in before.items() if self._uids.get(key) != uid)}

    def _uninstall(self, cascade):
        step = self._deployer.uninstall(cascade)
        self._watch.rest(2)
        # Without a cascade, what stays is mostly the garbage collector's to decide, in its own time.
        return step | (
            {"left": _remains(self._api, self._watch, self._objects, self._namespace)} if cascade else {}
        )


def _settle(api, watch):
    """Wait for what the deployer did not wait for."""
    start, seen, unready = watch.clock.now(), None, {}

    def settled():
        nonlocal seen, unready
        if (count := watch.progress()) != seen:
            seen, unready = count, inventory.unready(api)
            time.sleep(0.3)
        return all(holds(obj, "Failed") for obj in unready.values())

    watch.until(settled)
    seconds = 0 if unready else watch.clock.now() - start
    watch.rest(1.5)  # operators act a second after they see work
    return {"unready": sorted(unready), "settling": round(seconds, 1)}


def _remains(api, watch, objects, namespace):
    left = inventory.remains(api, objects, namespace)
    is_swept = any(dig(obj, "metadata", "labels", "postrender/role") == "sweep" for obj in objects)
    if is_swept or any(
        name.startswith("Namespace/") and state == "terminating" for name, state in left.items()
    ):
        watch.rest(8)
        return inventory.remains(api, objects, namespace)
    return left


def _stuck(node, earlier):
    waits = [f"{pod.name} waits: {pod.waiting_for}" for pod in node.pods() if pod.waiting_for]
    runs = {
        f"{run.pod} [{run.container}] {f'exit {run.exit_code}' if run.ended else 'runs'}: "
        + run.log.strip()[-200:]
        for run in node.runs[earlier:]
        if run.exit_code or (run.real and not run.ended)
    }
    refused = [line for line in node.report().splitlines() if " was refused: " in line]
    events = node.api.list("Event", api_version="v1")
    spaces = {pod.namespace for pod in node.pods()}
    warnings = {
        event["message"][:250]
        for event in sorted(events, key=lambda event: event.get("lastTimestamp") or "")[-15:]
        if event.get("reason") == "FailedCreate" and event["metadata"]["namespace"] in spaces
    }
    return [*waits, *sorted(runs), *refused, *sorted(warnings)][:6]
