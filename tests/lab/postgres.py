"""A real PostgreSQL behind a chart's Service, and real `psql` in the containers on its image."""

from pathlib import Path

from tests.lab.network import Daemon
from tests.programs import program

IMAGE = "*/postgres:*"
_PORT = 5432


class Postgres:
    def __init__(self, cluster, service):
        """The server starts with the first pod that runs `postgres`, at the address of that `service`."""
        self._cluster, self._service = cluster, service
        self._bin = Path(program("postgres")).parent
        self._data = cluster.folder / "postgres" / "data"
        self._server = self._address = None
        cluster.node.programs[IMAGE] = self._start
        cluster.node.sandbox.add(IMAGE, self._bin.parent)
        cluster.node.services.real_ports.add(_PORT)

    def query(self, sql):
        command = (self._bin / "psql", "-h", self._address, "-U", "postgres", "-Atc", sql)
        return self._cluster.run(*command).check().stdout.split()

    def close(self):
        if self._server:
            self._cluster.run(*self._as_user("pg_ctl"), "stop", "-WD", self._data, "-m", "immediate")
            self._server.close()

    def _start(self, pod, argv):
        if argv[:1] != ["postgres"] or self._server:
            return
        self._data.parent.mkdir()
        self._address = self._cluster.api.get("Service", self._service, pod.namespace)["spec"]["clusterIP"]
        setup = ("-D", self._data, "-U", "postgres", "--auth=trust", "--no-sync")
        self._cluster.run(*self._as_user("initdb"), *setup).check()
        (self._data / "pg_hba.conf").write_text("host all all 127.0.0.0/8 trust\n")
        command = (*self._as_user("postgres"), "-D", self._data, "-h", self._address, "-k", "", "-F")
        self._server = Daemon(self._cluster.control_plane.network, self._data.parent / "log", command)
        self._server.wait_until(lambda: "ready to accept" in self._server.log.read_text())

    def _as_user(self, name):
        """PostgreSQL does not run as root, which everybody is in the lab's network."""
        return program("unshare"), "--user", "--map-user=1000", self._bin / name
