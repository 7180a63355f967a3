"""The sandbox's machines, and what a cloud or an administrator can do to them."""

import itertools
from collections.abc import Mapping, Sequence

from tests.sandbox.api import Api, Json
from tests.sandbox.background import Background
from tests.sandbox.kubelets import Kubelets
from tests.sandbox.loopback import AddressRange
from tests.sandbox.pod_status import timestamp
from tests.sandbox.storage import HOSTNAME
from tests.sandbox.tools import KUBERNETES_VERSION

ZONES = ("zone-a", "zone-b", "zone-c")
REGION = "region-1"
UNREACHABLE = "node.kubernetes.io/unreachable"


class Nodes:
    def __init__(
        self, api: Api, background: Background, kubelets: Kubelets, addresses: AddressRange
    ) -> None:
        self._api = api
        self._background = background
        self._kubelets = kubelets
        self._addresses = addresses
        self._numbers = itertools.count()
        self._standard: dict[str, Json] = {}

    def names(self) -> list[str]:
        return [node["metadata"]["name"] for node in self._api.list("Node")]

    def add(
        self,
        name: str | None = None,
        *,
        zone: str | None = None,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Json] = (),
        cpu: str = "64",
        memory: str = "256Gi",
    ) -> str:
        number = next(self._numbers)
        name = name or f"node-{number}"
        capacity = {"cpu": cpu, "memory": memory, "pods": "1000", "ephemeral-storage": "1Ti"}
        node = {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {
                "name": name,
                "labels": {
                    HOSTNAME: name,
                    "kubernetes.io/os": "linux",
                    "kubernetes.io/arch": "amd64",
                    "topology.kubernetes.io/region": REGION,
                    "topology.kubernetes.io/zone": zone or ZONES[number % len(ZONES)],
                    **(labels or {}),
                },
            },
            "spec": {"taints": list(taints)},
            "status": {
                "capacity": capacity,
                "allocatable": capacity,
                "conditions": [_readiness("True", "KubeletReady")],
                "addresses": [
                    {"type": "InternalIP", "address": self._addresses.take()},
                    {"type": "ExternalIP", "address": self._addresses.take()},
                    {"type": "Hostname", "address": name},
                ],
                "nodeInfo": {"kubeletVersion": f"v{KUBERNETES_VERSION}-simulated"},
            },
        }
        self._api.create(node)
        self._background.call(self._kubelets.power_on, name)
        return name

    def remove(self, name: str) -> None:
        """The machine and its local disks vanish, and its pods are collected at once."""
        self._background.call(self._kubelets.destroy, name)
        self._api.delete("Node", name)
        self._background.call(self._kubelets.collect_pods, name)

    def kill(self, name: str, *, noticed: bool = True) -> None:
        """Cut the power. Until Kubernetes has `noticed`, the node and its pods look healthy."""
        self._background.call(self._kubelets.power_off, name)
        if noticed:
            self._set_readiness(name, "Unknown", "NodeStatusUnknown")
            self.taint(name, UNREACHABLE)
            self._background.call(self._kubelets.mark_pods_unready, name)

    def revive(self, name: str) -> None:
        self._set_readiness(name, "True", "KubeletReady")
        self.untaint(name, UNREACHABLE)
        self._background.call(self._kubelets.power_on, name)

    def cordon(self, name: str) -> None:
        self._api.patch("Node", name, {"spec": {"unschedulable": True}})

    def uncordon(self, name: str) -> None:
        self._api.patch("Node", name, {"spec": {"unschedulable": None}})

    def label(self, name: str, labels: Mapping[str, str | None]) -> None:
        self._api.patch("Node", name, {"metadata": {"labels": dict(labels)}})

    def taint(self, name: str, key: str, effect: str = "NoSchedule", value: str = "") -> None:
        self._replace_taint(name, key, [{"key": key, "effect": effect, "value": value}])

    def untaint(self, name: str, key: str) -> None:
        self._replace_taint(name, key, [])

    def remember(self) -> None:
        """Take the present nodes as the ones that `restore` returns to."""
        self._standard = {node["metadata"]["name"]: node for node in self._api.list("Node")}

    def restore(self) -> None:
        present = {node["metadata"]["name"]: node for node in self._api.list("Node")}
        for name, node in present.items():
            if node != self._standard.get(name):
                self.remove(name)
        for name, node in self._standard.items():
            if node != present.get(name):
                self.add(name, labels=node["metadata"]["labels"])
            self._background.call(self._kubelets.power_on, name)
        self.remember()

    def _replace_taint(self, name: str, key: str, new: list[Json]) -> None:
        taints = self._api.get("Node", name)["spec"].get("taints", [])
        others = [taint for taint in taints if taint["key"] != key]
        self._api.patch("Node", name, {"spec": {"taints": others + new}})

    def _set_readiness(self, name: str, status: str, reason: str) -> None:
        patch = {"status": {"conditions": [_readiness(status, reason)]}}
        self._api.patch("Node", name, patch, subresource="status")


def _readiness(status: str, reason: str) -> Json:
    return {"type": "Ready", "status": status, "reason": reason, "lastTransitionTime": timestamp()}
