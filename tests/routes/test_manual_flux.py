"""Runs the `sh` blocks of the page on Flux."""

import pytest

from tests.routes.support import manual_blocks

INLINE, CHART_OUT, REFRESH_ALL = manual_blocks("flux.md")
IN_PATCHES, IN_CHART = "deploy/flux/mesh.yaml", "charts/demo/templates/postrender.yaml"


@pytest.mark.programs
@pytest.mark.parametrize(
    ("block", "files"),
    [(INLINE, [IN_PATCHES]), (CHART_OUT, [IN_CHART]), (REFRESH_ALL, [IN_PATCHES, IN_CHART])],
    ids=["in the patches", "in a copy of the chart", "a whole repository"],
)
def test_refreshing_for_flux(clone, block, files):
    clone.commit()
    clone.output("sh", "-ec", block)
    for file in files:
        assert "pre-delete" in (clone.folder / file).read_text()
