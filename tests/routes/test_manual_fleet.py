"""Runs the `sh` blocks of the pages on whole repositories."""

import shutil

import pytest

from tests.routes.support import EXAMPLES, manual_blocks

(ORDER_HELMFILE,) = manual_blocks("fleet.md")
(ORDER_ARGOCD,) = manual_blocks("fleet-argocd.md")


@pytest.mark.programs
@pytest.mark.parametrize(
    ("block", "said"),
    [
        (ORDER_HELMFILE, ["\na new cluster would not come up", "+    needs:", "0 errors, 0 warnings"]),
        (ORDER_ARGOCD, ["\nthe control plane may come before its operator", "[application-health]"]),
    ],
    ids=["helmfile", "Argo CD"],
)
def test_ordering_a_fleet(shell, block, said):
    shutil.copytree(EXAMPLES, shell.folder / "examples")
    output = shell.having(helmfile="helmfile").output("sh", "-ec", block)
    assert [words for words in said if words not in output] == []
