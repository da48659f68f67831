"""The API server accepts what postrender writes for real charts, by server-side dry run."""

import pytest

from postrender.pipeline import Options, render
from tests.charts import EVERY_REPAIR
from tests.corpus import CORPUS_FILES, namespace_of, read_corpus
from tests.lab.api import ApiError, ignoring
from tests.lab.objects import holds, is_ours, name_of, parse
from tests.lab.waiting import wait_for

pytestmark = pytest.mark.cluster

TARGETS = ("all", "helm", "flux", "argocd", "helm3", "kubectl")


def identity(obj):
    metadata = obj["metadata"]
    return obj["kind"], metadata.get("namespace"), metadata.get("name") or metadata.get("generateName")


def documents(stream):
    return set((b"\n" + stream).split(b"\n---"))


def written_objects(raw, namespace):
    """Every distinct object that some target adds or edits. Untouched documents are not even parsed."""
    outputs = (render(raw, Options(target, namespace, EVERY_REPAIR)).output for target in TARGETS)
    changed = set().union(*map(documents, outputs)) - documents(raw)
    return [obj for document in sorted(changed) for obj in parse(b"---" + document)]


def prepare(cluster, originals, written, namespace):
    """Make the namespaces and the chart's own CRDs that the written objects need."""
    for name in {obj["metadata"].get("namespace") or namespace for obj in written}:
        cluster.namespace(name, level="privileged")
    kinds = {obj["kind"] for obj in written}
    for crd in originals:
        if crd["kind"] == "CustomResourceDefinition" and crd["spec"]["names"]["kind"] in kinds:
            with ignoring(409):
                cluster.api.create(crd)
            wait_for(lambda crd=crd: holds(cluster.live(crd, None), "Established"), name_of(crd))


def refusal(cluster, obj, namespace):
    try:
        with ignoring(409):  # a name is checked for being taken only after the object has passed
            cluster.api.create(obj, namespace, dry_run=True)
    except ApiError as error:
        return str(error)
    return None


@pytest.mark.parametrize("name", CORPUS_FILES)
def test_added_and_edited_objects_are_accepted(cluster, name):
    raw, namespace = read_corpus(name), namespace_of(name)
    originals = parse(raw)
    by_identity = {identity(obj): obj for obj in originals}
    written = written_objects(raw, namespace)
    prepare(cluster, originals, written, namespace)

    refused = []
    for obj in written:
        original = None if is_ours(obj) else by_identity.get(identity(obj))
        if (reason := refusal(cluster, obj, namespace)) and not (
            original and refusal(cluster, original, namespace)
        ):
            refused.append(f"{identity(obj)}: {reason}")
    assert refused == []
