"""One namespace in one cluster: who holds what, and the migrations that are still to come."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tests.sandbox.asd.placement import PARTITIONS, place

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server

Roster = tuple[tuple[str, int], ...]  # node ids and their racks

# Partitions with no records still migrate, but in this part of the time.
_EMPTY_COST = 0.25


@dataclass(frozen=True, slots=True)
class Move:
    partition: int
    sources: tuple[Server, ...]  # the acting master first
    targets: tuple[Server, ...]
    not_before_delay: bool  # a fill migration, which `migrate-fill-delay` holds back


class Balance:
    def __init__(self, name: str, members: tuple[Server, ...], now: float) -> None:
        self.name = name
        self.began = self._clock = now
        self.observed = tuple(node for node in members if name in node.stores)
        self.racks = {n.node_id: n.stores[name].config.number("rack-id") for n in self.observed}
        first = self.observed[0].stores[name]
        self.strong = first.strong
        self.roster: Roster = ()
        self.nodes = self.observed
        # Nodes that disagree on it have none. A roster keeps the one that it was set with.
        stated = {n.stores[name].config.values.get("active-rack", "0") for n in self.observed}
        self.active_rack = int(stated.pop()) if len(stated) == 1 else 0
        self.roster_active_rack = self.observed[0].metadata.get("active-rack", name) or 0
        if self.strong:
            self.roster = self.observed[0].metadata.get("roster", name) or ()
            self.nodes = tuple(n for n in self.observed if n.node_id in dict(self.roster))
        active = [node for node in self.nodes if not node.pending_quiesce] or list(self.nodes)
        self.quiesced = frozenset(self.nodes) - frozenset(active)
        self._factor = first.config.number("replication-factor")
        self.copies = min(self._factor, len(active))
        racks = dict(self.roster) if self.strong else self.racks
        by_id = {node.node_id: node for node in active}
        placed = place(tuple((node_id, racks[node_id]) for node_id in by_id), self.copies)
        self.replicas = [tuple(by_id[node_id] for node_id in ids) for ids in placed]
        self.unavailable: set[int] = set()
        self.dead: set[int] = set()
        if self.strong:
            self._find_unavailable()
        self.moves: list[Move] = []
        self._plan()
        self.planned = len(self.moves)

    def serves(self, partition: int) -> bool:
        return partition not in self.unavailable and partition not in self.dead

    def master_of(self, partition: int) -> Server | None:
        """The first replica, unless it is still waiting for data that another node has."""
        if not self.serves(partition):
            return None
        replicas = self.replicas[partition]
        for node in (*replicas, *self.nodes):
            if partition in node.stores[self.name].current:
                return node
        return replicas[0]

    def remaining(self, node: Server) -> tuple[int, int]:
        """Partitions to send and to receive. A node with no part in the moves reports none."""
        sending = sum(node in move.sources for move in self.moves)
        return sending, sum(node in move.targets for move in self.moves)

    def leading(self, node: Server) -> int:
        """How many of the partitions that it is to send no `migrate-fill-delay` holds back."""
        return sum(node in move.sources and not move.not_before_delay for move in self.moves)

    def migrate(self, now: float, seconds: float | None) -> bool:
        """Finish the moves that fit before `now`. With no `seconds`, time passes but none does."""
        before = len(self.moves)
        if seconds is not None:
            cost = seconds / PARTITIONS * (1 if any(self._ledger_written()) else _EMPTY_COST)
            earliest: dict[tuple[Server, bool], float] = {}  # a delay holds many moves back
            for move in list(self.moves):
                source = move.sources[0]
                if (kind := (source, move.not_before_delay)) not in earliest:
                    earliest[kind] = self._earliest(*kind)
                start = max(self._clock, earliest[kind])
                if start > now or not all(map(source.reaches, (*move.sources, *move.targets))):
                    continue
                if start + cost > now:
                    self._clock = start
                    return len(self.moves) < before
                self._clock = start + cost
                self._finish(move)
        self._clock = now
        return len(self.moves) < before

    def _ledger_written(self) -> list[int]:
        return self.observed[0].stores[self.name].ledger.written

    def _earliest(self, source: Server, not_before_delay: bool) -> float:
        service = source.config["service"]
        if not service.number("migrate-threads"):
            return float("inf")
        ignored = source.stores[self.name].config.flag("ignore-migrate-fill-delay")
        if not_before_delay and not ignored:
            return self.began + service.number("migrate-fill-delay")
        return self.began

    def _finish(self, move: Move) -> None:
        records = 0
        for node in move.sources:
            records |= node.stores[self.name].records[move.partition]
        for node in self.replicas[move.partition]:
            node.mesh.partitions_filled += move.partition not in node.stores[self.name].complete
            node.stores[self.name].add(move.partition, records)
        self._settle(move.partition)
        self.moves.remove(move)

    def _settle(self, partition: int) -> None:
        for node in self.nodes:
            store = node.stores[self.name]
            if node in self.replicas[partition]:
                store.mark_current(partition)
            elif node in self.quiesced:  # It keeps its data for its return.
                store.current.discard(partition)
            elif store.holds(partition):
                store.drop(partition)

    def _plan(self) -> None:
        stores = {node: node.stores[self.name] for node in self.nodes}
        for node in self.observed:
            node.stores[self.name].revived = False
            if node not in stores:
                node.stores[self.name].current.clear()
        for node, store in stores.items():
            if assigned := sum(node in replicas for replicas in self.replicas):
                store.weight = self.copies / (len(self.nodes) - len(self.quiesced)) / assigned
        homes = place(self.roster, self._factor)
        for partition, replicas in enumerate(self.replicas):
            if not self.serves(partition):
                continue
            ranked = dict.fromkeys((*replicas, *self.nodes))
            holders = [node for node in ranked if stores[node].holds(partition)]
            current = [node for node in holders if partition in stores[node].current]
            # Copies that were last balanced in different clusters may each have taken writes.
            if len({node.lineage for node in current}) > 1:
                for node in current:
                    stores[node].current.discard(partition)
                current = []
            behind = [node for node in holders if node not in current]
            targets = tuple(node for node in replicas if behind or node not in current)
            if not holders or not targets:
                self._settle(partition)
                continue
            if self.strong:
                fill = any(n.node_id not in homes[partition] for n in targets if n not in current)
            else:  # A stand-in that has taken some writes is still to be filled.
                fill = any(partition not in stores[node].complete for node in targets)
            self.moves.append(Move(partition, (*current[:1], *behind), targets, fill))
        self.moves.sort(key=lambda move: move.not_before_delay)

    def _find_unavailable(self) -> None:
        """Strong consistency serves a partition only where no other cluster could serve it too."""
        if not self.nodes:
            self.unavailable = set(range(PARTITIONS))
            return
        present = {node.node_id for node in self.nodes}
        missing = len(self.roster) - len(present)
        stores = [node.stores[self.name] for node in self.nodes]
        fresh = not any(store.complete for store in stores)
        revived = all(store.revived for store in stores)
        trusting = all(store.config.flag("auto-revive") for store in stores)
        for partition, homes in enumerate(place(self.roster, self._factor)):
            quorum = (
                present.issuperset(homes)
                or (len(present) > missing and missing < self._factor)
                or (len(present) > missing and not present.isdisjoint(homes))
                or (len(present) == missing and homes[0] in present)
            )
            whole = any(
                partition in store.complete and (trusting or partition not in store.suspect)
                for store in stores
            )
            if not quorum or (missing and not whole):
                self.unavailable.add(partition)
            elif not (whole or fresh or revived):
                self.dead.add(partition)
