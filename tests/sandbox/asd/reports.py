"""Info commands that describe the cluster and its data."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import cache
from typing import TYPE_CHECKING

from tests.sandbox.asd.placement import PARTITIONS, SCALE
from tests.sandbox.asd.recordings import NAMESPACE_STATISTICS, STATISTICS
from tests.sandbox.asd.request import Refusal, Request, joined, spelt
from tests.sandbox.asd.settings import namespace_settings, with_defaults

if TYPE_CHECKING:
    from tests.sandbox.asd.balance import Balance
    from tests.sandbox.asd.server import Server
    from tests.sandbox.asd.storage import Store


def statistics(request: Request) -> str:
    server, cluster = request.server, request.server.cluster
    principal = cluster.members[0].node_id if cluster else 0
    live = spelt(
        cluster_size=server.cluster_size,
        cluster_key=cluster.key if cluster else 0,
        cluster_generation=server.generation,
        cluster_principal=principal,
        paxos_principal=principal,
        cluster_integrity=cluster is not None,
        cluster_is_member=cluster is not None,
        cluster_duplicate_nodes=",".join(server.duplicates) or "null",
        uptime=int(server.mesh.now - server.started_at),
        objects=sum(store.objects for store in server.stores.values()),
        migrate_allowed=server.migrate_allowed,
        migrate_partitions_remaining=sum(sum(_remaining(server, name)) for name in server.stores),
    )
    return f"{joined(live)};{_recorded('node', tuple(live))}"


def _remaining(server: Server, name: str) -> tuple[int, int]:
    balance = server.balance(name)
    sending, receiving = balance.remaining(server) if balance else (0, 0)
    return sending * SCALE, receiving * SCALE


def namespace(request: Request) -> str:
    server = request.server
    store = server.stores.get(request.text)
    if store is None:
        return "type=unknown"
    sending, receiving = _remaining(server, store.name)
    used_pct = store.used_bytes * 100 // max(store.total_bytes, 1)
    live = spelt(
        ns_cluster_size=0,
        effective_replication_factor=0,
        objects=store.objects,
        non_replica_objects=store.objects,
        client_delete_success=store.deletes,
        stop_writes=store.stop_writes,
        index_used_bytes=store.objects * 64,
        data_total_bytes=store.total_bytes,
        data_used_bytes=store.used_bytes,
        data_used_pct=used_pct,
        data_avail_pct=max(0, 99 - used_pct),
        pending_quiesce=server.pending_quiesce,
        migrate_tx_partitions_remaining=sending,
        migrate_rx_partitions_remaining=receiving,
    )
    if balance := server.balance(store.name):
        live |= _balance_fields(server, store, balance)
    recorded = _recorded("namespace", tuple(live))
    return f"{joined(live)};{_settings_text(server, store)};{recorded}"


@cache
def _recorded(subject: str, modelled: tuple[str, ...]) -> str:
    """Spell the recorded statistics that the model has no value for. They are most of a reply."""
    fields = STATISTICS if subject == "node" else NAMESPACE_STATISTICS
    return joined({key: value for key, value in fields.items() if key not in modelled})


def _settings_text(server: Server, store: Store) -> str:
    revision, text = server.namespace_texts.get(store.name, (None, ""))
    if revision != server.mesh.settings_revision:
        text = joined(namespace_settings(server, store))
        server.namespace_texts[store.name] = (server.mesh.settings_revision, text)
    return text


def _balance_fields(server: Server, store: Store, balance: Balance) -> dict[str, str]:
    master = prole = 0
    for partition, records in enumerate(store.records):
        if records and balance.master_of(partition) is server:
            master += records.bit_count()
        elif server in balance.replicas[partition]:
            prole += records.bit_count()
    return spelt(
        ns_cluster_size=len(balance.nodes),
        effective_replication_factor=balance.copies,
        master_objects=master,
        prole_objects=prole,
        non_replica_objects=store.objects - master - prole,
        dead_partitions=len(balance.dead) * SCALE,
        unavailable_partitions=len(balance.unavailable) * SCALE,
        effective_is_quiesced=server in balance.quiesced,
        nodes_quiesced=len(balance.quiesced),
        migrate_tx_partitions_lead_remaining=balance.leading(server) * SCALE,
        client_proxy_complete=_proxied(server, store) if server in balance.quiesced else 0,
    )


def _proxied(server: Server, store: Store) -> int:
    """Count the requests of clients that have an old partition map. An empty namespace has none."""
    seconds = min(server.mesh.now, server.clients_leave_at) - server.started_at
    return int(seconds * 1000) if any(store.ledger.written) else 0


def sets(request: Request) -> str:
    """Only the configured sets are listed: the simulated records belong to none."""
    wanted_namespace, _, wanted_set = request.text.partition("/")
    if wanted_namespace and wanted_namespace not in request.server.stores:
        return "ns_type=unknown"
    counters = spelt(objects=0, tombstones=0, data_used_bytes=0, truncate_lut=0, sindexes=0)
    counters |= spelt(index_populating=False, truncating=False)
    reply = ""
    for name, store in request.server.stores.items():
        for section in store.config.all("set"):
            if wanted_namespace in ("", name) and wanted_set in ("", section.name):
                names = {} if wanted_set else {"ns": name, "set": section.name}
                reply += joined(names | counters | with_defaults(section), ":") + ";"
    return reply


def cluster_stable(request: Request) -> str:
    """The key, if this node has nothing to do. It knows nothing of the other nodes' work."""
    server = request.server
    if server.cluster is None or not server.migrate_allowed:
        raise Refusal(7, "unstable cluster")
    if size := request.optional("size"):
        if not size.isdecimal():
            raise Refusal(4, "bad size")
        if int(size) != server.cluster_size:
            raise Refusal(7, "cluster not specified size")
    ignore_migrations = request.optional("ignore-migrations") or "false"
    if ignore_migrations not in ("true", "false"):
        raise Refusal(4, "bad ignore migrations")
    for store in request.stores() if ignore_migrations == "false" else ():
        balance = server.cluster.balances[store.name]
        if any(balance.remaining(server)) or balance.unavailable or balance.dead:
            raise Refusal(7, "unstable cluster")
    return server.cluster.key


