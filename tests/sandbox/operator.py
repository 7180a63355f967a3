"""The operator as a black box: a process, its log and its metrics."""

import contextlib
import http.client
from collections.abc import Mapping, Sequence
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.sandbox.loopback import free_port
from tests.sandbox.processes import Child
from tests.sandbox.sandbox import OPERATOR_COMMAND, REPOSITORY, Sandbox
from tests.sandbox.tools import SandboxError
from tests.sandbox.waiting import wait_until


class Operator:
    def __init__(
        self,
        sandbox: Sandbox,
        *flags: str,
        command: Sequence[str] | None = None,
        kubeconfig: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        port = free_port()
        self._address = f"127.0.0.1:{port}"
        self._argv = [
            *(command or (*OPERATOR_COMMAND, "run")),
            *("--metrics-bind-address", self._address),
            *flags,
        ]
        self._environment = {
            **sandbox.environment,
            "KUBECONFIG": str(kubeconfig or sandbox.kubeconfig),
            "PYTHONUNBUFFERED": "1",
            **(env or {}),
        }
        self.url = f"http://{self._address}"
        self.log_file = sandbox.directory / f"operator-{port}.log"
        self.log_file.write_text("")
        self._started: Child | None = None

    @property
    def pid(self) -> int:
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._started is not None and self._started.exit_code is None

    def start(self, wait: bool = True) -> "Operator":
        self._started = Child(self._argv, log=self.log_file, env=self._environment, cwd=REPOSITORY)
        if wait:
            wait_until(self._is_ready, timeout=60, describe=self._child.tail)
        return self

    def wait(self, timeout: float = 30) -> int:
        """The exit code of an operator that ends by itself."""
        return self._child.wait(timeout)

    def stop(self) -> int:
        return self._child.stop(timeout=40)

    def kill(self) -> int:
        return self._child.kill()

    def restart(self) -> None:
        self.kill()
        self.start()

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def metrics(self) -> str:
        return self.get("/metrics")[1]

    def metric(self, name: str, /, **labels: str) -> float:
        """The sum of the samples with this name and these labels. KeyError if there is none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(self.metrics())
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        if not values:
            raise KeyError(f"{name}{labels}")
        return float(sum(values))

    def get(self, path: str) -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection(self._address, timeout=10)) as server:
            server.request("GET", path)
            response = server.getresponse()
            return response.status, response.read().decode()

    @property
    def _child(self) -> Child:
        if self._started is None:
            raise SandboxError("the operator has not been started")
        return self._started

    def _is_ready(self) -> bool:
        if not self.running:
            child = self._child
            raise SandboxError(f"the operator exited with {child.exit_code}:\n{child.tail()}")
        try:
            return self.get("/readyz")[0] == 200
        except OSError:
            return False
