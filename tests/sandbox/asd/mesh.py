"""How the nodes of one scope form clusters, with the delays that make them look safe too soon.

A change goes through four stages, and `migrate_partitions_remaining` reads 0 in the first three:
unnoticed (all looks well), agreed (migrations disallowed, the old size), published (the new size
and key) and balanced (migrations counted).
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf
from random import Random
from typing import TYPE_CHECKING

from tests.sandbox.asd.balance import Balance
from tests.sandbox.asd.heartbeat import find_groups, look_up_seeds
from tests.sandbox.asd.metadata import Metadata
from tests.sandbox.asd.timings import Timings

if TYPE_CHECKING:
    from tests.sandbox.asd.server import Server


@dataclass(eq=False)
class Cluster:
    """One agreement on who the members are. Every change makes a new one, with a new key."""

    key: str
    members: tuple[Server, ...]  # the principal first
    next_stage: float
    published: bool = False
    balances: dict[str, Balance] = field(default_factory=dict)


class Mesh:
    def __init__(
        self, scope: str, clock: Callable[[], float], timings: Timings, sides: dict[str, int]
    ) -> None:
        self.clock = clock
        self.timings = timings
        self.sides = sides  # of a network split, by address
        self.servers: list[Server] = []
        self.migration_seconds = timings.migration
        self.migrations_held = False
        self.partitions_filled = 0  # copied whole, to a node that had no copy
        self.tend_seconds = timings.tend
        self._clients_lag_until = -inf
        self.revision = 0  # moves whenever a reply might have changed
        self.settings_revision = 0  # moves whenever a command might have changed a setting
        self.now = clock()
        self.reviews = 0  # moves whenever the members, or where they are, might have changed
        self._next_review = self._next_lookup = inf
        self._migrating: list[Cluster] = []
        self._keys = Random(scope)

    def advance(self) -> None:
        """Catch up with the clock. Call it before reading or changing anything."""
        self.revision += self.now < self._clients_lag_until  # a quiesced node counts requests
        self.now = max(self.now, self.clock())
        while (at := min(self._next_review, self._next_lookup)) <= self.now:
            self._migrate(at)
            if self._look_up(at) or self._next_review == at:
                self._review(at)
        if self._migrating:
            self._migrate(self.now)

    @property
    def only_stands_in_for_quiesced(self) -> bool:
        """Whether all is settled, but for the fills that stand in for idle, quiesced nodes."""
        cluster = self.servers[0].cluster if self.servers else None
        if cluster is None or set(cluster.members) != set(self.servers):
            return False
        return not any(node.forming for node in self.servers) and all(
            balance.quiesced
            and not (balance.unavailable or balance.dead)
            and all(
                m.not_before_delay and balance.quiesced.isdisjoint(m.sources) for m in balance.moves
            )
            for balance in cluster.balances.values()
        )

    def changed(self) -> None:
        """Call it after changing anything."""
        self._look_up(self.now)
        self._review(self.now)

    def reform(self, members: tuple[Server, ...], at: float) -> Cluster:
        key = f"{self._keys.getrandbits(48) or 1:X}"
        cluster = Cluster(key, members, at + self.timings.exchange)
        for node in members:
            node.forming = cluster
        return cluster

    def _migrate(self, at: float) -> None:
        seconds = None if self.migrations_held else self.migration_seconds
        for cluster in list(self._migrating):
            balances = cluster.balances.values()
            superseded = any(n.cluster is not cluster or n.forming for n in cluster.members)
            if superseded or not any(balance.moves for balance in balances):
                self._migrating.remove(cluster)
                continue
            for balance in balances:
                self.revision += balance.migrate(at, seconds)

    def _awake(self, at: float) -> list[Server]:
        return [node for node in self.servers if node.ready_at <= at and node.beating]

    def _look_up(self, at: float) -> bool:
        """Resolve the seeds that are due, and return whether one of them has a new address."""
        awake = self._awake(at)
        before = [seed.address for node in awake for seed in node.seeds]
        self._next_lookup = look_up_seeds(awake, at, self.now, self.timings)
        return before != [seed.address for node in awake for seed in node.seeds]

    def _review(self, at: float) -> None:
        self.revision += 1
        self.reviews += 1
        upcoming = [node.ready_at for node in self.servers if node.ready_at > at]
        for group in find_groups(self._awake(at), at, self.timings):
            upcoming.append(self._review_group(group, at))
        self._next_review = min(upcoming, default=inf)

    def _review_group(self, group: list[Server], at: float) -> float:
        """Take the group one stage on if that is due, and return when to look again."""
        heard = frozenset(group)
        for node in group:
            if node.heard != heard:
                node.notices_at = max(node.notices_at, at + self._time_to_notice(node, heard))
                node.heard = heard
        noticed = max(node.notices_at for node in group)
        if noticed > at:
            return noticed
        members = _admit(group)
        for node in heard.difference(members):
            node.leave_cluster()
        if not members:
            return inf
        cluster = members[0].forming or members[0].cluster
        if (
            cluster is None
            or cluster.members != members
            or any((node.forming or node.cluster) is not cluster for node in members)
        ):
            cluster = self.reform(members, at)
        if cluster.next_stage <= at:
            if cluster.published:
                self._balance(cluster, at)
            else:
                self._publish(cluster, at)
        return cluster.next_stage

    def _time_to_notice(self, node: Server, heard: frozenset[Server]) -> float:
        if heard - node.heard:
            return self.timings.join
        heartbeat = node.config["network"]["heartbeat"]
        return (
            self.timings.detection
            * heartbeat.number("interval")
            * heartbeat.number("timeout")
            / 1500
        )

    def _publish(self, cluster: Cluster, at: float) -> None:
        if _disagree(cluster.members):
            # Jammed. Only a change of membership starts another attempt.
            cluster.next_stage = inf
            return
        cluster.published = True
        cluster.next_stage = at + self.timings.rebalance
        Metadata.share(node.metadata for node in cluster.members)
        for node in cluster.members:
            node.enter_cluster(cluster)

    def _balance(self, cluster: Cluster, at: float) -> None:
        cluster.next_stage = inf
        names = dict.fromkeys(name for node in cluster.members for name in node.stores)
        cluster.balances = {name: Balance(name, cluster.members, at) for name in names}
        for node in cluster.members:
            node.forming = None
            node.lineage = cluster
            node.rebalances += 1
            if not node.pending_quiesce:
                node.clients_leave_at = inf
            elif node.clients_leave_at == inf:
                node.clients_leave_at = self._clients_lag_until = at + self.tend_seconds
        self._migrating.append(cluster)


def _admit(group: list[Server]) -> tuple[Server, ...]:
    """The nodes that make a cluster, highest id first. The rest run on, in no cluster."""
    counts = Counter(node.node_id for node in group)
    duplicates = tuple(node_id for node_id, count in counts.items() if count > 1)
    for node in group:
        node.duplicates = duplicates
    unique = [node for node in group if node.node_id not in duplicates]
    unique.sort(key=lambda node: (-node.cluster_size, node.ready_at))
    members = unique[: min(node.host.max_nodes for node in group)]
    if any(len(members) < node.config["service"].number("min-cluster-size") for node in members):
        return ()
    return tuple(sorted(members, key=lambda node: -int(node.node_id, 16)))


def _disagree(members: tuple[Server, ...]) -> bool:
    terms = {
        (name, store.config.number("replication-factor"), store.strong)
        for node in members
        for name, store in node.stores.items()
    }
    return len(terms) > len({name for name, _, _ in terms})
