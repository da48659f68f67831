"""Runs one command, and prints its seconds, peak memory in MB, seconds of CPU and exit status.

A child inherits the peak memory of whoever starts it, so this small process does the starting.
"""

import os
import sys
import time

source, *command = sys.argv[1:]
files = [(os.POSIX_SPAWN_OPEN, 0, source, os.O_RDONLY, 0)]
files += [(os.POSIX_SPAWN_OPEN, descriptor, os.devnull, os.O_WRONLY, 0) for descriptor in (1, 2)]
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=files), 0)
print(
    time.perf_counter() - start,
    usage.ru_maxrss / 1024,
    usage.ru_utime + usage.ru_stime,
    os.waitstatus_to_exitcode(status),
)
