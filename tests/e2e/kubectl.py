"""kubectl, the only way in which these tests talk to Kubernetes."""

import json
import os
import subprocess
from dataclasses import dataclass

from controller.admission.deletion_guard import build_deletion_guard

HOSTNAME = "kubernetes.io/hostname"


class KubectlError(Exception):
    """A kubectl command failed."""


@dataclass(frozen=True)
class Kubectl:
    kubeconfig: str
    namespace: str = "default"

    def run(self, *arguments: str, stdin: str | None = None, seconds: float = 120) -> str:
        command = ["kubectl", "--namespace", self.namespace, *arguments]
        try:
            result = subprocess.run(
                command,
                input=stdin,
                capture_output=True,
                text=True,
                timeout=seconds,
                env={**os.environ, "KUBECONFIG": self.kubeconfig},
            )
        except subprocess.TimeoutExpired:
            raise KubectlError(f"{' '.join(command)}: no end after {seconds:.0f} s") from None
        if result.returncode != 0:
            raise KubectlError(f"{' '.join(command)}: {result.stderr.strip()[-2000:]}")
        return result.stdout

    def get(self, kind: str, name: str) -> dict:
        return json.loads(self.run("get", kind, name, "--output=json"))

    def by_name(self, kind: str, selector: str = "") -> dict[str, dict]:
        listing = json.loads(self.run("get", kind, f"--selector={selector}", "--output=json"))
        return {item["metadata"]["name"]: item for item in listing["items"]}

    def apply(self, manifest: dict) -> dict:
        """Return the object as stored."""
        stored = self.run("apply", "--filename=-", "--output=json", stdin=json.dumps(manifest))
        return json.loads(stored)

    def workers(self) -> dict[str, dict]:
        """The nodes that take a pod with no tolerations."""
        return {
            name: node
            for name, node in self.by_name("nodes").items()
            if is_true(node, "Ready")
            and not node["spec"].get("unschedulable")
            and all(
                taint["effect"] == "PreferNoSchedule" for taint in node["spec"].get("taints", [])
            )
        }


def is_true(resource: dict, condition_type: str) -> bool:
    return any(
        condition["type"] == condition_type and condition["status"] == "True"
        for condition in resource.get("status", {}).get("conditions", [])
    )


def uids(resources: dict[str, dict]) -> set[str]:
    return {resource["metadata"]["uid"] for resource in resources.values()}


def only_on(nodes: dict[str, dict], count: int) -> dict:
    """A pod's affinity for the first few of these nodes."""
    hostnames = sorted(node["metadata"]["labels"][HOSTNAME] for node in nodes.values())[:count]
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": hostnames}]}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
    return {"nodeAffinity": required}


def remove_deletion_guard(admin: Kubectl) -> None:
    """Delete the policies that keep the CRDs and clusters, which every operator leaves behind."""
    kinds = "validatingadmissionpolicybinding,validatingadmissionpolicy"
    admin.run(
        "delete",
        kinds,
        *(body["metadata"]["name"] for _, body in build_deletion_guard()),
        "--ignore-not-found",
    )
