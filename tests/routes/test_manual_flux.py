"""Runs the `sh` blocks of the page on Flux."""

import pytest

from tests.routes.support import manual_blocks

REFRESH, REFRESH_ALL = manual_blocks("flux.md")


@pytest.mark.programs
@pytest.mark.parametrize("block", [REFRESH, REFRESH_ALL], ids=["one release", "a whole repository"])
def test_refreshing_for_flux(clone, block):
    clone.commit()
    clone.output("sh", "-ec", block)
    assert "pre-delete" in (clone.folder / "charts/demo/templates/postrender.yaml").read_text()
