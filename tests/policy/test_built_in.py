import subprocess
import sys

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
