"""A Kubernetes cluster on loopback: a real control plane, with simulated kubelets and servers."""

import contextlib
import os
import resource
import secrets
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import yaml

from controller.model.dialect import DIALECTS, KIND
from tests.sandbox.api import Api, ApiError, Json
from tests.sandbox.asd.dataset import Dataset
from tests.sandbox.asd.server import Server
from tests.sandbox.asd.timings import Timings
from tests.sandbox.asd.world import World
from tests.sandbox.audit import Request
from tests.sandbox.background import Background, Remote
from tests.sandbox.control_plane import ControlPlane
from tests.sandbox.credentials import ADMIN, SYSTEM
from tests.sandbox.history import Happening
from tests.sandbox.kubelets import Kubelets
from tests.sandbox.loopback import AddressRange
from tests.sandbox.mirror import Link
from tests.sandbox.nodes import Nodes
from tests.sandbox.pace import Pace
from tests.sandbox.pod_control import PodControl
from tests.sandbox.processes import scratch_directory
from tests.sandbox.storage import storage_classes
from tests.sandbox.tools import SandboxError, program
from tests.sandbox.waiting import wait_until

REPOSITORY = Path(__file__).parents[2]
OPERATOR_COMMAND = (sys.executable, "-m", "controller.cli.main")
OPERATOR_AGENT = "aerospike-operator"


class Sandbox:
    def __init__(
        self, *, nodes: int = 9, timings: Timings | None = None, pace: Pace | None = None
    ) -> None:
        self._node_count = nodes
        self._world = World(timings=timings or Timings())
        self._pace = pace or Pace()
        self._cleanup = contextlib.ExitStack()

        self.directory = scratch_directory()
        self._plane = ControlPlane(self.directory)
        self.api: Api = self._plane.api
        self.url = self._plane.url
        self.port = self._plane.port
        self.ca_file = self._plane.credentials.ca_file
        self.token = self._plane.credentials.tokens[ADMIN]
        self.kubeconfig = self.write_kubeconfig()

    def __enter__(self) -> Self:
        # Every simulated server holds sockets, and a common soft limit is 1,024 files.
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
        with contextlib.ExitStack() as cleanup:
            addresses = AddressRange()
            cleanup.callback(addresses.release)
            cleanup.callback(self._plane.stop)
            self._plane.start()
            self.background = background = Background()
            cleanup.callback(background.stop)
            token = self._plane.credentials.tokens[SYSTEM]
            link = background.call(Link, self.url, self.ca_file, token)
            cleanup.callback(background.call, link.session.close)
            cleanup.callback(background.call, background.cancel_tasks)
            self._kubelets: Kubelets = background.call(
                Kubelets, background, link, self._world, addresses, self._pace
            )
            self.world = self._remote(self._world)
            self.storage = self._remote(self._kubelets.storage)
            self.nodes = Nodes(self.api, background, self._kubelets, addresses)
            for storage_class in storage_classes():
                self.api.create(storage_class)
            for _ in range(self._node_count):
                self.nodes.add()
            self.nodes.remember()
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    @property
    def environment(self) -> dict[str, str]:
        """For a child process that must find this cluster, and no other."""
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("KUBERNETES_")}
        return inherited | {
            "KUBECONFIG": str(self.kubeconfig),
            "KUBECACHEDIR": str(self.directory / "kubectl-cache"),
            "NO_PROXY": "*",
            "no_proxy": "*",
        }

    def kubectl(
        self, *args: str | Path, input: str | None = None, check: bool = True
    ) -> subprocess.CompletedProcess[str]:
        __tracebackhide__ = True
        result = subprocess.run(
            [program("kubectl"), *args],
            input=input or "",
            env=self.environment,
            capture_output=True,
            text=True,
        )
        if check and result.returncode:
            raise SandboxError(f"kubectl {' '.join(map(str, args))} failed:\n{result.stderr}")
        return result

    def write_kubeconfig(self, token: str | None = None, url: str | None = None) -> Path:
        return self._plane.credentials.write_kubeconfig(url or self.url, token or self.token)

    def service_account_kubeconfig(self, namespace: str, name: str) -> Path:
        path = self.api.path("ServiceAccount", namespace, name, "token")
        granted = self.api.request("POST", path, {"spec": {}})
        return self.write_kubeconfig(granted["status"]["token"])

    def install_crds(self, documents: Iterable[Json] | None = None) -> None:
        """Install these definitions, or else the ones that `aerospike-operator crds` prints."""
        for document in _operator_crds() if documents is None else documents:
            self._wait_until_served(self.api.apply(document)["spec"])
        self._plane.start_controllers()

    def stop_controllers(self) -> None:
        """The controller manager and the scheduler."""
        self._plane.stop_controllers()

    def start_controllers(self) -> None:
        self._plane.start_controllers()

    def stop_api_server(self) -> None:
        self._plane.stop_api_server()

    def start_api_server(self) -> None:
        self._plane.start_api_server()
        self._plane.start_controllers()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def create_namespace(self, name: str | None = None) -> str:
        name = name or f"test-{secrets.token_hex(3)}"
        self.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
        wait_until(lambda: self.api.find("ServiceAccount", "default", name))
        return name

    def delete_namespace(self, name: str) -> None:
        """Stop its workloads now. The namespace controller would wait 5 s before it began."""
        cluster_kinds = [f"{dialect.api_version}/{KIND}" for dialect in DIALECTS.values()]
        for kind in (*cluster_kinds, "StatefulSet", "Pod"):
            with contextlib.suppress(ApiError):
                self.api.delete(kind, "", name, grace=0)
        with contextlib.suppress(ApiError):
            self.api.delete("Namespace", name)

    def requests(self, namespace: str | None = None, agent: str = OPERATOR_AGENT) -> list[Request]:
        """What clients of `kubeconfig`, or with a service account's token, have asked for."""
        return [
            request
            for request in self._plane.audit.requests()
            if request.agent.startswith(agent) and namespace in (None, request.namespace)
        ]

    def writes(self, namespace: str | None = None, agent: str = OPERATOR_AGENT) -> list[Request]:
        return [request for request in self.requests(namespace, agent) if request.is_write]

    def pod(self, namespace: str, name: str) -> Any:
        """A `PodControl`."""
        return self._remote(PodControl(self._kubelets, (namespace, name)))

    def history(self, namespace: str, cluster: str) -> list[Happening]:
        return list(self._kubelets.history.get(f"{namespace}/{cluster}", ()))

    def _remote(self, target: object) -> Any:
        return Remote(self.background, target, (Server, Dataset))

    def _wait_until_served(self, definition: Json) -> None:
        version = definition["versions"][0]["name"]
        kind = f"{definition['group']}/{version}/{definition['names']['kind']}"

        def is_served() -> bool:
            with contextlib.suppress(ApiError):
                self.api.list(kind)
                return True
            return False

        wait_until(is_served, describe=lambda: f"{kind} is not served")


def _operator_crds() -> list[Json]:
    result = subprocess.run(
        [*OPERATOR_COMMAND, "crds"], cwd=REPOSITORY, capture_output=True, text=True
    )
    if result.returncode:
        raise SandboxError(f"aerospike-operator crds failed:\n{result.stderr}")
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    return [document for document in yaml.load_all(result.stdout, loader) if document]
