"""A schedule for a few objects."""

from postrender.pipeline import Options, render
from tests.charts import stream


def schedule_of(deployer, *objects):
    return deployer(render(stream(*objects), Options("kubectl", "ns")).before.release)