def partition_generation(request: Request) -> int:
    server = request.server
    balances = [balance for name in server.stores if (balance := server.balance(name))]
    if not balances:
        return -1
    return (server.rebalances - 1) * 4096 + sum(b.planned - len(b.moves) for b in balances)


def replicas(request: Request) -> str:
    """The partition map that clients route by: a bitmap for each position in the replica list."""
    server, entries = request.server, []
    for name in server.stores:
        balance = server.balance(name)
        maps = [bytearray(512) for _ in range(max(balance.copies if balance else 0, 1))]
        for partition in range(PARTITIONS):
            if balance and (master := balance.master_of(partition)):
                order = dict.fromkeys((master, *balance.replicas[partition]))
                for bitmap, node in zip(maps, order, strict=False):
                    if node is server:
                        width = SCALE // 8
                        bitmap[partition * width : (partition + 1) * width] = b"\xff" * width
        regime = server.rebalances if balance and balance.strong else 0
        encoded = ",".join(b64encode(bitmap).decode() for bitmap in maps)
        entries.append(f"{name}:{regime},{len(maps)},{encoded}")
    return ";".join(entries)


def roster(request: Request) -> str:
    def describe(name: str) -> str:
        balance = request.server.balance(name)
        lists = {
            "roster": balance.roster if balance else (),
            "pending_roster": request.server.metadata.get("roster", name) or (),
            "observed_nodes": balance.racks.items() if balance and balance.strong else (),
        }
        active_racks = {
            "roster": balance and balance.roster_active_rack,
            "pending_roster": request.server.metadata.get("active-rack", name),
            "observed_nodes": balance and balance.active_rack,
        }
        return joined({k: _spell_nodes(nodes, active_racks[k]) for k, nodes in lists.items()}, ":")

    return _by_namespace(request, describe)


def _spell_nodes(nodes: Iterable[tuple[str, int]], active_rack: int | None) -> str:
    entries = ",".join(f"{node}@{rack}" if rack else node for node, rack in nodes)
    return f"M{active_rack}|{entries}" if entries and active_rack else entries or "null"


def xdr_statistics(request: Request) -> str:
    """Nothing is shipped. A test says what is in the queue, and for how long it has been."""
    request.need_enterprise()
    datacenter = request.server.config["xdr"].find("dc", request.required("dc"))
    if datacenter is None or not datacenter.find("namespace", request.required("namespace")):
        raise Refusal(4, "DC or namespace not found")
    queued, lag = request.server.xdr_queue, request.server.xdr_lag
    return joined(spelt(lag=lag, in_queue=queued, in_progress=0, success=0, recoveries_pending=0))


def racks(request: Request) -> str:
    def describe(name: str) -> str:
        balance = request.server.balance(name)
        if balance is None:
            return ""
        fields: dict[str, str] = {}
        for label, nodes in (("rack", balance.racks.items()), ("roster_rack", balance.roster)):
            for rack in sorted({rack for _, rack in nodes}):
                fields[f"{label}_{rack}"] = ",".join(n for n, r in nodes if r == rack)
        return joined(fields, ":")

    return _by_namespace(request, describe)


def rack_ids(request: Request) -> str:
    server = request.server
    balances = {name: server.balance(name) for name in server.stores}
    return ";".join(f"{n}:{b.racks[server.node_id] if b else 0}" for n, b in balances.items())


def _by_namespace(request: Request, describe: Callable[[str], str]) -> str:
    if "namespace" in request.fields:
        return describe(request.store().name)
    return ";".join(f"ns={name}:{describe(name)}" for name in request.server.stores)
