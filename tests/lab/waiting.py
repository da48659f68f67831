"""Waiting for the cluster to reach a state."""

import time


def wait_for(condition, what, seconds=60):
    """The first true value of `condition()`. The limit is generous: only a failing test reaches it."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up after {seconds} s waiting for {what}")
        time.sleep(0.15)
    return value
