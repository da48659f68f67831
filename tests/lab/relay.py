"""A deployer's way to the API server, on which races end as they do in a real cluster, whatever the load.

It also answers for the OpenAPI document, with an empty one. Argo CD fetches and parses that on every event
of every CRD, which would be most of a trial's processor time.
"""

import asyncio
import contextlib
import re
import socket
import ssl
import threading
import time

from tests.lab.api import HOST, PORT

RELOAD_SECONDS = 0.3  # as late as the real document, for it makes Argo CD's view of CRDs lag
HEAD_START_SECONDS = 1.5  # in which a workload's pods are created, before a webhook that follows it exists
LOAD_SECONDS = 0.5  # in which the API server learns of a webhook
PAUSE_SECONDS = 1

_EMPTY = b"HTTP/1.1 200 OK\r\nContent-Type: application/octet-stream\r\nContent-Length: 0\r\n\r\n"
_WRITE = re.compile(rb"(?:POST|PUT|PATCH|DELETE) (?!\S*(?:dryRun=|/applications|/events))(/\S*) HTTP/")


class Relay:
    """Speaks only HTTP/1.1, where a request begins a read because the client awaits each answer."""

    port = PORT + 1

    def __init__(self, control_plane):
        self.reloads = 0
        self._busy_until = self._workload_written = self._webhook_written = 0
        self._network = control_plane.network
        self._server_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._server_tls.load_cert_chain(*control_plane.server_files)
        self._client_tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self._client_tls.load_verify_locations(cadata=control_plane.authority.certificate.decode())
        self._listener = self._socket()
        self._listener.bind((HOST, self.port))
        self._listener.listen()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve()], daemon=True)
        self._thread.start()

    def paused(self):
        """Whether the deployer has stopped writing, and has caught up with the cluster's CRDs."""
        return time.monotonic() > self._busy_until + PAUSE_SECONDS

    def close(self):
        self._closing.set()
        self._thread.join()

    async def _serve(self):
        server = await asyncio.start_server(
            self._pass, sock=self._listener, ssl=self._server_tls, backlog=512
        )
        while not self._closing.is_set():
            await asyncio.sleep(0.5)
        server.close()

    async def _pass(self, requests, client):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(client):
            plain = self._socket()
            plain.connect((HOST, PORT))
            answers, server = await asyncio.open_connection(
                sock=plain, ssl=self._client_tls, server_hostname=HOST
            )
            back = asyncio.create_task(_copy(answers, client))
            with contextlib.closing(server):
                while data := await requests.read(1 << 20):
                    if data.startswith(b"GET /openapi/v2"):
                        self.reloads += 1
                        await self._occupy(RELOAD_SECONDS)
                        client.write(_EMPTY)
                        continue
                    if write := _WRITE.match(data):
                        await self._pace(write[1])
                    server.write(data)
            back.cancel()

    async def _pace(self, path):
        if b"webhookconfigurations" in path:
            await self._occupy(max(0, self._workload_written + HEAD_START_SECONDS - time.monotonic()))
            self._webhook_written = time.monotonic()
            return
        await self._occupy(max(0, self._webhook_written + LOAD_SECONDS - time.monotonic()))
        if path.startswith(b"/apis/apps/"):
            self._workload_written = time.monotonic()

    async def _occupy(self, seconds):
        self._busy_until = max(self._busy_until, time.monotonic() + seconds)
        await asyncio.sleep(seconds)

    def _socket(self):
        made = self._network.socket()
        made.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return made


async def _copy(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while (data := await reader.read(1 << 20)) and not writer.is_closing():
            writer.write(data)
