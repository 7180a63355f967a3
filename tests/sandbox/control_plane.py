"""A real etcd, API server, controller manager and scheduler, on loopback."""

import http.client
import json
import os
from pathlib import Path

from tests.sandbox.api import Api, ApiError
from tests.sandbox.audit import POLICY, AuditLog
from tests.sandbox.credentials import SYSTEM, Credentials
from tests.sandbox.loopback import free_port
from tests.sandbox.processes import Child
from tests.sandbox.tools import SandboxError, program
from tests.sandbox.waiting import wait_until

# No endpoint controllers, since endpoints may not be loopback addresses, and no node lifecycle
# controller, since simulated nodes send no heartbeats.
CONTROLLERS = (
    "clusterrole-aggregation-controller",
    "disruption-controller",
    "garbage-collector-controller",
    "horizontal-pod-autoscaler-controller",
    "namespace-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "pod-garbage-collector-controller",
    "resourcequota-controller",
    "serviceaccount-controller",
    "statefulset-controller",
)


class ControlPlane:
    def __init__(self, directory: Path) -> None:
        self._directory = directory
        self._etcd_url = f"http://127.0.0.1:{free_port()}"
        self._children: dict[str, Child] = {}
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.credentials = Credentials(directory)
        self.audit = AuditLog(directory / "audit.log")
        token = self.credentials.tokens[SYSTEM]
        self.api = Api(self.url, self.credentials.ca_file, token)
        self._client_flags = (
            f"--kubeconfig={self.credentials.write_kubeconfig(self.url, token)}",
            "--kube-api-qps=2000",
            "--kube-api-burst=4000",
            "--leader-elect=false",
            "--secure-port=0",
        )

    def start(self) -> None:
        self._start_etcd()
        self.start_api_server()
        self.start_controllers()

    def stop(self) -> None:
        self.api.close()
        while self._children:
            self._children.popitem()[1].kill()

    def start_api_server(self) -> None:
        credentials = self.credentials
        policy = self._directory / "audit-policy.json"
        policy.write_text(json.dumps(POLICY))
        self._run(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={self.port}",
            f"--tls-cert-file={credentials.certificate_file}",
            f"--tls-private-key-file={credentials.key_file}",
            f"--token-auth-file={credentials.token_file}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={credentials.signing_key_file}",
            f"--service-account-signing-key-file={credentials.signing_key_file}",
            # Nothing routes Service addresses. These keep a client that tries one on this machine.
            "--service-cluster-ip-range=127.63.0.0/16",
            "--allow-privileged",
            "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
            "--disable-admission-plugins=TaintNodesByCondition",
            f"--audit-policy-file={policy}",
            f"--audit-log-path={self.audit.path}",
            "--audit-log-maxsize=100000",
            "--profiling=false",
            # This etcd cannot stream lists, and `kubectl get --watch` would be turned into one.
            "--feature-gates=WatchList=false",
        )
        wait_until(self._is_ready, timeout=120, describe=self._children["kube-apiserver"].tail)

    def stop_api_server(self) -> None:
        self._children.pop("kube-apiserver").kill()

    def start_controllers(self) -> None:
        """Start them afresh. Running ones take up to 30 s to notice a new kind or API server."""
        self._run(
            "kube-controller-manager",
            *self._client_flags,
            f"--controllers={','.join(CONTROLLERS)}",
            "--horizontal-pod-autoscaler-sync-period=1s",
            "--pvclaimbinder-sync-period=5s",
            "--concurrent-statefulset-syncs=10",
        )
        self._run("kube-scheduler", *self._client_flags)

    def stop_controllers(self) -> None:
        for name in ("kube-controller-manager", "kube-scheduler"):
            self._children.pop(name).kill()

    def _start_etcd(self) -> None:
        peer_url = f"http://127.0.0.1:{free_port()}"
        self._run(
            "etcd",
            f"--data-dir={self._directory / 'etcd'}",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
            "--quota-backend-bytes=8000000000",
            # Without it, a watch that names no version times out on a quiet resource.
            "--experimental-watch-progress-notify-interval=1s",
        )

    def _run(self, name: str, *flags: str) -> None:
        if name in self._children:
            self._children.pop(name).kill()
        # A bare environment: no proxy, no ETCD_* setting, and no trace of an enclosing cluster.
        environment = {"PATH": os.defpath, "GOGC": "400"}
        log = self._directory / f"{name}.log"
        self._children[name] = Child([program(name), *flags], log=log, env=environment)

    def _is_ready(self) -> bool:
        for name, child in self._children.items():
            if child.exit_code is not None:
                raise SandboxError(f"{name} exited with {child.exit_code}:\n{child.tail()}")
        try:
            self.api.request("GET", "/readyz")
            self.api.request("GET", "/api/v1/namespaces/default")
        except (OSError, http.client.HTTPException, ApiError):
            return False
        return True
