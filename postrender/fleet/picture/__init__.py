from postrender.fleet.verdicts import Judgement


def draw(judgement: Judgement, output_format: str) -> str:
    raise NotImplementedError
