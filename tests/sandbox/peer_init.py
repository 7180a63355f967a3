"""What the init containers of AKO's and ACKO's pods need, and what they do without it.

Each leaves the server's config in an emptyDir, and runs again after a node's reboot.
"""

import asyncio
import re
from typing import TYPE_CHECKING

from controller.model.dialect import ACKO, ASDB, Dialect
from controller.resources import contract
from controller.resources.config_map import SCRIPTS
from tests.sandbox.api import Json
from tests.sandbox.mirror import core_path
from tests.sandbox.pod_status import Exit

if TYPE_CHECKING:
    from tests.sandbox.kubelets import Kubelets
    from tests.sandbox.pod import RunningPod

_CONFIG_MOUNTS = {"/configmap": ACKO, "/configs": ASDB}
# The keys of AKO's ConfigMap that its init container copies into status, by their names there.
_HASHES = {
    "aerospikeConfigHash": "aerospikeConfHash",
    "networkPolicyHash": "networkPolicyHash",
    "podSpecHash": "podSpecHash",
}


def maker_of(pod: Json) -> tuple[Dialect, str] | None:
    """Return the API group of the peer that made a pod, and the volume of its ConfigMap."""
    for init in pod["spec"].get("initContainers", ()):
        for mount in init.get("volumeMounts", ()):
            if init["name"] == contract.INIT_CONTAINER and mount["mountPath"] in _CONFIG_MOUNTS:
                return _CONFIG_MOUNTS[mount["mountPath"]], mount["name"]
    return None


def cluster_of(pod: Json) -> str:
    labels = pod["metadata"].get("labels", {})
    key = "aerospike.com/cr" if "aerospike.com/cr" in labels else "app.kubernetes.io/instance"
    return str(labels.get(key, "")) if maker_of(pod) else ""


async def run(running: "RunningPod", kubelets: "Kubelets") -> Exit:
    made = maker_of(running.pod)
    assert made is not None
    files = {name: text.decode() for name, text in running.mounts.files[made[1]].items()}
    return await _as_ako(running, kubelets, files) if made[0] is ASDB else _as_acko(running, files)


def _as_acko(running: "RunningPod", files: dict[str, str]) -> Exit:
    script = files.get("aerospike-init.sh")
    if script in (None, SCRIPTS[contract.INIT_SCRIPT]) or "aerospike.conf" not in files:
        return Exit(1, "the ConfigMap is not the one that this pod was made for")
    running.written_config = files["aerospike.conf"].replace("MY_POD_IP", running.address)
    return Exit(0)


async def _as_ako(running: "RunningPod", kubelets: "Kubelets", files: dict[str, str]) -> Exit:
    (namespace, name), link = running.key, kubelets.link
    path = f"/apis/{ASDB.api_version}/namespaces/{namespace}/aerospikeclusters/"
    path += cluster_of(running.pod)
    account = core_path("serviceaccounts", (namespace, running.pod["spec"]["serviceAccountName"]))
    cluster = await link.request("GET", path)
    if cluster is None or await link.request("GET", account) is None:
        return Exit(1, "cannot get the cluster")
    rack_id, *revision, ordinal = name.removeprefix(f"{cluster['metadata']['name']}-").split("-")
    racks = (cluster[part].get("rackConfig", {}).get("racks", ()) for part in ("spec", "status"))
    wanted = (int(rack_id), "-".join(revision))
    rack = next(
        (r for each in racks for r in each if (r["id"], r.get("revision", "")) == wanted), {}
    )
    if not {"effectiveAerospikeConfig", "effectiveStorage"} <= rack.keys():
        return Exit(2, "panic: the rack has no effective config")
    if not {"aerospike.template.conf", "peers", *_HASHES.values()} <= files.keys():
        return Exit(1, "a key of the ConfigMap is missing")
    entry = cluster["status"].get("pods", {}).get(name, {})
    node_id = f"{rack_id}{'b' if revision else 'a'}{ordinal}"
    if revision and entry and not (node_id := entry.get("aerospike", {}).get("nodeID")):
        return Exit(2, "panic: the pod's entry has no node id")

    marks = await _prepare_volumes(running, kubelets, rack, entry)
    service = await link.request("GET", core_path("services", running.key))
    running.written_config = _filled_in(files, running, node_id, service["spec"]["ports"][0])
    entry = {
        "image": running.pod["spec"]["containers"][0]["image"],
        "initImage": running.pod["spec"]["initContainers"][0]["image"],
        "podIP": running.address,
        "podPort": 3000,
        "aerospike": {"clusterName": cluster["metadata"]["name"], "nodeID": node_id},
        "initializedVolumes": marks,
        **{field: files[key] for field, key in _HASHES.items()},
    }
    while cluster := await link.request("GET", path):
        cluster["status"].setdefault("pods", {})[name] = entry
        if await link.request("PUT", f"{path}/status", cluster):
            break
        await asyncio.sleep(0.05)
    return Exit(0)


async def _prepare_volumes(
    running: "RunningPod", kubelets: "Kubelets", rack: Json, entry: Json
) -> list[str]:
    """Empty each volume that is dirty, or whose mark `<volume>@<claim UID>` is missing."""
    marks = []
    for volume in rack["effectiveStorage"]["volumes"]:
        name, key = volume["name"], running.mounts.claims[volume["name"]]
        claim = await kubelets.link.request("GET", core_path("persistentvolumeclaims", key))
        marks.append(f"{name}@{claim['metadata']['uid']}")
        is_new = marks[-1] not in entry.get("initializedVolumes", ())
        if (is_new and volume["effectiveInitMethod"] != "none") or name in entry.get(
            "dirtyVolumes", ()
        ):
            for disk in running.mounts.media[name].disks.values():
                disk.wipe()
            kubelets.storage.record_cleaning(key, "by AKO's init container")
    return marks


def _filled_in(files: dict[str, str], running: "RunningPod", node_id: str, port: Json) -> str:
    text = files["aerospike.template.conf"].replace("ENV_NODE_ID", node_id)
    text = re.sub(r"<[a-z-]+-address>", running.host, text)
    text = re.sub(r"(access-port\s+)\d+", rf"\g<1>{port['nodePort']}", text)
    seeds = "".join(f"\nmesh-seed-address-port {peer} 3002" for peer in files["peers"].split())
    return text.replace("heartbeat {", "heartbeat {" + seeds)
