"""Real etcd, kube-apiserver and kube-controller-manager."""

import contextlib
import json
import os
import secrets

from tests.lab import audit
from tests.lab.api import HOST, PORT, Api, ApiError
from tests.lab.network import Daemon, Network
from tests.lab.objects import manifest
from tests.lab.tls import Authority, private_key
from tests.programs import program

NODE_NAME = "stand-in"

# All are administrators; the names tell them apart in the audit log. What `lab` makes outlives a test.
USERS = ("tester", "argocd", "lab", "controllers")

# Labs run side by side: memory is traded for processor time, and no thread spins in search of work.
GO_TUNING = {"GOGC": "400", "GOMAXPROCS": "1"}

# These would judge the stand-in node by heartbeats, metrics and disks that it does not have.
_CONTROLLERS_OFF = (
    "node-lifecycle-controller",
    "horizontal-pod-autoscaler-controller",
    "persistentvolume-binder-controller",
)


class ControlPlane:
    def __init__(self, folder):
        self.folder = folder
        self.audit_log = folder / "audit.log"
        self.authority = Authority("lab")
        self._tokens = {user: secrets.token_hex(16) for user in USERS}
        with contextlib.ExitStack() as self._stack:
            self.network = self._own(Network())
            self._api = self._own(Api(self.network, self.authority.certificate, self._tokens["lab"]))
            self._ca_file = self._file("ca.crt", self.authority.certificate)
            self._signing_key = self._file("service-accounts.key", private_key())
            self._start_etcd()
            self._start_api_server()
            self._start_controllers()
            self._register_node()
            self._stack = self._stack.pop_all()

    def api(self, user):
        return self._api.with_token(self._tokens[user])

    def kubeconfig(self, user, namespace="default", port=PORT):
        server = {"server": f"https://{HOST}:{port}", "certificate-authority": str(self._ca_file)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "lab", "cluster": server}],
            "users": [{"name": user, "user": {"token": self._tokens[user]}}],
            "contexts": [
                {"name": "lab", "context": {"cluster": "lab", "user": user, "namespace": namespace}}
            ],
            "current-context": "lab",
        }
        return self._file(f"{user}-{port}.kubeconfig", json.dumps(config).encode())

    def close(self):
        self._stack.close()

    def _start_etcd(self):
        self._start(
            "etcd",
            "--data-dir=etcd",
            "--unsafe-no-fsync",
            "--listen-client-urls=http://127.0.0.1:2379",
            "--advertise-client-urls=http://127.0.0.1:2379",
            "--listen-peer-urls=http://127.0.0.1:2380",
        ).wait_until(lambda: self.network.accepts(2379))

    def _start_api_server(self):
        certificate, key = self.authority.issue([HOST])
        self.server_files = self._file("server.crt", certificate), self._file("server.key", key)
        tokens = "".join(f"{token},{user},{user},system:masters\n" for user, token in self._tokens.items())
        self._start(
            "kube-apiserver",
            "--etcd-servers=http://127.0.0.1:2379",
            f"--bind-address={HOST}",
            f"--advertise-address={HOST}",
            f"--secure-port={PORT}",
            f"--tls-cert-file={self.server_files[0]}",
            f"--tls-private-key-file={self.server_files[1]}",
            f"--token-auth-file={self._file('tokens.csv', tokens.encode())}",
            "--authorization-mode=RBAC",
            f"--service-account-key-file={self._signing_key}",
            f"--service-account-signing-key-file={self._signing_key}",
            "--service-account-issuer=https://kubernetes.default.svc",
            "--service-cluster-ip-range=127.77.0.0/16",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=TaintNodesByCondition",
            "--allow-privileged",
            "--enable-priority-and-fairness=false",
            f"--audit-policy-file={self._file('audit.json', json.dumps(audit.POLICY).encode())}",
            f"--audit-log-path={self.audit_log}",
            "--audit-log-maxsize=100000",  # megabytes; readers keep their place in the file
        ).wait_until(self._is_ready)

    def _start_controllers(self):
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig('controllers')}",
            f"--service-account-private-key-file={self._signing_key}",
            f"--root-ca-file={self._ca_file}",
            "--controllers=*," + ",".join(f"-{name}" for name in _CONTROLLERS_OFF),
            f"--flex-volume-plugin-dir={self.folder / 'volume-plugins'}",
            "--leader-elect=false",
            "--secure-port=0",
            "--kube-api-qps=200",
            "--kube-api-burst=400",
        ).wait_until(lambda: self._api.get("ServiceAccount", "default", "default"))

    def _register_node(self):
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/hostname": NODE_NAME}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        self._api.create(manifest("v1", "Node", NODE_NAME, metadata={"labels": labels}, status=status))

    def _is_ready(self):
        with contextlib.suppress(OSError, ApiError):
            return self._api.request("GET", "/readyz")
        return False

    def _start(self, name, *flags):
        # A webhook with no caBundle is checked against the system's roots, so those are the lab's CA.
        env = {"PATH": os.environ["PATH"], "SSL_CERT_FILE": str(self._ca_file)} | GO_TUNING
        return self._own(Daemon(self.network, self.folder / f"{name}.log", [program(name), *flags], env))

    def _own(self, resource):
        self._stack.callback(resource.close)
        return resource

    def _file(self, name, content):
        (self.folder / name).write_bytes(content)
        return self.folder / name
