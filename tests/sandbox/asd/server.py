"""One server process, from its start to its end."""

from __future__ import annotations

from collections.abc import Callable
from math import inf
from zlib import crc32

from tests.sandbox.asd import info
from tests.sandbox.asd.balance import Balance
from tests.sandbox.asd.config import Section
from tests.sandbox.asd.heartbeat import Seed
from tests.sandbox.asd.host import Host
from tests.sandbox.asd.mesh import Cluster, Mesh
from tests.sandbox.asd.metadata import Metadata
from tests.sandbox.asd.storage import Store


class Server:
    def __init__(
        self,
        config: Section,
        host: Host,
        stores: dict[str, Store],
        mesh: Mesh,
        refused_everywhere: set[str],
    ) -> None:
        self.config = config
        self.host: Host = host
        self.stores: dict[str, Store] = stores
        self.mesh = mesh
        self.address = host.address
        service, network = config["service"], config["network"]
        # The real default comes from the MAC address, so it too changes with the pod.
        self.node_id: str = service.values.setdefault(
            "node-id", f"BB9{crc32(host.address.encode()):012X}"
        )
        self.cluster_name: str = service.text("cluster-name")
        self.ports = {
            prefix + word: port
            for word in ("service", "admin")
            for prefix in ("", "tls-")
            if (port := network[word].number(f"{prefix}port"))
        }
        self.metadata = host.metadata.metadata if host.metadata else Metadata()
        self.warm_started = all(store.warm for store in stores.values())
        loads = any(store.objects and not store.warm for store in stores.values())
        self.started_at = mesh.now
        self.ready_at = mesh.now + mesh.timings.boot + (mesh.timings.load if loads else 0)
        self.running = True
        self.frozen = False
        self.pending_quiesce = service.flag("stay-quiesced")
        self.clients_leave_at = inf  # until then they send it requests, even if it is quiesced

        # What tests set and read.
        self.commands: list[str] = []
        self.refuse_settings: set[str] = set()
        self.reply_delay = 0.0
        self.xdr_queue = self.xdr_lag = 0
        self.deprecated_requests = 0
        self.garbage = False
        self.watchers: list[Callable[[], None]] = []  # told of a stop, a thaw or an ended load
        self._refused_everywhere = refused_everywhere

        # Heartbeats.
        self.heartbeat = network["heartbeat"]
        self.seeds: list[Seed] = []
        for key, tls in (("mesh-seed-address-port", False), ("tls-mesh-seed-address-port", True)):
            lines = dict.fromkeys(line[:2] for line in self.heartbeat.lists.get(key, ()))
            self.seeds += [Seed(name, int(port), tls) for name, port in lines]
        self.learnt: dict[str, float] = {}  # peers' addresses, and until when they are dialled
        self.heard: frozenset[Server] = frozenset()
        self.notices_at = -inf
        self.muted = False  # by `heartbeat.protocol=none`
        self.duplicates: tuple[str, ...] = ()

        # The cluster that it reports, the one being formed, and the last one that was balanced.
        self.cluster: Cluster | None = None
        self.forming: Cluster | None = None
        self.lineage: Cluster | None = None
        self.told_at = -inf  # when word of the latest `recluster:` gets here
        self.generation: int = 0
        self.rebalances: int = 0
        self.alumni: dict[str, Server] = {}

        self.sessions: dict[bytes, tuple[str, float]] = {}  # token: user and expiry
        self.replies: dict[str, tuple[int, str]] = {}  # command: revision and reply
        self.namespace_texts: dict[str, tuple[int, str]] = {}  # the same, for its settings

    def __repr__(self) -> str:
        return f"<Server {self.node_id} at {self.address}>"

    @property
    def listening(self) -> bool:
        return self.running and self.ready_at <= self.mesh.clock()

    @property
    def joined(self) -> bool:
        self.mesh.advance()
        return self.running and self.cluster is not None

    def info(self, command: str) -> str:
        """The reply to one info command, for a caller who may do anything."""
        if not self.listening:
            raise ConnectionRefusedError(f"{self.address} is not listening")
        if self.frozen:
            raise TimeoutError(f"{self.address} does not answer")
        self.mesh.advance()
        return info.answer(self, command)

    def stop(self) -> None:
        """SIGTERM. The other nodes are not told, any more than of a kill."""
        self._end(cleanly=self.listening and not self.frozen)

    def kill(self) -> None:
        self._end(cleanly=False)

    def freeze(self) -> None:
        self.mesh.advance()
        self.frozen = True
        self.heard = frozenset()
        self._announce()

    def thaw(self) -> None:
        self.mesh.advance()
        self.frozen = False
        self._announce()

    def hold_loading(self) -> None:
        """Keep the ports shut until `finish_loading`. Call it straight after the start."""
        self.ready_at = inf
        self._announce()

    def finish_loading(self) -> None:
        self.mesh.advance()
        self.ready_at = min(self.ready_at, self.mesh.now)
        self._announce()

    def _end(self, *, cleanly: bool) -> None:
        if not self.running:
            return
        self.mesh.advance()
        self.running = False
        self.mesh.servers.remove(self)
        for disk in (disk for store in self.stores.values() for disk in store.disks):
            if self.host.disks is None:
                disk.destroy()
            elif cleanly:
                disk.closed_cleanly = True
        if self.host.enterprise and self.host.shared_memory:
            self.host.shared_memory.keep(self.stores, cleanly=cleanly)
        # Peers remember this server, but must not keep every earlier one alive through it.
        self.cluster = self.forming = self.lineage = None
        self.heard, self.alumni, self.replies = frozenset(), {}, {}
        self._announce()

    def _announce(self) -> None:
        self.mesh.changed()
        for watcher in list(self.watchers):
            watcher()

    # The rest is for the other parts of the model, which have already advanced the mesh.

    @property
    def cluster_size(self) -> int:
        return len(self.cluster.members) if self.cluster else 0

    @property
    def migrate_allowed(self) -> bool:
        balanced = self.cluster is not None and self.cluster is self.lineage
        return balanced and (self.forming is None or self.mesh.now < self.told_at)

    @property
    def beating(self) -> bool:
        return self.running and not self.frozen and not self.muted

    @property
    def peers(self) -> list[Server]:
        members = self.cluster.members if self.cluster else ()
        return [node for node in reversed(members) if node is not self]

    def balance(self, namespace: str) -> Balance | None:
        return self.lineage.balances[namespace] if self.cluster and self.lineage else None

    def reaches(self, other: Server) -> bool:
        sides = self.mesh.sides
        return (
            self.beating
            and other.beating
            and sides.get(self.address) == sides.get(other.address)
            and self.host.segment == other.host.segment
        )

    def refuses(self, setting: str) -> bool:
        return setting in self.refuse_settings or setting in self._refused_everywhere

    def enter_cluster(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.generation += 1
        self.alumni.update((node.node_id, node) for node in self.peers)

    def leave_cluster(self) -> None:
        self.cluster = self.forming = None

    def publish(self, kind: str, name: str, value: object) -> None:
        """Change system metadata, here and on the peers within reach."""
        self.metadata.set(kind, name, value)
        Metadata.share(node.metadata for node in (self, *self.peers) if self.reaches(node))
