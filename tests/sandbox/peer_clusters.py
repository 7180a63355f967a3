"""Clusters as AKO and ACKO leave them, made from the objects in `fixtures/peers`.

Those were recorded from the clusters of `e2e/manifests/from-*.yaml`, without the peers' scripts.
"""

import json
from pathlib import Path

from controller.model.dialect import KIND
from controller.resources.contract import READINESS_GATE
from controller.takeover.estate import is_ready
from controller.takeover.peers import Peer
from controller.takeover.record import fit_to_create
from tests.sandbox.api import Json
from tests.sandbox.clusters import ClusterHandle
from tests.sandbox.sandbox import Sandbox

RECORDINGS = Path(__file__).parents[1] / "fixtures" / "peers"
RECORDED_NAMESPACE = "recorded"


def recorded_objects(peer: Peer, namespace: str = RECORDED_NAMESPACE) -> list[Json]:
    """Return the cluster `db`, first, and all its objects."""
    text = (RECORDINGS / f"{peer.name.lower()}.json").read_text()
    return list(json.loads(text.replace(RECORDED_NAMESPACE, namespace)))


def peers_cluster(
    sandbox: Sandbox, namespace: str, peer: Peer, labels: dict[str, str]
) -> ClusterHandle:
    """Make the recorded cluster again, and wait until its servers have settled."""
    api, (recorded, *objects) = sandbox.api, recorded_objects(peer, namespace)
    cluster = ClusterHandle(sandbox, namespace, "db", peer.dialect.api_version)
    manifest = fit_to_create(recorded)
    manifest["metadata"] |= {"labels": labels, "finalizers": [peer.finalizer]}
    uid = api.create(manifest)["metadata"]["uid"]
    # AKO's init containers write their own entries.
    status = recorded["status"] | ({"pods": {}} if peer.reads_status else {})
    api.patch(f"{peer.dialect.api_version}/{KIND}", "db", {"status": status}, namespace, "status")

    sets = [found for found in objects if found["kind"] == "StatefulSet"]
    if account := sets[0]["spec"]["template"]["spec"].get("serviceAccountName"):
        api.create(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": account}}, namespace
        )
    shared = [o for o in objects if o["kind"] in ("ConfigMap", "Service", "PodDisruptionBudget")]
    for found in map(fit_to_create, (*shared, *sets)):
        found["metadata"]["ownerReferences"][0]["uid"] = uid
        if found["kind"] == "Service" and found["spec"]["clusterIP"] != "None":
            del found["spec"]["clusterIP"], found["spec"]["clusterIPs"]
            for port in found["spec"]["ports"]:
                port.pop("nodePort", None)
        api.create(found)

    size = recorded["spec"]["size"]
    cluster.wait_until(lambda: len(cluster.data.servers) == size and cluster.data.settled)
    for pod in api.list("Pod", namespace):
        if pod["spec"].get("readinessGates"):
            gate = {"status": {"conditions": [{"type": READINESS_GATE, "status": "True"}]}}
            api.patch("Pod", pod["metadata"]["name"], gate, namespace, "status", "strategic")
    cluster.wait_until(lambda: all(map(is_ready, api.list("Pod", namespace))))
    return cluster
