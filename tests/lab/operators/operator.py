"""How every stand-in operator works: with its pod's own token, and never at once.

An operator is a function that looks at the cluster and yields what is to be done, each piece of
work as a name and a function of no arguments.
"""

import time

from tests.lab.api import ApiError


class Operator:
    def __init__(self, pod, reconcile):
        self.pod = pod
        self.last_error = None
        self._reconcile = reconcile
        self._first_seen = {}

    def take_turn(self, delay):
        now = time.monotonic()
        work = dict(self._try(lambda: list(self._reconcile(self.pod.api))) or [])
        self._first_seen = {name: self._first_seen.get(name, now) for name in work}
        for name, act in work.items():
            if now - self._first_seen[name] >= delay:
                self._try(act)

    def _try(self, act):
        try:
            return act()
        except ApiError as error:
            self.last_error = error
            return None


def option(argv, name):
    """The value of `--name=value` on a command line, or None."""
    return next((word.partition("=")[2] for word in argv if word.startswith(f"--{name}=")), None)
