import subprocess
import sys

import pytest

from tests.charts import deployment, job, run
from tests.programs import ROOT

CASES = ROOT / "tests" / "policies"


def test_the_built_in_policies_pass_their_cases():
    done = subprocess.run(
        [sys.executable, "-m", "postrender", "policy", "test", CASES], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_built_in_policy_has_a_case():
    assert {path.stem for path in (ROOT / "policies").iterdir()} == {
        "defaults",
        *(path.name for path in CASES.iterdir()),
    }


CHECK = "airflow db check-migrations"


@pytest.mark.parametrize(
    ("waits", "migrates"),
    [
        (CHECK, "exec \\\nairflow db migrate"),
        (CHECK, "airflow db upgrade"),
        (CHECK, ["python", "-u", "/mnt/scripts/db_migrations.py"]),
        ("airflow_wait_for_db_migrations", "set -e\nairflow_execute db migrate\ntrue"),
    ],
)
def test_airflow_needs_the_job_that_migrates_it_whatever_the_names(waits, migrates):
    result = run(
        deployment("web", run=waits),
        job("setup", run=migrates, hook="post-install"),
        job("billing-db-migrations", run="rake db:migrate", hook="post-install"),
        job("other-run-airflow-migrations", hook="post-install"),
    )
    assert result.needs("Deployment/web") == {"Job/setup"}


def test_each_airflow_of_an_umbrella_chart_needs_its_own_job():
    def airflow(name):
        source = f"umbrella/charts/{name}/templates/all.yaml"
        return (
            deployment(name, run=CHECK, source=source),
            job(name, run="airflow db migrate", hook="post-install", source=source),
        )

    result = run(*airflow("a"), *airflow("b"))
    assert [result.needs(f"Deployment/{name}") for name in "ab"] == [{"Job/a"}, {"Job/b"}]
