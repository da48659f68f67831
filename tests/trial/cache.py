"""The results of arms, stored under a hash of all that decides them."""

import hashlib
import json
import os

# Raise it when a change to tests/lab or to the way an arm runs could change a result.
LAB_VERSION = 2


def key_of(*parts):
    return hashlib.sha256(json.dumps([LAB_VERSION, *parts], sort_keys=True).encode()).hexdigest()[:32]


class Cache:
    """Keeps every run of an arm, oldest first. With no folder it lasts as long as the process."""

    def __init__(self, folder=None):
        self._folder = folder
        self._memory = {}

    def runs(self, key):
        if not self._folder:
            return self._memory.get(key, [])
        file = self._folder / f"{key}.json"
        return json.loads(file.read_text()) if file.exists() else []

    def add(self, key, run):
        runs = [*self.runs(key), run]
        if not self._folder:
            self._memory[key] = runs
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        draft = self._folder / f"{key}.{os.getpid()}.draft"
        draft.write_text(json.dumps(runs, indent=1))
        draft.replace(self._folder / f"{key}.json")
