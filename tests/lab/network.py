"""A private network whose only interface is loopback.

Every program of a lab runs in it, so nothing there can reach another host or be reached from one,
labs side by side never compete for a port, and port 443 needs no root. The test process stays
outside, and borrows sockets that were made inside.
"""

import socket
import subprocess
import sys
import threading
from pathlib import Path

from tests.lab.waiting import wait_for
from tests.programs import program, unavailable


class Network:
    def __init__(self):
        self._enter = [program("nsenter"), "--user", "--net", "--preserve-credentials"]
        self._die_with_us = [program("setpriv"), "--pdeathsig", "KILL"]
        self.servers = set()  # the process ids of its Daemons
        self._lock = threading.Lock()
        self._channel, theirs = socket.socketpair()
        holder = Path(__file__).with_name("network_holder.py")
        with theirs:
            self._holder = subprocess.Popen(
                [program("unshare"), "--user", "--map-root-user", "--net", sys.executable, "-I", holder],
                stdin=theirs,
                stderr=subprocess.PIPE,
                text=True,
            )
        if not self._channel.recv(1):
            unavailable(f"the lab needs user namespaces: {self._holder.communicate()[1]}")

    def socket(self):
        with self._lock:
            self._channel.send(b"?")
            _, (descriptor,), _, _ = socket.recv_fds(self._channel, 1, 1)
        borrowed = socket.socket(fileno=descriptor)
        borrowed.set_inheritable(False)
        return borrowed

    def accepts(self, port):
        with self.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    def inside(self, *command):
        """The command line that runs `command` in this network, and kills it if its caller dies."""
        return [*self._enter, "--target", str(self._holder.pid), *self._die_with_us, *map(str, command)]

    def close(self):
        self._channel.close()
        self._holder.communicate()


class Daemon:
    """A server in the lab's network, logging to a file."""

    def __init__(self, network, log, command, env=None):
        self.log = log
        with log.open("w") as output:
            self._process = subprocess.Popen(
                network.inside(*command),
                env=env,
                cwd=log.parent,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        self._servers = network.servers
        self._servers.add(self._process.pid)

    def wait_until(self, ready):
        wait_for(lambda: self._process.poll() is not None or ready(), f"a server; see {self.log}", 120)
        assert self._process.poll() is None, f"a server exited:\n{self.log.read_text()[-3000:]}"

    def close(self):
        self._servers.discard(self._process.pid)
        self._process.kill()
        self._process.wait()
