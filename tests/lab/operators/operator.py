"""How every stand-in operator works: with its pod's own token, and never at once.

An operator is a function that looks at the cluster and yields what is to be done, each piece of
work as a name and a function of no arguments.
"""

import time

from tests.lab.api import ApiError


class Operator:
    def __init__(self, pod, reconcile, api):
        """With no pod, it belongs to another release and is always up."""
        self.name = pod.name if pod else "another release's operator"
        self._pod = pod
        self._api = api
        self._idle_at = None
        self.last_error = None
        self._reconcile = reconcile
        self._first_seen = {}

    def take_turn(self, delay, changes):
        """`changes` counts the cluster's writes: with no work left, only a new one can bring more."""
        if (self._pod and not self._pod.ready) or changes == self._idle_at:
            return
        now = time.monotonic()
        found = self._try(lambda: list(self._reconcile(self._api)))
        self._idle_at = changes if found == [] else None
        work = dict(found or [])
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
