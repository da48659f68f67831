"""Seconds as one lab would count them on an idle machine."""

import contextlib
import os
import time


class Clock:
    """Leaves out the time that the lab's processes spent queueing for a processor, as Linux reports it.

    Time spent waiting for anything else counts in full.
    """

    def __init__(self, processes):
        self.worked = 0.0  # processor seconds
        self._processes = processes
        self._threads = {}
        self._since_last_reading()
        self._read_at = time.monotonic()
        self._seconds = 0.0

    def now(self):
        work, queueing = self._since_last_reading()
        moment = time.monotonic()
        passed = moment - self._read_at
        self._seconds += max(min(work, passed), passed - queueing)
        self._read_at = moment
        self.worked += work
        return self._seconds

    def _since_last_reading(self):
        """Processes mostly take turns, so their queueing adds up; the threads of one queue side by side."""
        earlier, self._threads = self._threads, {}
        work = queueing = 0
        for pid in [os.getpid(), *self._processes]:
            longest = 0
            for thread, (ran, queued) in _threads_of(pid).items():
                ran_before, queued_before = earlier.get(thread, (0, 0))
                self._threads[thread] = ran, queued
                work += ran - ran_before
                longest = max(longest, queued - queued_before)
            queueing += longest
        return work, queueing


def _threads_of(pid):
    found = {}
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/schedstat", "rb", 0) as file:
                found[thread] = [int(nanoseconds) / 1e9 for nanoseconds in file.read(99).split()[:2]]
    return found
