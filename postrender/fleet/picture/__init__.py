"""`fleet graph`. `edges` and `drawing` say what is shown; the other modules lay it out and write it."""

from postrender.fleet.picture.diagrams import dot, mermaid
from postrender.fleet.picture.drawing import drawing_of
from postrender.fleet.picture.page import page
from postrender.fleet.verdicts import Judgement


def draw(judgement: Judgement, output_format: str) -> str:
    return {"mermaid": mermaid, "dot": dot, "html": page}[output_format](drawing_of(judgement))
