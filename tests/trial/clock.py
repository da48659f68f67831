"""Seconds as one lab would count them on an idle machine."""

import contextlib
import os
import time
from pathlib import Path

_TICKS = os.sysconf("SC_CLK_TCK")
_CORES = len(os.sched_getaffinity(0))


class Clock:
    """Leaves out the time that the lab's processes probably spent queueing for a processor.

    With three runnable threads to a core, each second of work came with two of queueing. Time spent
    waiting for anything else counts in full.
    """

    def __init__(self, processes):
        self.worked = 0.0  # processor seconds
        self._processes = processes
        self._used = {pid: _processor_seconds(pid) for pid in self._pids()}
        self._read_at = time.monotonic()
        self._crowd = self._seconds = 0.0

    def now(self):
        used = {pid: _processor_seconds(pid) for pid in self._pids()}
        work = sum(max(0, seconds - self._used.get(pid, 0)) for pid, seconds in used.items())
        runnable = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
        self._crowd += (runnable / _CORES - self._crowd) / 4
        moment = time.monotonic()
        passed = moment - self._read_at
        self._seconds += max(min(work, passed), passed - work * max(0, self._crowd - 1))
        self._used, self._read_at = used, moment
        self.worked += work
        return self._seconds

    def _pids(self):
        return [os.getpid(), *self._processes]


def _processor_seconds(pid):
    with contextlib.suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / _TICKS
    return 0
