"""One chart under one deployer: the plain arm, and beside it an arm for each target that edits the chart."""

import functools
import json
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass, field

from tests.lab.objects import hook_of
from tests.lab.surroundings import Surroundings
from tests.trial.bench import Arm
from tests.trial.cache import key_of
from tests.trial.renders import digest, objects_of, split
from tests.trial.verdict import Verdict, fault, judge
from tests.trial.versions import first_version, next_version

TARGETS = {"helm": ("helm", "all"), "helm-wait": ("flux",), "argocd": ("argocd", "all")}
_NOT_PASSED = ("POSTRENDER_", "PYTHONDONTWRITEBYTECODE")  # settings; and compiling on every call
# No hook can see `--cascade=orphan`, so teardown is told. Nor is it to wait long for the neighbour.
_FOR_ORPHANING = {"deletionPropagation": "orphan", "teardownSeconds": 10, "teardownOnTimeout": "continue"}


@dataclass
class Pair:
    chart: str
    deployer: str
    targets: list
    is_joined: bool = False
    verdict: Verdict | None = None  # None: the deployer sees no edit
    earlier: list = field(default_factory=list)  # the verdicts on runs before a rerun


class Refused(Exception):
    """postrender did not accept the chart."""


class Trial:
    def __init__(self, chart, deployer, bench, cache, executable, enabled=()):
        self._chart = chart
        self._deployer = deployer
        self._bench = bench
        self._cache = cache
        self._executable = executable
        self._enabled = enabled
        self._plain = first_version(chart.documents())
        self._next = next_version(self._plain)

    def pairs(self, targets, rerun=False):
        """Targets with the same output share a pair. With `rerun`, one that is not acceptable runs again."""
        pairs = {}
        for target in targets:
            pair = Pair(self._chart.name, self._deployer, [], self._chart.is_joined)
            try:
                ours = self._post_rendered(self._plain, target)
                if (key := ours and self._digest(ours)) and key not in pairs:
                    *pair.earlier, pair.verdict = self._verdicts(ours, target, rerun)
            except Refused as refusal:
                key, pair.verdict = target, Verdict(harms=[f"postrender fails: {refusal}"])
            pairs.setdefault(key, pair).targets.append(target)
        return list(pairs.values())

    def plain_arm(self, targets, rerun=False):
        """Run only the plain arms, if a target edits the chart. With `rerun`, faulty ones run again."""
        if not any(self._post_rendered(self._plain, target) for target in targets):
            return None
        steps = self._plain_runs(again=False)[-1]
        return self._plain_runs(again=rerun and any(map(fault, steps.values())))[-1]

    def _verdicts(self, ours, target, rerun):
        verdicts = self._judge(ours, target, again=False)
        is_fine = verdicts[-1].is_acceptable(may_be_worse=bool(self._enabled))
        return self._judge(ours, target, again=True) if rerun and not is_fine else verdicts

    def _judge(self, ours, target, again):
        plains = self._plain_runs(again)
        upgraded = self._post_rendered(self._next, target) or self._next
        adopted = self._post_rendered(self._plain, target, _FOR_ORPHANING) if self._enabled else ours
        lives = self._runs(self._life(ours, upgraded), again)
        adoptions = self._adoptions(adopted, plains[-1], again, self._command(target))
        verdicts = []
        for back in range(len(lives), 0, -1):
            plain, life, adoption = (runs[max(0, len(runs) - back)] for runs in (plains, lives, adoptions))
            verdicts.append(judge(plain, adoption | life, self._left_by_chance()))
        return verdicts

    def _plain_runs(self, again):
        lives = self._runs(self._life(self._plain, self._next), again)
        adoptions = self._adoptions(self._plain, lives[-1], again)
        backs = range(len(lives), 0, -1)
        return [adoptions[max(0, len(adoptions) - back)] | lives[-back] for back in backs]

    def _life(self, first, second):
        return (
            ("install", first),
            ("upgrade", second),
            ("rollback", first),
            ("edit", first),
            ("uninstall", None),
        )

    def _adoptions(self, adopted, plain, again, renderer=None):
        """A plain release that runs is upgraded to `adopted`."""
        is_staged = bool(plain["install"]["error"])
        if self._deployer == "argocd":
            steps = ("live", self._plain), ("adopt", adopted), ("orphan", None)
            return [{}] if is_staged else self._runs(steps, again)
        steps = ("live", self._plain), ("no-hooks", self._plain), ("adopt", adopted), ("orphan", None)
        return self._runs(steps, again, renderer, is_staged)

    def _left_by_chance(self):
        """Argo CD often forgets a chart's own post-delete hooks, whether or not it is post-rendered."""
        objects = objects_of(self._plain) if self._deployer == "argocd" else []
        hooks = [obj for obj in objects if re.search("post-delete|PostDelete", hook_of(obj))]
        return {f"{obj['kind']}/{obj['metadata'].get('name')}" for obj in hooks}

    def _runs(self, steps, again, renderer=None, is_staged=False):
        chart = self._chart
        contents = [(name, documents and self._digest(documents)) for name, documents in steps]
        setting = [self._digest(self._plain), self._surroundings.description(), bool(renderer), is_staged]
        key = key_of(self._deployer, chart.namespace, chart.release, setting, contents)
        if again or not self._cache.runs(key):
            objects = objects_of(self._plain)
            arm = Arm(chart, self._deployer, objects, self._surroundings, steps, renderer, is_staged)
            self._cache.add(key, self._bench.run(arm))
        return [run["steps"] for run in self._cache.runs(key)]

    @functools.cached_property
    def _surroundings(self):
        return Surroundings(objects_of(self._plain), self._chart.namespace)

    def _digest(self, documents):
        return digest(documents, without_argocd=self._deployer != "argocd")

    def _command(self, target):
        enabled = (f"--enable={name}" for name in self._enabled)
        return [self._executable, f"--target={target}", f"--namespace={self._chart.namespace}", *enabled]

    def _post_rendered(self, documents, target, settings=None):
        """None if the deployer would see no difference."""
        # Helm hides crds/ from a post-renderer. The Flux route reads them, but cannot change them.
        by_helm = self._deployer != "argocd"
        crds = [document for document in documents if by_helm and document.in_crds_folder]
        rest = [document for document in documents if not (by_helm and document.in_crds_folder)]
        texts = (
            document.text.removesuffix("\n") + "\n" for document in (documents if target == "flux" else rest)
        )
        given = "".join(texts).encode()
        if not given.strip():
            return None
        with tempfile.NamedTemporaryFile("w", suffix=".json") as policy:
            json.dump({"apiVersion": "postrender/v1", "kind": "Policy", "settings": settings or {}}, policy)
            policy.flush()
            done = subprocess.run(
                [*self._command(target), f"--policy={policy.name}"],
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
