"""A storage driver, and the controller that keeps a claim for as long as a pod uses it."""

import asyncio

from controller.model.quantity import parse_quantity
from informers.client import ApiError
from informers.resource import CLAIMS, PODS
from tests.sandbox.storage import Medium
from tests.soak.api import claims_of, is_deleting, name_of, uid_of
from tests.soak.clock import timestamp

LOCAL = "local"  # binds when its pod is scheduled, and dies with its node
FIXED = "fixed"  # cannot be expanded
OFFLINE = "offline"  # grows a file system only when it is mounted again


class Files(Medium):
    def __init__(self, size=0, *, is_block=False):
        super().__init__(size, is_block=is_block)
        self.hidden = set()  # the disks that its last server did not open, which count as no copy

    def serve(self, server):
        opened = {disk for store in server.stores.values() for disk in store.disks}
        self.hidden = set(self.disks.values()) - opened


class Volume(Files):
    def __init__(self, claim, node):
        size = size_of(claim["spec"]["resources"]["requests"])
        super().__init__(size, is_block=claim["spec"]["volumeMode"] == "Block")
        self.node = node  # empty unless it is local


def size_of(resources):
    return int(parse_quantity(resources["storage"]))


def class_of(claim):
    return claim["spec"]["storageClassName"]


class Volumes:
    def __init__(self, site):
        self._site, self._api = site, site.api
        self._random = site.random("volumes")
        self._by_claim = {}  # by its UID
        self.last_cluster = {}  # by the same: the UID of the cluster that had it last

    def of(self, claim):
        return self._by_claim.get(uid_of(claim)) if claim else None

    def bind(self, claim, node=""):
        self._by_claim[uid_of(claim)] = Volume(claim, node)
        status = {"phase": "Bound", "capacity": claim["spec"]["resources"]["requests"]}
        spec = {"volumeName": f"pv-{uid_of(claim)}"}
        notes = {"annotations": {"volume.kubernetes.io/selected-node": node}} if node else {}
        self._api.patch(CLAIMS, name_of(claim), {"metadata": notes, "spec": spec, "status": status})

    def mount(self, claim):
        if claim["status"].get("conditions"):
            self._grow(claim)
        return self.of(claim)

    def admit_expansion(self, name):
        if class_of(self._api.get(CLAIMS, name)) == FIXED:
            raise ApiError(403, "Forbidden", "the storage class does not support resize")

    def destroy_on(self, node):
        for volume in self._by_claim.values():
            if volume.node == node:
                volume.destroy()

    async def run(self):
        news = self._api.news_of(CLAIMS, PODS)
        while await news.wait():
            await asyncio.sleep(self._random.uniform(0.01, 0.1))
            news.clear()
            scheduled = [pod for pod in self._api.all(PODS) if pod["spec"].get("nodeName")]
            in_use = {name for pod in scheduled for name in claims_of(pod).values()}
            for claim in self._api.all(CLAIMS):
                self._sync(claim, name_of(claim) in in_use)

    def _sync(self, claim, in_use):
        volume = self.of(claim)
        if is_deleting(claim):
            if not in_use:
                with self._site.oracle.watching(f"the volume of {name_of(claim)} is destroyed"):
                    self._api.remove(CLAIMS, name_of(claim))
        elif volume is None:
            if class_of(claim) != LOCAL:
                self.bind(claim)
        elif size_of(claim["spec"]["resources"]["requests"]) > volume.size:
            if class_of(claim) != OFFLINE or volume.is_block:
                self._grow(claim)
            elif not claim["status"].get("conditions"):
                pending = {"type": "FileSystemResizePending", "status": "True"}
                status = {"conditions": [pending | {"lastTransitionTime": timestamp()}]}
                self._api.patch(CLAIMS, name_of(claim), {"status": status})

    def _grow(self, claim):
        wanted = claim["spec"]["resources"]["requests"]
        self.of(claim).resize(size_of(wanted))
        status = {"capacity": wanted, "conditions": None}
        self._api.patch(CLAIMS, name_of(claim), {"status": status})
