"""What a node said about itself in one round of info commands."""

from msgspec import Struct

from controller.model.edition import Version


class Limit(Struct, frozen=True, gc=False):
    """A point at which the server refuses writes, or evicts records, and how near to it it is."""

    setting: str
    used: int  # of whatever it measures, and grows with the node's share
    bytes: int
    evicts: bool = False
    with_others: float = 0  # the share that is used, if other programs count towards it too


def data_limit(used: int, total: int, percentage: int) -> list[Limit]:
    """Return the limit that `stop-writes-used-pct` sets, unless it is switched off."""
    room = total * percentage // 100
    return [Limit("stop-writes-used-pct", used, room)] if room else []


class NamespaceFacts(Struct, frozen=True, kw_only=True, gc=False):
    name: str
    replication_factor: int = 2  # as configured on this node
    effective_replication_factor: int = 0
    objects: int = 0
    # This run of the server has, or may have, removed records in a way that its disk does not show.
    has_deleted: bool = False
    data_used_bytes: int = 0
    data_total_bytes: int = 0
    stop_writes_used_pct: int = 70
    limits: tuple[Limit, ...] = ()  # all others that are switched on
    stop_writes: bool = False
    rack_id: int = 0
    pending_quiesce: bool = False
    quiesced: bool = False
    requests: int = 0  # from clients since it started; counted only while it is quiesced
    lead_migrations: int = 0  # partitions to send that no `migrate-fill-delay` holds back
    strong_consistency: bool = False
    unavailable_partitions: int = 0
    dead_partitions: int = 0
    # Roster entries are spelt as the server spells them: `1A0`, or `1A0@1` in rack 1.
    roster: tuple[str, ...] = ()
    pending_roster: tuple[str, ...] = ()
    observed_nodes: tuple[str, ...] = ()
    active_rack_pending: bool = False  # the nodes agree on another than the roster's

    @property
    def all_limits(self) -> list[Limit]:
        data = data_limit(self.data_used_bytes, self.data_total_bytes, self.stop_writes_used_pct)
        return [*data, *self.limits]

    @property
    def lacks_roster(self) -> bool:
        return self.strong_consistency and not self.roster

    @property
    def withholds_partitions(self) -> bool:
        return self.lacks_roster or bool(self.dead_partitions or self.unavailable_partitions)


class Backlog(Struct, frozen=True, gc=False):
    """XDR has, or may have, writes that it has not shipped."""

    datacenter: str
    namespace: str
    lagging: bool  # the oldest has waited for a second or more


class NodeFacts(Struct, frozen=True, kw_only=True, gc=False):
    node_id: str
    edition: str = ""  # the name of an `Edition`
    version: Version = ()
    cluster_name: str = ""
    cluster_size: int = 0
    cluster_key: str = ""
    # The reply to `cluster-stable` if it was a key and equal to `cluster_key`, else empty.
    stable_key: str = ""
    migrate_allowed: bool = False
    migrations: int = 0
    migrate_fill_delay: int = 0
    min_cluster_size: int = 0  # 0 if it has not said
    bytes_in_memory: int = 0  # of indexes and data
    duplicate_nodes: tuple[str, ...] = ()
    endpoints: tuple[str, ...] = ()
    alternate_endpoints: tuple[str, ...] = ()
    tls_endpoints: tuple[str, ...] = ()
    tls_alternate_endpoints: tuple[str, ...] = ()
    seeds: tuple[str, ...] = ()  # `host:port`, tipped ones included
    departed: tuple[str, ...] = ()  # node ids among the alumni that are no longer peers
    secured: bool = False  # it answered only after a login
    has_old_login: bool = False  # it took another than the one that the manifest gives us
    lacks_users: bool = False  # it has only a new server's default account
    is_public: bool = False  # it took the default account's public password
    namespaces: tuple[NamespaceFacts, ...] = ()
    backlogs: tuple[Backlog, ...] = ()  # among the shipments that were asked for

    @property
    def with_partitions(self) -> list[NamespaceFacts]:
        """Its namespaces, but for the strongly consistent ones whose roster it is not on."""
        return [
            facts
            for facts in self.namespaces
            if not facts.strong_consistency or self.node_id in map(node_of_entry, facts.roster)
        ]


class Silence(Struct, frozen=True, gc=False):
    """A node gave no usable answer. It may still hold the only copy of a record."""

    cause: str


def node_of_entry(entry: str) -> str:
    """Return the node id in an entry of a roster."""
    return entry.partition("@")[0].upper()
