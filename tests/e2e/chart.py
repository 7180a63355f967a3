"""The chart as docs/install.md installs it, with no value set but the image."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.e2e.kubectl import Kubectl, remove_deletion_guard
from tests.e2e.operator_deployment import SELECTOR, OperatorDeployment

DEPLOY = Path(__file__).parents[2] / "deploy"
RELEASE = NAMESPACE = "aerospike-operator"


@dataclass(frozen=True)
class Chart:
    admin: Kubectl
    repository: str
    tag: str

    def install(self) -> None:
        self._helm(
            *("install", RELEASE, str(DEPLOY / "chart"), "--create-namespace"),
            # A run with a local operator leaves CRDs that Helm did not make.
            "--take-ownership",
            f"--set-string=image.repository={self.repository},image.tag={self.tag}",
        )
        OperatorDeployment(self.admin).wait_until_ready()

    def uninstall(self) -> None:
        self._helm("uninstall", RELEASE, "--ignore-not-found", "--cascade=foreground", "--wait")

    def _helm(self, *arguments: str) -> None:
        result = subprocess.run(
            ["helm", "--namespace", NAMESPACE, *arguments],
            capture_output=True,
            text=True,
            timeout=360,
            env={**os.environ, "KUBECONFIG": self.admin.kubeconfig},
        )
        assert result.returncode == 0, f"helm {' '.join(arguments)}: {result.stderr.strip()}"


@contextmanager
def installed_chart(admin: Kubectl, image: str) -> Iterator[Chart]:
    if shutil.which("helm") is None:
        pytest.exit("helm is not on PATH: install it.", pytest.ExitCode.USAGE_ERROR)
    if admin.run("get", "deployments", "--all-namespaces", f"--selector={SELECTOR}", "-o=name"):
        pytest.exit(
            "The cluster has an operator already: uninstall it, or set E2E_OPERATOR=installed "
            "in place of E2E_OPERATOR_IMAGE.",
            pytest.ExitCode.USAGE_ERROR,
        )
    repository, _, tag = image.rpartition(":")
    chart = Chart(admin, repository, tag)
    try:
        chart.install()
        yield chart
    finally:
        chart.uninstall()
        remove_deletion_guard(admin)
