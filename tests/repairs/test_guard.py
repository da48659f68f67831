"""The guard, given fixes that no repair would propose."""

import random

import pytest

from postrender.checks.registry import hazards, newly_failing
from postrender.pipeline import Options, render
from postrender.repairs.guard import without_harm
from postrender.repairs.model import Addition, Fix, annotate
from tests.charts import WAVE, WEIGHT, deployment, job, obj, stream
from tests.corpus import CORPUS_FILES, namespace_of, read_corpus

RELEASE = [
    obj("Secret", "ordinary"),
    deployment("web", secrets=["ordinary"]),
    obj("Secret", "hook", hook="pre-install", weight=-1, wave=-1),
    job("migrate", secrets=["hook"], hook="pre-install", wave=0),
    # This one fails from the start, under every deployer.
    job("hopeless", secrets=["ordinary"], hook="pre-install"),
]


def draft_for(target):
    return render(stream(RELEASE), Options(target, "ns")).before


def marking(draft, title, key, value):
    resource = next(resource for resource in draft.release if str(resource) == title)
    return Fix(resource, [annotate(resource, key, value, "a test")])


@pytest.mark.parametrize(
    ("title", "key", "target", "harmed"),
    [
        ("Secret/ordinary", WAVE, "all", "Argo CD. Deployment/web"),
        ("Secret/ordinary", WAVE, "helm", None),
        ("Secret/ordinary", WEIGHT, "argocd", "Argo CD. Deployment/web"),
        ("Secret/hook", WEIGHT, "all", "Helm. Job/migrate"),
        ("Secret/hook", WEIGHT, "argocd", None),
        ("Job/hopeless", WEIGHT, "all", None),
    ],
)
def test_a_fix_is_taken_back_if_any_deployer_gets_a_new_error(title, key, target, harmed):
    draft = draft_for(target)
    _, kept, refusals = without_harm(draft, [marking(draft, title, key, 1)], trusted=False)
    assert len(kept) == (not harmed)
    assert [harmed in refusal.why for refusal in refusals] == [True] * bool(harmed)


def test_only_the_fix_to_blame_is_taken_back():
    draft = draft_for("all")
    good, bad = marking(draft, "Job/migrate", WAVE, 2), marking(draft, "Secret/ordinary", WAVE, 1)
    after, kept, _ = without_harm(draft, [good, bad], trusted=False)
    assert kept == [good]
    assert [resource.wave for resource in after.release] == [0, 0, -1, 2, 0]


def test_a_deployer_that_was_passed_over_at_one_step_is_judged_at_the_next():
    draft = draft_for("all")
    for title, key, is_kept in (
        ("Job/migrate", WEIGHT, True),
        ("Job/migrate", WAVE, True),
        ("Secret/hook", WEIGHT, False),
    ):
        draft, kept, _ = without_harm(draft, [marking(draft, title, key, 1 if is_kept else 2)], trusted=False)
        assert bool(kept) == is_kept


def test_an_added_object_may_not_take_the_name_of_another():
    draft = draft_for("all")
    twin = Fix(draft.release.resources[0], (), [Addition(obj("Secret", "ordinary"), "a test")])
    assert [refusal.why for refusal in without_harm(draft, [twin], trusted=False)[2]] == [
        "the chart already has Secret/ordinary"
    ]


def errors(judge):
    return {finding.pair for finding in hazards(judge) if finding.severity == "error"}


def new_errors_after_random_levels(draft, chance):
    """The guard's short way must find what comparing all hazards does."""
    some = chance.sample(draft.release.resources, k=min(len(draft.release.resources), 12))
    marks = [annotate(item, chance.choice((WAVE, WEIGHT)), chance.randint(-3, 3), "") for item in some]
    found = set()
    for old, new in zip(draft.judges, draft.after([Fix(some[0], marks)]).judges, strict=True):
        assert newly_failing(old, new) == errors(new) - errors(old)
        found |= errors(new) - errors(old)
    return found


def test_new_errors_are_those_of_the_hazards_whether_of_a_need_or_of_a_check():
    suspended = job("suspended", spec={"suspend": True})
    draft, chance = render(stream([*RELEASE[:2], suspended]), Options("all", "ns")).before, random.Random(0)
    found = {pair for _ in range(50) for pair in new_errors_after_random_levels(draft, chance)}
    assert found == {(1, 0), (2, -1)}


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_new_errors_are_those_of_the_hazards_on_public_charts(name):
    draft, chance = render(read_corpus(name), Options("all", namespace_of(name))).before, random.Random(name)
    for _ in range(3):
        new_errors_after_random_levels(draft, chance)
