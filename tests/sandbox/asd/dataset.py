"""A test's handle on one cluster: a client that writes, and a judge of what became of it."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable

from tests.sandbox.asd.accounts import Role, User
from tests.sandbox.asd.mesh import Mesh
from tests.sandbox.asd.placement import PARTITIONS
from tests.sandbox.asd.server import Server
from tests.sandbox.asd.storage import RECORD_BYTES, Ledger, SharedMemory, Store

Partitions = set[tuple[str, int]]


class Dataset:
    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.ledgers: defaultdict[str, Ledger] = defaultdict(Ledger)
        self.shared_memory: dict[str, SharedMemory] = {}  # of each node id's latest pod

    @property
    def servers(self) -> list[Server]:
        self.mesh.advance()
        return list(self.mesh.servers)

    @property
    def settled(self) -> bool:
        """All running servers are one cluster, with no other member and nothing to migrate."""
        servers = self.servers
        cluster = servers[0].cluster if servers else None
        return (
            cluster is not None
            and set(cluster.members) == set(servers)
            and all(
                n.cluster is cluster and not n.forming and servers[0].reaches(n) for n in servers
            )
            and not any(b.moves or b.unavailable or b.dead for b in cluster.balances.values())
        )

    @property
    def users(self) -> dict[str, User]:
        return next((n.metadata.all("user") for n in self._largest_first()), {})

    @property
    def roles(self) -> dict[str, Role]:
        return next((n.metadata.all("role") for n in self._largest_first()), {})

    # A client.

    def write(self, namespace: str, count: int) -> int:
        """Try to write new records, spread over the partitions. Returns how many were taken."""
        ledger, accepted = self.ledgers[namespace], 0
        everywhere = self._cluster_stores(namespace)
        full = {store for store in everywhere if store.stop_writes}
        first, ledger.cursor = ledger.cursor, (ledger.cursor + count) % PARTITIONS
        for partition, stores in self._routes(namespace).items():
            share = count // PARTITIONS + ((partition - first) % PARTITIONS < count % PARTITIONS)
            if share and stores[0] not in full:
                records = (1 << share) - 1 << ledger.written[partition].bit_length()
                ledger.written[partition] |= records
                for store in stores:
                    store.add(partition, records)
                # A copy that misses a write is no longer whole by itself.
                for store in everywhere.difference(stores):
                    store.current.discard(partition)
                accepted += share
        return accepted

    def delete(self, namespace: str, count: int) -> int:
        """Try to delete the oldest records. They stay on the disks until `defragment`."""
        ledger, deleted = self.ledgers[namespace], 0
        routes, stores = self._routes(namespace), self._cluster_stores(namespace)
        turns = deque(routes)
        while turns and deleted < count:
            partition = turns.popleft()
            if records := ledger.expected(partition):
                oldest = records & -records
                ledger.deleted[partition] |= oldest
                for store in stores:
                    store.records[partition] &= ~oldest
                routes[partition][0].deletes += 1
                deleted += 1
                turns.append(partition)
        return deleted

    def defragment(self) -> None:
        """Clear deleted records off the disks of running servers, as time would."""
        for store in (store for node in self.servers for store in node.stores.values()):
            for disk in store.disks:
                disk.records = {p: r & store.records[p] for p, r in disk.records.items()}

    def fill(self, namespace: str, used_pct: float) -> None:
        """Make the records so large that the nodes, as they are now, are this full on average."""
        ledger = self.ledgers[namespace]
        if not any(ledger.written):
            self.write(namespace, PARTITIONS)
        stores = self._stores(namespace, self.servers)
        copies = sum(store.weight * len(store.complete) for store in stores)
        if not copies:
            raise ValueError(f"no node holds a partition of {namespace} yet")
        wanted = sum(s.total_bytes * used_pct / 100 - s.objects * RECORD_BYTES for s in stores)
        ledger.ballast = max(0, round(wanted / copies))
        self.mesh.revision += 1

    def _routes(self, namespace: str) -> dict[int, list[Store]]:
        """The partitions that can be changed now, each with its stores, the master's first."""
        entry, routes = self._entry(namespace), {}
        balance = entry.balance(namespace) if entry else None
        self.mesh.revision += 1
        if entry is None or balance is None:
            return {}
        ready = {
            n
            for n in balance.nodes
            if entry.reaches(n) and n.cluster is entry.cluster and not n.forming
        }
        for partition, replicas in enumerate(balance.replicas):
            if master := balance.master_of(partition):
                nodes = dict.fromkeys((master, *replicas))
                if ready.issuperset(nodes):
                    routes[partition] = self._stores(namespace, nodes)
        return routes

    def _cluster_stores(self, namespace: str) -> set[Store]:
        entry = self._entry(namespace)
        nodes = [node for node in (entry, *entry.peers) if entry.reaches(node)] if entry else []
        return set(self._stores(namespace, nodes))

    def _entry(self, namespace: str) -> Server | None:
        return next((n for n in self._largest_first() if namespace in n.stores), None)

    def _largest_first(self) -> list[Server]:
        """A client follows the largest cluster."""
        awake = [node for node in self.servers if not node.frozen]
        return sorted(awake, key=lambda node: -node.cluster_size)

    # Migrations.

    @property
    def migration_seconds(self) -> float:
        return self.mesh.migration_seconds

    @migration_seconds.setter
    def migration_seconds(self, seconds: float) -> None:
        self.mesh.advance()
        self.mesh.migration_seconds = seconds

    def hold_migrations(self) -> None:
        self.mesh.advance()
        self.mesh.migrations_held = True

    def release_migrations(self) -> None:
        self.mesh.advance()
        self.mesh.migrations_held = False

    # The judge.

    def records(self, namespace: str) -> int:
        """How many records a scan would find now, revived ones included."""
        return sum(map(int.bit_count, self._readable(namespace)))

    def lost_partitions(self, namespace: str | None = None) -> Partitions:
        """Those with a record that is in no process, in no shared memory and on no disk."""
        return {
            (name, partition)
            for name in self._names(namespace)
            for partition, records in enumerate(self._lost(name))
            if records
        }

    def lost_records(self, namespace: str | None = None) -> int:
        return sum(r.bit_count() for name in self._names(namespace) for r in self._lost(name))

    def unavailable_partitions(self, namespace: str | None = None) -> Partitions:
        """Those with a record that no member of any cluster can serve now."""
        return {
            (name, partition)
            for name in self._names(namespace)
            for partition, records in enumerate(self._readable(name))
            if self.ledgers[name].expected(partition) & ~records
        }

    def revived_records(self, namespace: str | None = None) -> int:
        """Deleted records that can be read again."""
        return sum(
            (records & deleted).bit_count()
            for name in self._names(namespace)
            for records, deleted in zip(
                self._readable(name), self.ledgers[name].deleted, strict=True
            )
        )

    def live_copies(self, namespace: str) -> list[int]:
        """For each partition, how many running servers have every record of it."""
        ledger, stores = self.ledgers[namespace], self._stores(namespace, self.servers)
        return [
            sum(s.holds(p) and not ledger.expected(p) & ~s.records[p] for s in stores)
            for p in range(PARTITIONS)
        ]

    def _names(self, namespace: str | None) -> list[str]:
        return [namespace] if namespace else list(self.ledgers)

    def _stores(self, namespace: str, nodes: Iterable[Server]) -> list[Store]:
        return [node.stores[namespace] for node in nodes if namespace in node.stores]

    def _lost(self, namespace: str) -> list[int]:
        ledger = self.ledgers[namespace]
        stores = self._stores(namespace, self.servers)
        for memory in self.shared_memory.values():
            # For a namespace on disks, shared memory has only the index.
            if (kept := memory.stores.get(namespace)) and not kept.disks:
                stores.append(kept)
        lost = [ledger.expected(partition) for partition in range(PARTITIONS)]
        for store in stores:
            lost = [records & ~held for records, held in zip(lost, store.records, strict=True)]
        for disk in ledger.disks if any(lost) else ():
            for partition, held in disk.records.items() if disk.ledger is ledger else ():
                lost[partition] &= ~held
        return lost

    def _readable(self, namespace: str) -> list[int]:
        readable = [0] * PARTITIONS
        for node in self._largest_first():
            balance = node.balance(namespace) if namespace in node.stores else None
            if balance and node in balance.nodes:
                for partition, records in enumerate(node.stores[namespace].records):
                    if records and balance.serves(partition):
                        readable[partition] |= records
        return readable
