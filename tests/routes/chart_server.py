"""A Helm repository and an OCI registry on loopback, both serving the archives in one folder.

Each has a private twin, which takes `LOGIN`.
"""

import base64
import hashlib
import json
import re
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.lab.tls import Authority

LOGIN = {"username": "reader", "password": "open-sesame"}
_AUTHORIZATION = "Basic " + base64.b64encode(":".join(LOGIN.values()).encode()).decode()
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


class ChartServer:
    def __init__(self, folder, network=None):
        """With the lab's `network`, it listens on that one's loopback."""
        self.folder = folder
        authority = Authority("charts")
        (folder / "ca.pem").write_bytes(authority.certificate)
        (folder / "server.pem").write_bytes(b"".join(authority.issue(["127.0.0.1"])))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(folder / "server.pem")
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        if network:
            self._server.socket.close()
            self._server.socket = network.socket()
        self._server.server_bind()
        self._server.server_activate()
        self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self._server.pages = {"/v2/": (b"{}", "application/json")}
        self._index = {}
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        self.oci_url = f"oci://127.0.0.1:{self._server.server_port}/charts"
        self.private_url = f"{self.url}/private"
        self.private_oci_url = self.oci_url.replace("/charts", "/private/charts")
        self.trust = {"SSL_CERT_FILE": str(folder / "ca.pem")}

    def publish(self, shell, chart):
        """Packages a chart's folder, and returns the digest of its OCI manifest."""
        shell.output("helm", "package", chart, "--destination", self.folder / "new")
        (archive,) = (self.folder / "new").iterdir()
        name, version = re.fullmatch(r"(.+)-([0-9.]+)\.tgz", archive.name).groups()
        content = archive.read_bytes()
        archive.unlink()
        metadata = {"apiVersion": "v2", "name": name, "version": version}
        self._index.setdefault(name, []).append(metadata | {"urls": [archive.name]})
        self._serve(f"/{archive.name}", content)
        self._serve("/index.yaml", json.dumps({"apiVersion": "v1", "entries": self._index}).encode())

        root = f"/v2/charts/{name}"
        config = self._blob(root, "application/vnd.cncf.helm.config.v1+json", json.dumps(metadata).encode())
        layer = self._blob(root, "application/vnd.cncf.helm.chart.content.v1.tar+gzip", content)
        listing = json.dumps(
            {"schemaVersion": 2, "mediaType": _MANIFEST, "config": config, "layers": [layer]}
        )
        for reference in (version, _digest(listing.encode())):
            self._serve(f"{root}/manifests/{reference}", listing.encode(), _MANIFEST)
        tags = [entry["version"] for entry in self._index[name]]
        self._serve(f"{root}/tags/list", json.dumps({"tags": tags}).encode())
        return _digest(listing.encode())

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def _blob(self, root, media_type, content):
        self._serve(f"{root}/blobs/{_digest(content)}", content)
        return {"mediaType": media_type, "digest": _digest(content), "size": len(content)}

    def _serve(self, path, content, media_type="application/octet-stream"):
        self._server.pages[path] = content, media_type


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        path = self.path.partition("?")[0]
        content, media_type = self.server.pages.get(path.replace("/private/", "/"), (b"", "text/plain"))
        if ("/private/" in path or path == "/v2/") and self.headers["Authorization"] != _AUTHORIZATION:
            content = b""
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="charts"')
        else:
            self.send_response(200 if content else 404)
        self.send_header("Content-Type", media_type)
        self.send_header("Content-Length", len(content))
        self.send_header("Docker-Content-Digest", _digest(content))
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *arguments):
        pass


def _digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"
