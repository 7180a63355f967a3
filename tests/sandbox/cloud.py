"""The machines behind the Nodes that an autoscaler's kwok provider creates and deletes."""

import asyncio
from typing import TYPE_CHECKING

from tests.sandbox.api import Json
from tests.sandbox.mirror import annotations_of, core_path, key_of
from tests.sandbox.pod_status import timestamp
from tests.sandbox.storage import HOSTNAME

if TYPE_CHECKING:
    from tests.sandbox.kubelets import Kubelets

BOOT_SECONDS = 1
# Cluster Autoscaler's Nodes are copies of one template, and must get a hostname before any pod.
BOOTING = {"key": "startup-taint.cluster-autoscaler.kubernetes.io/booting", "effect": "NoSchedule"}


def is_bought(node: Json) -> bool:
    return "kwok.x-k8s.io/node" in annotations_of(node)


def follow_purchase(kubelets: "Kubelets", old: Json | None, node: Json | None) -> None:
    """Boot a new machine, and destroy one whose Node has gone, with all that is still on it."""
    if node and not old and is_bought(node):
        kubelets.background.spawn(_boot(kubelets, node))
    if old and not node and is_bought(old):
        kubelets.destroy(old["metadata"]["name"])
        # Karpenter's hostnames are not its Nodes' names.
        kubelets.storage.destroy_local_disks(old["metadata"]["labels"].get(HOSTNAME, ""))
        kubelets.background.spawn(kubelets.collect_pods(old["metadata"]["name"]))


async def _boot(kubelets: "Kubelets", node: Json) -> None:
    await asyncio.sleep(BOOT_SECONDS)
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": timestamp()}
    path = core_path("nodes", key_of(node)) + "/status"
    await kubelets.link.request("PATCH", path, {"status": {"conditions": [ready]}})
    if BOOTING in node["spec"].get("taints", ()):
        named = {"labels": {HOSTNAME: node["metadata"]["name"]}}
        patch = {"metadata": named, "spec": {"taints": None}}
        await kubelets.link.request("PATCH", core_path("nodes", key_of(node)), patch)
