"""The operator as a subprocess, started with the commands that a user would type."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.e2e.kubectl import Kubectl, remove_deletion_guard


class OperatorProcess:
    def __init__(self, command: list[str], kubeconfig: str, log: Path) -> None:
        self._command = command
        self._kubeconfig = kubeconfig
        self._log = log

    def start(self) -> None:
        with self._log.open("a") as output:
            self._process = subprocess.Popen(
                self._command,
                stdout=output,
                stderr=subprocess.STDOUT,
                env={**os.environ, "KUBECONFIG": self._kubeconfig},
            )

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(30)
        finally:
            self._process.kill()

    def why_down(self) -> str | None:
        code = self._process.poll()
        return None if code is None else f"the operator exited with {code}: see {self._log}"

    def logs(self) -> Iterator[tuple[str, str]]:
        tail = self._log.read_text(errors="replace").splitlines()[-200:]
        yield f"end of {self._log}", "\n".join(tail)


@contextmanager
def running_operator(
    kubectl: Kubectl, log: Path, job_image: str | None
) -> Iterator[OperatorProcess]:
    beside_python = str(Path(sys.executable).parent)
    name = "aerospike-operator"
    program = shutil.which(name, path=beside_python) or shutil.which(name)
    if program is None:
        pytest.fail(f"{name} is not installed: run `pip install .`", pytrace=False)

    crds = subprocess.run([program, "crds"], stdout=subprocess.PIPE, text=True, check=True).stdout
    kubectl.run("apply", "--filename=-", stdin=crds)
    kubectl.run("wait", "--for=condition=Established", "--timeout=60s", "--filename=-", stdin=crds)

    command = [program, "run", "--metrics-bind-address", "127.0.0.1:0"]
    command += [f"--job-image={job_image}"] if job_image else []
    process = OperatorProcess(command, kubectl.kubeconfig, log)
    process.start()
    try:
        yield process
    finally:
        process.stop()
        remove_deletion_guard(kubectl)
