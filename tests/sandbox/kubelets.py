"""Every node's kubelet, and the cluster's DNS. All of it runs on the background thread."""

import asyncio
import functools
import time
from collections import defaultdict
from dataclasses import dataclass

from controller.resources import contract
from tests.sandbox import peer_init
from tests.sandbox.api import Json
from tests.sandbox.asd.world import World
from tests.sandbox.background import Background
from tests.sandbox.cloud import follow_purchase
from tests.sandbox.history import Happening, What
from tests.sandbox.loopback import AddressRange
from tests.sandbox.mirror import Key, Link, Mirrors, core_path, key_of
from tests.sandbox.mounts import Source
from tests.sandbox.pace import Pace
from tests.sandbox.pod import RunningPod
from tests.sandbox.pod_status import timestamp
from tests.sandbox.storage import Storage


@dataclass(slots=True)
class Faults:
    """What is wrong with the pod of some name, whichever pod has that name now."""

    crashing: bool = False  # the server dies, and dies again at each start
    unready: bool = False  # its readiness probe fails
    hold_init: bool = False  # the init container does not finish
    hold_loading: bool = False  # the next server runs, but does not listen
    hold_termination: bool = False  # once deleted, it goes on serving


class Kubelets:
    def __init__(
        self, background: Background, link: Link, world: World, addresses: AddressRange, pace: Pace
    ) -> None:
        self.background = background
        self.link = link
        self.world = world
        self.addresses = addresses
        self.pace = pace
        self._mirrors = mirrors = Mirrors(link)
        self.storage = Storage(background, link, mirrors)
        self.pods: dict[Key, RunningPod] = {}
        self.faults: dict[Key, Faults] = defaultdict(Faults)
        self.history: dict[str, list[Happening]] = defaultdict(list)
        self._powered_off: set[str] = set()
        self._readers: dict[Source, set[RunningPod]] = defaultdict(set)

        mirrors.pods.listeners.append(self._pod_changed)
        mirrors.nodes.listeners.append(self._node_changed)
        mirrors.nodes.listeners.append(functools.partial(follow_purchase, self))
        mirrors.secrets.listeners.append(functools.partial(self._source_changed, "secrets"))
        mirrors.config_maps.listeners.append(functools.partial(self._source_changed, "configmaps"))
        for mirror in mirrors.all():
            background.spawn(mirror.follow())

    @staticmethod
    def scope_of(pod: Json) -> str:
        """The name of the pod's data in the simulator, and of its history."""
        cluster = pod["metadata"].get("labels", {}).get(contract.CLUSTER) or peer_init.cluster_of(
            pod
        )
        return f"{pod['metadata']['namespace']}/{cluster}"

    def record(self, pod: Json, what: What) -> None:
        scope = self.scope_of(pod)
        data = self.world.cluster(scope)
        settled = data.settled or data.mesh.only_stands_in_for_quiesced
        self.history[scope].append(Happening(time.time(), pod["metadata"]["name"], what, settled))

    def resolve(self, name: str, from_namespace: str) -> str | None:
        """Answer for `<pod>.<service>[.<namespace>[.svc[.cluster.local]]]`."""
        labels = name.rstrip(".").removesuffix(".cluster.local").removesuffix(".svc").split(".")
        if len(labels) not in (2, 3):
            return None
        host, subdomain, namespace = [*labels, from_namespace][:3]
        running = self.pods.get((namespace, host))
        service = self._mirrors.services.items.get((namespace, subdomain))
        if not (running and service and running.pod["spec"].get("subdomain") == subdomain):
            return None
        pod, spec = running.pod, service["spec"]
        selected = spec.get("selector", {}).items() <= pod["metadata"].get("labels", {}).items()
        conditions = {(c["type"], c["status"]) for c in pod["status"].get("conditions", [])}
        published = spec.get("publishNotReadyAddresses") or ("Ready", "True") in conditions
        return running.address if selected and published and running.address else None

    def power_on(self, node: str) -> None:
        self._powered_off.discard(node)
        for running in self._pods_on(node):
            self._start(running)

    def power_off(self, node: str) -> None:
        self._powered_off.add(node)
        for running in self._pods_on(node):
            running.power_off()

    def destroy(self, node: str) -> None:
        self.power_off(node)
        self.storage.destroy_local_disks(node)

    async def mark_pods_unready(self, node: str) -> None:
        """As the node lifecycle controller does: container statuses stay as last reported."""
        unready = {"type": "Ready", "status": "False", "lastTransitionTime": timestamp()}
        for running in self._pods_on(node):
            path = core_path("pods", running.key) + "/status"
            await self.link.request("PATCH", path, {"status": {"conditions": [unready]}})

    async def collect_pods(self, node: str) -> None:
        """As the pod garbage collector does, without its minute of quarantine."""
        for running in self._pods_on(node):
            identity = {"uid": running.pod["metadata"]["uid"]}
            options = {"gracePeriodSeconds": 0, "preconditions": identity}
            await self.link.request("DELETE", core_path("pods", running.key), options)

    def _pods_on(self, node: str) -> list[RunningPod]:
        return [running for running in self.pods.values() if running.node == node]

    def _start(self, running: RunningPod) -> None:
        node = self._mirrors.nodes.items.get(("", running.node))
        if node and running.node not in self._powered_off:
            # A Node that a test made by hand may have no address.
            addresses = node["status"].get("addresses") or [{"address": self.addresses.take()}]
            running.power_on(addresses[0]["address"])

    def _node_changed(self, old: Json | None, node: Json | None) -> None:
        if node and not old:
            for running in self._pods_on(node["metadata"]["name"]):
                self._start(running)

    def _pod_changed(self, old: Json | None, pod: Json | None) -> None:
        if pod is None:
            assert old is not None
            self._pod_gone(old)
            return
        if old is None:
            self.record(pod, "created")
        if _is_deleting(pod) and not (old and _is_deleting(old)):
            self.record(pod, "deleting")
        if running := self.pods.get(key_of(pod)):
            running.update(pod)
        elif pod["spec"].get("nodeName"):
            running = self.pods[key_of(pod)] = RunningPod(pod, self)
            for source in running.mounts.sources:
                self._readers[source].add(running)
            self._start(running)

    def _pod_gone(self, pod: Json) -> None:
        if not _is_deleting(pod):
            self.record(pod, "deleting")
        if running := self.pods.pop(key_of(pod), None):
            running.power_off()
            running.mounts.release()
            for source in running.mounts.sources:
                self._readers[source].discard(running)
        self.record(pod, "gone")

    def _source_changed(self, resource: str, _: Json | None, item: Json | None) -> None:
        for running in self._readers.get((resource, key_of(item)), ()) if item else ():
            asyncio.get_running_loop().call_later(self.pace.mount_lag, running.expire_mounts)


def _is_deleting(pod: Json) -> bool:
    return "deletionTimestamp" in pod["metadata"]
