"""A storage driver: it provisions, resizes and deletes volumes, and holds their simulated disks."""

from collections import defaultdict
from typing import Literal, get_args

from controller.model.quantity import parse_quantity
from tests.sandbox.api import Json
from tests.sandbox.asd.storage import Disk
from tests.sandbox.background import Background
from tests.sandbox.mirror import Key, Link, Mirrors, annotations_of, core_path, key_of
from tests.sandbox.pod_status import timestamp

DRIVER = "disk.sandbox.acko.io"
HOSTNAME = "kubernetes.io/hostname"

Resize = Literal["immediate", "held", "on-restart", "infeasible"]

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
# The claim's condition and allocated resource status, while a resize is unfinished.
_UNFINISHED = {
    "held": ("Resizing", "ControllerResizeInProgress", ""),
    "on-restart": (
        "FileSystemResizePending",
        "NodeResizePending",
        "Waiting for user to (re-)start a pod to finish file system resize of volume on node.",
    ),
    "infeasible": (
        "ControllerResizeError",
        "ControllerResizeInfeasible",
        "the requested size is above the largest that this disk type offers",
    ),
}


def storage_classes() -> list[Json]:
    def storage_class(name: str, *, expandable: bool, binding: str = "Immediate") -> Json:
        default = {"storageclass.kubernetes.io/is-default-class": "true"}
        return {
            "apiVersion": "storage.k8s.io/v1",
            "kind": "StorageClass",
            "metadata": {"name": name, "annotations": default if name == "standard" else {}},
            "provisioner": DRIVER,
            "allowVolumeExpansion": expandable,
            "volumeBindingMode": binding,
        }

    return [
        storage_class("standard", expandable=True),
        storage_class("ssd", expandable=True),
        storage_class("fixed", expandable=False),
        storage_class("local", expandable=False, binding="WaitForFirstConsumer"),
    ]


class Medium:
    """The contents of one volume: a disk per file, or a single one named "" for a block device."""

    def __init__(self, size: int = 0, *, is_block: bool = False) -> None:
        self.size = size
        self.is_block = is_block
        self.disks: dict[str, Disk] = {}

    def disk(self, path: str) -> Disk:
        if path not in self.disks:
            self.disks[path] = Disk(self.size)
        return self.disks[path]

    def resize(self, size: int) -> None:
        self.size = size
        for disk in self.disks.values():
            disk.resize(size)

    def destroy(self) -> None:
        for disk in self.disks.values():
            disk.destroy()


