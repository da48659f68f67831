"""One chart under one deployer: the plain arm, and beside it an arm for each target that edits the chart."""

import functools
import os
import re
import subprocess
from dataclasses import dataclass, field

from tests.lab.objects import hook_of
from tests.lab.surroundings import Surroundings
from tests.trial.bench import Arm
from tests.trial.cache import key_of
from tests.trial.renders import digest, objects_of, split, upgraded
from tests.trial.verdict import Verdict, fault, judge

TARGETS = {"helm": ("helm", "all"), "helm-wait": ("flux",), "argocd": ("argocd", "all")}
_NOT_PASSED = ("POSTRENDER_", "PYTHONDONTWRITEBYTECODE")  # settings; and compiling on every call


@dataclass
class Pair:
    chart: str
    deployer: str
    targets: list
    verdict: Verdict | None = None  # None: the deployer sees no edit
    earlier: list = field(default_factory=list)  # the verdicts on runs before a rerun


class Refused(Exception):
    """postrender did not accept the chart."""


class Trial:
    def __init__(self, chart, deployer, bench, cache, executable):
        self._chart = chart
        self._deployer = deployer
        self._bench = bench
        self._cache = cache
        self._executable = executable
        self._plain = chart.documents()

    def pairs(self, targets, rerun=False):
        """Targets with the same output share a pair. With `rerun`, one that is not acceptable runs again."""
        pairs = {}
        for target in targets:
            try:
                ours = self._post_rendered(target)
            except Refused as refusal:
                verdict = Verdict(harms=[f"postrender fails: {refusal}"])
                pairs[target] = Pair(self._chart.name, self._deployer, [target], verdict)
                continue
            key = ours and self._digest(ours)
            if key not in pairs:
                pairs[key] = Pair(self._chart.name, self._deployer, [])
                if ours:
                    *pairs[key].earlier, pairs[key].verdict = self._verdicts(ours, rerun)
            pairs[key].targets.append(target)
        return list(pairs.values())

    def plain_arm(self, targets, rerun=False):
        """Run only the plain arm, if a target edits the chart. With `rerun`, one with a fault runs again."""
        if not any(map(self._post_rendered, targets)):
            return None
        steps = self._runs(self._plain_steps())[-1]
        return self._runs(self._plain_steps(), again=rerun and any(map(fault, steps.values())))[-1]

    def _verdicts(self, ours, rerun):
        verdicts = self._judge(ours, again=False)
        return self._judge(ours, again=True) if rerun and not verdicts[-1].acceptable else verdicts

    def _judge(self, ours, again):
        plains = self._runs(self._plain_steps(), again)
        lives = self._runs((("install", ours), ("upgrade", upgraded(ours)), ("uninstall", None)), again)
        adoptions = [{}]
        if not plains[-1]["install"]["error"]:
            adoptions = self._runs((("install", self._plain), ("adopt", ours)), again)
        verdicts = []
        for back in range(len(lives), 0, -1):
            plain, life, adoption = (runs[max(0, len(runs) - back)] for runs in (plains, lives, adoptions))
            verdicts.append(judge(plain, adoption | life, self._left_by_chance()))
            if adoption and "adopt" not in adoption:
                verdicts[-1].notes.append("adoption was not tried: this time the plain install failed")
        return verdicts

    def _left_by_chance(self):
        """Argo CD often forgets a chart's own post-delete hooks, whether or not it is post-rendered."""
        objects = objects_of(self._plain) if self._deployer == "argocd" else []
        hooks = [obj for obj in objects if re.search("post-delete|PostDelete", hook_of(obj))]
        return {f"{obj['kind']}/{obj['metadata'].get('name')}" for obj in hooks}

    def _plain_steps(self):
        plain = self._plain
        return ("install", plain), ("adopt", plain), ("upgrade", upgraded(plain)), ("uninstall", None)

    def _runs(self, steps, again=False):
        chart = self._chart
        contents = [(name, documents and self._digest(documents)) for name, documents in steps]
        setting = [self._digest(self._plain), self._surroundings.description()]
        key = key_of(self._deployer, chart.namespace, chart.release, setting, contents)
        if again or not self._cache.runs(key):
            arm = Arm(chart, self._deployer, objects_of(self._plain), self._surroundings, steps)
            self._cache.add(key, self._bench.run(arm))
        return [run["steps"] for run in self._cache.runs(key)]

    @functools.cached_property
    def _surroundings(self):
        return Surroundings(objects_of(self._plain), self._chart.namespace)

    def _digest(self, documents):
        return digest(documents, without_argocd=self._deployer != "argocd")

    def _post_rendered(self, target):
        """None if the deployer would see no difference."""
        # Helm hides crds/ from a post-renderer. The Flux route reads them, but cannot change them.
        by_helm = self._deployer != "argocd"
        crds = [document for document in self._plain if by_helm and document.in_crds_folder]
        rest = [document for document in self._plain if not (by_helm and document.in_crds_folder)]
        given = "".join(document.text for document in (self._plain if target == "flux" else rest)).encode()
        if not given.strip():
            return None
        done = subprocess.run(
            [self._executable, f"--target={target}", f"--namespace={self._chart.namespace}"],
            input=given,
            capture_output=True,
            env={name: value for name, value in os.environ.items() if not name.startswith(_NOT_PASSED)},
        )
        if done.returncode:
            raise Refused(done.stderr.decode().strip()[-400:])
        if done.stdout == given:
            return None
        output = [d for d in split(done.stdout.decode()) if not (by_helm and d.in_crds_folder)]
        return None if self._digest(output) == self._digest(rest) else crds + output
