"""Public charts whose pods really wait for a Job, through a whole life. See the stand-ins' `preparations`."""

import contextlib
import re

import pytest

from postrender.pipeline import Options, render
from tests.charts import EVERY_REPAIR
from tests.corpus import charts_folder
from tests.lab.surroundings import Surroundings
from tests.trial.bench import Arm, Bench
from tests.trial.renders import charts_in, objects_of, split

pytestmark = pytest.mark.cluster

DEPLOYERS = {"helm": "helm", "flux": "helm-wait", "argocd": "argocd"}
# The chart, the image that gets a new version, and what its Jobs do at each install or upgrade.
ZITADEL = "corpus/zitadel", "zitadel/zitadel", ["init", "setup"]
OTHERS = [
    ("corpus/airflow", "apache/airflow", ["migration"]),
    ("wide/bitnami-airflow", "bitnami/airflow", ["migration"]),
    ("wide/cockroachdb", "cockroachdb/cockroach", ["init"]),
]
CASES = [("helm", *ZITADEL), ("flux", *ZITADEL), *((t, *case) for t in ("flux", "argocd") for case in OTHERS)]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with contextlib.closing(Bench(tmp_path_factory.mktemp("migrations"))) as bench:
        yield bench


@pytest.mark.parametrize(("target", "name", "image", "work"), CASES, ids=[f"{c[1]}-{c[0]}" for c in CASES])
def test_it_installs_at_once_and_survives_a_new_image_and_a_rollback(bench, target, name, image, work):
    (chart,) = [chart for chart in charts_in(charts_folder(name.partition("/")[0])) if chart.name == name]
    old = "".join(document.text for document in chart.documents())
    new = re.sub(rf"({image}):[\w.-]+", r"\1:next", old)
    first, second = (
        split(render(t.encode(), Options(target, chart.namespace, EVERY_REPAIR)).output.decode())
        for t in (old, new)
    )
    plain = objects_of(chart.documents())
    surroundings = Surroundings(plain, chart.namespace)
    life = ("install", first), ("upgrade", second), ("rollback", first), ("uninstall", None)

    steps = bench.run(Arm(chart, DEPLOYERS[target], plain, surroundings, life))["steps"]

    faults = {key: step["error"] or step.get("unready") or step.get("retried") for key, step in steps.items()}
    assert not any(faults.values()), steps
    assert [left for left in steps["uninstall"]["left"] if re.search(r"-(run|renew|done)-", left)] == []
    # For Argo CD a rollback is one more sync, with all its hooks.
    versions = [False, True, *([False] if target == "argocd" else [])]
    done = [(what, on.endswith(":next")) for what, on in surroundings.preparations.done]
    assert done == [(what, is_new) for is_new in versions for what in work]
