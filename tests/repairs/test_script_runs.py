"""The script under sh and curl, against a server that pages its lists and may cut an answer short."""

import http.server
import os
import ssl
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml

from postrender.repairs.added.script import TOKEN_FOLDER, script
from tests.lab.tls import Authority

pytestmark = pytest.mark.programs

QUIET = {"metadata": {"name": "quiet"}}
LEAVING = {"metadata": {"name": "leaving", "deletionTimestamp": "2030-01-01T00:00:00Z"}}
COMPLETE = {"status": {"phase": "Succeeded"}, "trailer": "x"}


class Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        query = parse_qs(urlsplit(self.path).query)
        answer = self.server.answer
        if isinstance(answer, list):
            start = int(query.get("continue", ["at0"])[0].removeprefix("at"))
            end = start + int(query.get("limit", [200])[0])
            more = {"continue": f"at{end}"} if answer[end:] else {}
            answer = {"items": answer[start:end], "kind": "List", "metadata": more}
        whole = yaml.safe_dump(answer).encode()
        self.send_response(200)
        if self.server.states_the_length:
            self.send_header("Content-Length", str(len(whole)))
        self.end_headers()
        self.wfile.write(whole.partition(self.server.cut_at)[0])

    def log_message(self, *_):
        pass


@pytest.fixture
def start(tmp_path):
    """Starts the script for one wait, and the server that has this answer to it."""
    authority, context = Authority("api"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    (tmp_path / "server.pem").write_bytes(b"".join(authority.issue(["127.0.0.1"])))
    (tmp_path / "ca.crt").write_bytes(authority.certificate)
    (tmp_path / "token").write_text("none")
    context.load_cert_chain(tmp_path / "server.pem")
    server = http.server.HTTPServer(("127.0.0.1", 0), Api)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.01]).start()

    def run(verb, answer, seconds=2, cut_at=b"nowhere", states_the_length=True):
        server.answer, server.cut_at, server.states_the_length = answer, cut_at, states_the_length
        source = script({verb.partition("=")[0]}, fails=True).replace(TOKEN_FOLDER, str(tmp_path))
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(server.server_port)}
        command = ["sh", "-c", source, "wait", str(seconds), verb, "/things"]
        return subprocess.Popen(command, env=os.environ | env, stdout=subprocess.PIPE, text=True)

    yield run
    server.shutdown()
    server.server_close()


def ending(process):
    log = process.communicate(timeout=30)[0]
    return process.returncode, log


@pytest.mark.parametrize(("last", "status"), [(QUIET, 0), (LEAVING, 1)])
def test_a_list_is_read_to_its_last_page(start, last, status):
    many = [{"metadata": {"name": f"item-{number}"}} for number in range(450)]
    found, log = ending(start("settled", [*many, last]))
    assert (found, "leaving" in log) == (status, bool(status))


@pytest.mark.parametrize("states_the_length", [True, False])
def test_a_list_that_is_cut_short_is_no_answer(start, states_the_length):
    cut = {"cut_at": b"- metadata:\n    deletionTimestamp", "states_the_length": states_the_length}
    status, log = ending(start("settled", [QUIET, LEAVING], **cut))
    assert (status, "HTTP 000" in log) == (1, True)


@pytest.mark.parametrize(("cut_at", "status"), [(b"nowhere", 0), (b"trailer", 1)])
def test_an_object_that_is_cut_short_is_no_answer(start, cut_at, status):
    assert ending(start("complete", COMPLETE, cut_at=cut_at))[0] == status


def test_sigterm_ends_it(start):
    """The status is the trap's. Without one, a shell that is PID 1 would ignore the signal."""
    process = start("settled", [LEAVING], seconds=600)
    assert "waiting for settled" in process.stdout.readline()
    process.terminate()
    assert ending(process)[0] == 143
