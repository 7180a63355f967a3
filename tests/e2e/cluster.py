"""One AerospikeCluster, as its user sees it."""

from pathlib import Path

import yaml

from tests.e2e import servers
from tests.e2e.kubectl import Kubectl, is_true
from tests.e2e.waiting import wait_until_none

MANIFESTS = Path(__file__).parent / "manifests"
INSTANCE_LABELS = {
    "acko.io": "app.kubernetes.io/instance",
    "asdb.aerospike.com": "aerospike.com/cr",
}
ROLLOUT_SECONDS = 900


def read_example(name: str) -> dict:
    return yaml.safe_load((MANIFESTS / f"{name}.yaml").read_text())


class Cluster:
    """Edit `spec`, then call `roll_out`."""

    def __init__(self, kubectl: Kubectl, manifest: dict) -> None:
        self.kubectl = kubectl
        self.manifest = manifest
        self.spec = manifest["spec"]
        self.name = manifest["metadata"]["name"]
        group = manifest["apiVersion"].partition("/")[0]
        self.kind = f"aerospikeclusters.{group}"
        self.selector = f"{INSTANCE_LABELS[group]}={self.name}"
        self._generation = 0

    def roll_out(self) -> None:
        generation = self.kubectl.apply(self.manifest)["metadata"]["generation"]
        assert generation > self._generation, "the edit changed nothing"
        self._generation = generation
        self._require_completion()

    def scale(self, size: int) -> None:
        """Resize through the scale subresource, as `kubectl scale` and autoscalers do."""
        self.kubectl.run("scale", f"{self.kind}/{self.name}", f"--replicas={size}")
        self.spec["size"] = size
        self._require_completion()

    def wait_for_recovery(self) -> None:
        """Wait out a disruption. It moves no generation, so `Completed` alone may be stale."""
        wait_until_none(
            lambda: self._why_pods_unready() or self._why_unsettled() or self._why_incomplete(),
            ROLLOUT_SECONDS,
        )

    def wait_until_said(self, words: str, seconds: float = 180) -> dict:
        """Return the status, once its `phaseReason` has these words."""
        seen = {}

        def why_not() -> str | None:
            seen.update(self.status())
            return None if words in seen.get("phaseReason", "") else str(seen.get("phaseReason"))

        wait_until_none(why_not, seconds)
        return seen

    def status(self) -> dict:
        return self.kubectl.get(self.kind, self.name).get("status", {})

    def pods(self) -> dict[str, dict]:
        return self.kubectl.by_name("pods", self.selector)

    def claims(self) -> dict[str, dict]:
        claims = self.kubectl.by_name("persistentvolumeclaims")
        return {name: claim for name, claim in claims.items() if f"-{self.name}-" in name}

    def hosts(self) -> set[str]:
        return {
            pod["spec"]["nodeName"] for pod in self.pods().values() if "nodeName" in pod["spec"]
        }

    def addresses(self) -> dict[str, str]:
        """By pod. A pod that is being deleted has left already, or is about to."""
        return {
            name: pod["status"]["podIP"]
            for name, pod in self.pods().items()
            if "podIP" in pod["status"] and "deletionTimestamp" not in pod["metadata"]
        }

    def processes(self) -> set[str]:
        """The ids of the server containers, which change with any kind of restart."""
        return {
            container["containerID"]
            for pod in self.pods().values()
            for container in pod["status"]["containerStatuses"]
            if container["name"] == "aerospike-server"
        }

    def ask(self, command: str) -> dict[str, str]:
        return {pod: servers.ask(address, command) for pod, address in self.addresses().items()}

    def reported(self, command: str, key: str) -> set[str]:
        """The distinct values that the servers give for one field."""
        return {servers.field(reply, key) for reply in self.ask(command).values()}

    def _require_completion(self) -> None:
        wait_until_none(self._why_incomplete, ROLLOUT_SECONDS)
        # No grace here: a `Completed` that comes early is the bug to catch.
        problem = self._why_pods_unready() or self._why_unsettled()
        assert problem is None, f"the phase is Completed, but {problem}"

    def _why_incomplete(self) -> str | None:
        cluster = self.kubectl.get(self.kind, self.name)
        status = cluster.get("status", {})
        generation = cluster["metadata"]["generation"]
        if status.get("observedGeneration") != generation:
            return f"the operator has not seen generation {generation}"
        phase = f"the phase is {status.get('phase')}: {status.get('phaseReason')}"
        assert status.get("phase") != "Error", phase
        return None if status.get("phase") == "Completed" else phase

    def _why_pods_unready(self) -> str | None:
        pods = self.pods()
        for name, pod in pods.items():
            if "deletionTimestamp" in pod["metadata"]:
                return f"{name} is terminating"
            if not is_true(pod, "Ready"):
                return f"{name} is not ready"
        # A cluster that takes its size from a template has none of its own.
        if len(pods) != self.spec.get("size", len(pods)):
            return f"the pods are {sorted(pods)} at size {self.spec['size']}"
        return None

    def _why_unsettled(self) -> str | None:
        return servers.why_unsettled(self.addresses())