class Storage:
    def __init__(self, background: Background, link: Link, mirrors: Mirrors) -> None:
        self._background = background
        self._link = link
        self._mirrors = mirrors
        self._media: dict[str, Medium] = {}
        self._host_paths: dict[str, dict[str, Medium]] = defaultdict(lambda: defaultdict(Medium))
        self._behaviours: dict[Key, Resize] = {}
        self._cleanings: dict[str, dict[str, list[str]]] = defaultdict(dict)
        mirrors.claims.listeners.append(self._claim_changed)
        mirrors.volumes.listeners.append(self._volume_changed)

    def set_resize(self, namespace: str, behaviour: Resize, claim: str | None = None) -> None:
        """Choose how expansions go, those under way included."""
        if behaviour not in get_args(Resize):
            raise ValueError(f"{behaviour!r} is not one of {get_args(Resize)}")
        self._behaviours[namespace, claim or ""] = behaviour
        for key, item in self._mirrors.claims.items.items():
            if key[0] == namespace:
                self._claim_changed(item, item)

    def cleanings(self, namespace: str) -> dict[str, list[str]]:
        """The volume orders carried out so far, by the name of the claim."""
        return {claim: list(orders) for claim, orders in self._cleanings[namespace].items()}

    def record_cleaning(self, claim: Key, order: str) -> None:
        self._cleanings[claim[0]].setdefault(claim[1], []).append(order)

    async def mount(self, key: Key) -> Medium | None:
        """The claim's contents, or None while it is unbound. Mounting finishes a pending resize."""
        claim = await self._link.request("GET", core_path("persistentvolumeclaims", key))
        if claim is None or claim["status"].get("phase") != "Bound":
            return None
        if _resize_status(claim) == "NodeResizePending":
            await self._finish_resize(claim)
        return self._medium(claim)

    def host_path(self, node: str, path: str) -> Medium:
        return self._host_paths[node][path]

    def destroy_local_disks(self, node: str) -> None:
        for medium in self._host_paths.pop(node, {}).values():
            medium.destroy()
        for (_, name), volume in self._mirrors.volumes.items.items():
            if name in self._media and _pinned_to(volume) == [node]:
                self._media[name].destroy()

    def _medium(self, claim: Json) -> Medium:
        size = _bytes(claim["status"]["capacity"])
        blank = Medium(size, is_block=claim["spec"]["volumeMode"] == "Block")
        return self._media.setdefault(claim["spec"]["volumeName"], blank)

    def _claim_changed(self, _: Json | None, claim: Json | None) -> None:
        if claim is None or "deletionTimestamp" in claim["metadata"]:
            return
        if claim["status"].get("phase") == "Bound":
            if _bytes(claim["spec"]["resources"]["requests"]) > _bytes(claim["status"]["capacity"]):
                self._background.spawn(self._resize(claim))
        elif (
            annotations_of(claim).get("volume.kubernetes.io/storage-provisioner") == DRIVER
            and "volumeName" not in claim["spec"]
        ):
            volume = _volume_for(claim, self._hostname_for(claim))
            self._background.spawn(self._link.request("POST", "/api/v1/persistentvolumes", volume))

    def _hostname_for(self, claim: Json) -> str:
        """Name the host that the scheduler has chosen for a local claim."""
        name = annotations_of(claim).get("volume.kubernetes.io/selected-node", "")
        node = self._mirrors.nodes.items.get(("", name))
        return str(node["metadata"].get("labels", {}).get(HOSTNAME, name)) if node else name

    def _volume_changed(self, old: Json | None, volume: Json | None) -> None:
        if volume is None:
            if old and (medium := self._media.pop(old["metadata"]["name"], None)):
                medium.destroy()
        elif (
            volume["status"].get("phase") == "Released"
            and volume["spec"]["persistentVolumeReclaimPolicy"] == "Delete"
            and annotations_of(volume).get(_PROVISIONED_BY) == DRIVER
            and "deletionTimestamp" not in volume["metadata"]
        ):
            path = core_path("persistentvolumes", key_of(volume))
            self._background.spawn(self._link.request("DELETE", path))

    async def _resize(self, claim: Json) -> None:
        key = key_of(claim)
        behaviour = self._behaviours.get(key) or self._behaviours.get((key[0], ""), "immediate")
        if behaviour == "immediate":
            await self._finish_resize(claim)
            return
        condition, state, message = _UNFINISHED[behaviour]
        wanted = claim["spec"]["resources"]["requests"]
        if (_resize_status(claim), claim["status"].get("allocatedResources")) == (state, wanted):
            return
        if behaviour == "on-restart":
            await self._grow_volume(claim)
        now = timestamp()
        await self._patch_status(
            claim,
            allocatedResources=wanted,
            allocatedResourceStatuses={"storage": state},
            conditions=[
                {
                    "type": condition,
                    "status": "True",
                    "message": message,
                    "lastTransitionTime": now,
                },
                {"$patch": "replace"},
            ],
        )

    async def _finish_resize(self, claim: Json) -> None:
        wanted = claim["spec"]["resources"]["requests"]
        await self._grow_volume(claim)
        self._medium(claim).resize(_bytes(wanted))
        await self._patch_status(
            claim,
            capacity=wanted,
            allocatedResources=wanted,
            allocatedResourceStatuses=None,
            conditions=None,
        )

    async def _grow_volume(self, claim: Json) -> None:
        path = core_path("persistentvolumes", ("", claim["spec"]["volumeName"]))
        patch = {"spec": {"capacity": claim["spec"]["resources"]["requests"]}}
        await self._link.request("PATCH", path, patch)

    async def _patch_status(self, claim: Json, **status: object) -> None:
        path = core_path("persistentvolumeclaims", key_of(claim)) + "/status"
        patch = {"metadata": {"uid": claim["metadata"]["uid"]}, "status": status}
        await self._link.request("PATCH", path, patch)


def _bytes(resources: Json) -> int:
    return int(parse_quantity(resources["storage"]))


def _resize_status(claim: Json) -> str:
    return str(claim["status"].get("allocatedResourceStatuses", {}).get("storage", ""))


def _pinned_to(volume: Json) -> list[str]:
    terms = volume["spec"].get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms", [])
    rules = [rule for term in terms for rule in term.get("matchExpressions", [])]
    return [node for rule in rules if rule["key"] == HOSTNAME for node in rule.get("values", [])]


def _volume_for(claim: Json, hostname: str) -> Json:
    metadata, wanted = claim["metadata"], claim["spec"]
    name = f"pvc-{metadata['uid']}"
    spec = {
        "capacity": wanted["resources"]["requests"],
        "accessModes": wanted["accessModes"],
        "volumeMode": wanted["volumeMode"],
        "storageClassName": wanted["storageClassName"],
        "persistentVolumeReclaimPolicy": "Delete",
        "claimRef": {field: metadata[field] for field in ("namespace", "name", "uid")},
    }
    if hostname:
        rule = {"key": HOSTNAME, "operator": "In", "values": [hostname]}
        spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}}
        spec["local"] = {"path": f"/mnt/disks/{name}"}
    else:
        spec["csi"] = {"driver": DRIVER, "volumeHandle": name}
    return {"metadata": {"name": name, "annotations": {_PROVISIONED_BY: DRIVER}}, "spec": spec}
