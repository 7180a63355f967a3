"""The operator as a Deployment, whether these tests installed it or found it."""

import json
from collections.abc import Iterator
from dataclasses import replace

import pytest

from tests.e2e.kubectl import Kubectl, KubectlError, is_true
from tests.e2e.waiting import wait_until_none

SELECTOR = "app.kubernetes.io/name=aerospike-operator"


class OperatorDeployment:
    def __init__(self, admin: Kubectl) -> None:
        self._admin = admin

    @property
    def kubectl(self) -> Kubectl:
        """kubectl, in the operator's namespace."""
        return replace(self._admin, namespace=self._deployment()["metadata"]["namespace"])

    def pods(self) -> dict[str, dict]:
        return self.kubectl.by_name("pods", SELECTOR)

    def stop(self) -> None:
        self._replicas = self._deployment()["spec"]["replicas"]
        self._scale(0)
        wait_until_none(lambda: ", ".join(self.pods()) or None, 120)

    def start(self) -> None:
        self._scale(self._replicas)
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        wait_until_none(self._why_unready, 180)

    def why_down(self) -> None:
        """Name no reason, since Kubernetes restarts a replica that exits."""

    def logs(self) -> Iterator[tuple[str, str]]:
        """Yield titled sections. A failure to collect one must not hide the test's own."""
        try:
            for deployment in self._deployments():
                kubectl = replace(self._admin, namespace=deployment["metadata"]["namespace"])
                for pod in kubectl.by_name("pods", SELECTOR):
                    yield f"log of {pod}", kubectl.run("logs", pod, "--tail=200", seconds=30)
        except KubectlError as error:
            yield "log of the operator", str(error)

    def _why_unready(self) -> str | None:
        pods, wanted = self.pods(), self._deployment()["spec"]["replicas"]
        for name, pod in pods.items():
            if "deletionTimestamp" in pod["metadata"] or not is_true(pod, "Ready"):
                return f"{name} is not ready"
        return None if len(pods) == wanted else f"{len(pods)} of {wanted} replicas exist"

    def _scale(self, replicas: int) -> None:
        name = self._deployment()["metadata"]["name"]
        self.kubectl.run("scale", f"deployment/{name}", f"--replicas={replicas}")

    def _deployment(self) -> dict:
        found = self._deployments()
        if len(found) != 1:
            pytest.skip(f"needs one Deployment with the label {SELECTOR}, and found {len(found)}")
        return found[0]

    def _deployments(self) -> list[dict]:
        arguments = ("--all-namespaces", f"--selector={SELECTOR}", "--output=json")
        return json.loads(self._admin.run("get", "deployments", *arguments))["items"]
