"""What answers on a Service's address while it has a ready pod.

One server plays every part: an admission webhook that allows everything, an aggregated API, a web
server, and a database that stays silent until it is spoken to.
"""

import contextlib
import json
import socket
import ssl
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

_TLS_HANDSHAKE = b"\x16"
_HEALTH_PATHS = ("/healthz", "/readyz", "/livez")


class Backend:
    def __init__(self, network, address, certificate, key):
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as pem:
            pem.write(certificate + b"\n" + key)
            pem.flush()
            self._tls.load_cert_chain(pem.name)
        self._tls_only = address[1] == 443
        self._listener = network.socket()
        self._listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._listener.bind(address)
        self._listener.listen()
        self._thread = threading.Thread(target=self._accept, daemon=True)
        self._thread.start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._answer, args=self._listener.accept(), daemon=True).start()

    def _answer(self, connection, peer):
        with connection, contextlib.suppress(OSError, json.JSONDecodeError):  # the client may give up
            connection.settimeout(120)
            greeting = connection.recv(5, socket.MSG_PEEK)
            if greeting.startswith(_TLS_HANDSHAKE):
                with self._tls.wrap_socket(connection, server_side=True) as secure:
                    _Handler(secure, peer, None)
            elif greeting.startswith((b"GET ", b"HEAD ", b"POST ", b"PUT ")) and not self._tls_only:
                _Handler(connection, peer, None)
            else:
                connection.recv(65536)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "request" in review:
            review["response"] = {"uid": review.pop("request")["uid"], "allowed": True}
        self._reply(200, review)

    def do_GET(self):
        path = urlsplit(self.path).path
        if path.startswith("/apis/") and path.count("/") == 3:
            resource = {"name": "samples", "kind": "Sample", "namespaced": False, "verbs": ["create"]}
            listing = {"groupVersion": path.removeprefix("/apis/"), "resources": [resource]}
            self._reply(200, {"apiVersion": "v1", "kind": "APIResourceList"} | listing)
        elif path in _HEALTH_PATHS or not isinstance(self.connection, ssl.SSLSocket):
            self._reply(200, {})
        else:
            self._reply(404, {})  # as real webhook servers answer a GET

    do_HEAD, do_PUT = do_GET, do_POST

    def _reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
