"""The commands of a sweep, and their replies read into facts.

A namespace's reply has some 400 fields, so the few that matter are searched for, not split out.
One that a safety rule rests on must be there and well formed: a missing count is not a zero.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from controller.database.client.facts import Backlog, Limit, NamespaceFacts, NodeFacts, Silence
from controller.database.client.limits import bytes_in_memory, limits_of, write_block_limit
from controller.model.edition import COMMUNITY, ENTERPRISE, FEDERAL, Version

Replies = Mapping[str, str]

_STABLE = "cluster-stable:"
_SERVICE_CONFIG = "get-config:context=service"
_NETWORK_CONFIG = "get-config:context=network"
_NODE_COMMANDS = (
    "node",
    "build",
    "cluster-name",
    "namespaces",
    "statistics",
    "service-clear-std",
    "service-clear-alt",
    "service-tls-std",
    "service-tls-alt",
    "peers-clear-std",
    "peers-tls-std",
    "alumni-clear-std",
    "alumni-tls-std",
    _SERVICE_CONFIG,
    _NETWORK_CONFIG,
    "roster:",
    "sets",
)
_DELETE_COUNTERS = (
    *(
        f"{origin}_{way}delete_success"
        for origin in ("client", "from_proxy", "batch_sub", "from_proxy_batch_sub")
        for way in ("", "lang_")
    ),
    "udf_sub_lang_delete_success",
    "deleted_last_bin",
    "evicted_objects",
    "truncate_lut",  # Community reads truncated records back too
)

_HEX = re.compile("[0-9A-F]{1,16}")
_NAME = re.compile(r"[!-~]{1,31}")
_PEER = re.compile(r"\[([0-9A-F]{1,16}),")
_SEED = re.compile(r"mesh-seed-address-port=([^;]{1,300})")
_REQUESTS = re.compile(r";(?:client|batch_sub|[ps]i_query)_[a-z_]{1,60}=([0-9]{1,20})(?![^;])")
_TRUNCATED_SET = re.compile(r"(?:^|;)ns=([^:;]{1,31}):[^;]{0,300}:truncate_lut=[1-9]")
_BUILD = re.compile(r"[0-9]{1,4}(\.[0-9]{1,4}){1,3}")
_XDR_STATISTICS = "get-stats:context=xdr;"
_UNSHIPPED = ("in_queue", "in_progress", "recoveries_pending")
_LONGEST_TEXT = 300
_MOST_ITEMS = 256


class _GarbledError(ValueError):
    pass


def sweep_commands(
    namespaces: Sequence[str], shipments: Sequence[tuple[str, str]] = (), version: Version = ()
) -> list[str]:
    """List what to ask a node. Stability comes last, so that its key vouches for the rest.

    `shipments` are XDR's datacenters, each with a namespace. `version` is the node's, if known.
    """
    return [
        *_NODE_COMMANDS,
        *([edition_command(version)] if version else ()),
        *(f"namespace/{name}" for name in namespaces),
        *(f"{_XDR_STATISTICS}dc={dc};namespace={name}" for dc, name in shipments),
        _STABLE,
    ]


def edition_command(version: Version) -> str:
    """Name the command that tells the edition. Its successor came with its deprecation."""
    return "release" if version >= (8, 1, 1) else "edition"


def read_edition(reply: str) -> str:
    return next((one.name for one in (COMMUNITY, FEDERAL, ENTERPRISE) if one.name in reply), "")


def read_version(build: str) -> Version:
    found = _BUILD.match(build)
    return tuple(map(int, found[0].split("."))) if found else ()


def missing_commands(replies: Replies) -> list[str]:
    """List what is left to ask: unexpected namespaces, and the edition of an unknown node."""
    try:
        commands = [f"namespace/{name}" for name in _namespace_names(replies)]
    except _GarbledError:
        return []
    if "edition" not in replies:
        commands.append(edition_command(read_version(_optional(replies, "build"))))
    return [command for command in commands if command not in replies]


def read_facts(replies: Replies) -> NodeFacts | Silence:
    try:
        return _node(replies)
    except _GarbledError as error:
        return Silence(str(error))


def is_key(reply: str) -> bool:
    """An error can have a key glued on, and a node outside any cluster has the key 0."""
    return reply != "0" and _HEX.fullmatch(reply) is not None


def is_error(reply: str) -> bool:
    return reply.startswith("ERROR")


def field_of(reply: str, name: str, separator: str = ";") -> str | None:
    label = f"{name}="
    if reply.startswith(label):
        start = len(label)
    elif (found := reply.find(separator + label)) >= 0:
        start = found + len(label) + 1
    else:
        return None
    end = reply.find(separator, start)
    return reply[start:end] if end >= 0 else reply[start:]


def excerpt(reply: str) -> str:
    """Enough of a reply for a message, with no control character in it."""
    return ascii(reply[:80])


def _node(replies: Replies) -> NodeFacts:
    node_id = _required(replies, "node")
    if not is_key(node_id):
        raise _GarbledError(f"its node id is {excerpt(node_id)}")
    statistics = _required(replies, "statistics")
    cluster_key = field_of(statistics, "cluster_key") or ""
    if not _HEX.fullmatch(cluster_key):
        raise _GarbledError(f"its cluster_key is {excerpt(cluster_key)}")
    stable = replies.get(_STABLE, "")
    rosters = {
        field_of(entry, "ns", ":"): entry for entry in _optional(replies, "roster:").split(";")
    }
    peers, alumni = _node_ids(replies, "peers"), _node_ids(replies, "alumni")
    namespaces = {n: _required(replies, f"namespace/{n}") for n in _namespace_names(replies)}
    in_memory = {
        n for n, reply in namespaces.items() if field_of(reply, "storage-engine") == "memory"
    }
    numbers = {name: partial(_count, reply, default=0) for name, reply in namespaces.items()}
    limits = limits_of(numbers, in_memory, partial(_count, statistics, default=0))
    for name, reply in namespaces.items():
        limits[name] += tuple(filter(None, [write_block_limit(reply, numbers[name])]))
    sets = replies.get("sets", "ERROR")
    truncated = namespaces.keys() if is_error(sets) else set(_TRUNCATED_SET.findall(sets))
    return NodeFacts(
        node_id=node_id,
        edition=read_edition(_optional(replies, "release") or _optional(replies, "edition")),
        version=read_version(_optional(replies, "build")),
        bytes_in_memory=bytes_in_memory(numbers, in_memory),
        backlogs=tuple(_backlogs(replies)),
        cluster_name=_text(_optional(replies, "cluster-name")),
        cluster_size=_count(statistics, "cluster_size"),
        cluster_key=cluster_key,
        stable_key=stable if is_key(stable) and stable == cluster_key else "",
        migrate_allowed=_flag(statistics, "migrate_allowed"),
        migrations=_count(statistics, "migrate_partitions_remaining"),
        migrate_fill_delay=_count(_optional(replies, _SERVICE_CONFIG), "migrate-fill-delay", 0),
        min_cluster_size=_count(_optional(replies, _SERVICE_CONFIG), "min-cluster-size", 0),
        duplicate_nodes=_items(field_of(statistics, "cluster_duplicate_nodes")),
        endpoints=_items(_optional(replies, "service-clear-std")),
        alternate_endpoints=_items(_optional(replies, "service-clear-alt")),
        tls_endpoints=_items(_optional(replies, "service-tls-std")),
        tls_alternate_endpoints=_items(_optional(replies, "service-tls-alt")),
        seeds=tuple(map(_text, _SEED.findall(_optional(replies, _NETWORK_CONFIG))[:_MOST_ITEMS])),
        departed=tuple(sorted(alumni - peers))[:_MOST_ITEMS],
        namespaces=tuple(
            _namespace(name, reply, rosters.get(name), limits[name], name in truncated)
            for name, reply in namespaces.items()
        ),
    )


def _namespace(
    name: str, reply: str, roster: str | None, limits: tuple[Limit, ...], truncated: bool
) -> NamespaceFacts:
    consistent = _flag(reply, "strong-consistency", False)
    if consistent and roster is None:
        raise _GarbledError(f"it gave no roster for namespace {name}")
    quiesced = _flag(reply, "effective_is_quiesced", False)
    return NamespaceFacts(
        name=name,
        replication_factor=_count(reply, "replication-factor"),
        effective_replication_factor=_count(reply, "effective_replication_factor"),
        objects=_count(reply, "objects"),
        has_deleted=truncated or _has_deleted(reply),
        data_used_bytes=_count(reply, "data_used_bytes"),
        data_total_bytes=_count(reply, "data_total_bytes"),
        stop_writes_used_pct=_count(reply, "storage-engine.stop-writes-used-pct", 70),
        limits=limits,
        stop_writes=_flag(reply, "stop_writes"),
        rack_id=_count(reply, "rack-id", 0),
        pending_quiesce=_flag(reply, "pending_quiesce", False),
        quiesced=quiesced,
        requests=sum(map(int, _REQUESTS.findall(reply))) if quiesced else 0,
        lead_migrations=_count(reply, "migrate_tx_partitions_lead_remaining"),
        strong_consistency=consistent,
        unavailable_partitions=_count(reply, "unavailable_partitions", None if consistent else 0),
        dead_partitions=_count(reply, "dead_partitions", None if consistent else 0),
        roster=_roster(roster, "roster"),
        pending_roster=_roster(roster, "pending_roster"),
        observed_nodes=_roster(roster, "observed_nodes"),
        active_rack_pending=_active_rack(roster, "observed_nodes")
        != _active_rack(roster, "roster"),
    )


def _has_deleted(reply: str) -> bool:
    """Whether a counter shows a delete, an eviction or a shortened TTL, or cannot rule one out.

    Older servers do not count shortened TTLs, so there any namespace that takes TTLs may have some.
    """
    if any(_count(reply, name, 1) for name in _DELETE_COUNTERS):
        return True
    takes_ttls = _count(reply, "nsup-period", 1) or _flag(reply, "allow-ttl-without-nsup", True)
    return bool(_count(reply, "ttl_reductions_applied", int(bool(takes_ttls))))


def _backlogs(replies: Replies) -> Iterator[Backlog]:
    """Yield the shipments whose counters do not show that nothing is left, errors included."""
    for command, reply in replies.items():
        if command.startswith(_XDR_STATISTICS):
            queued, *others = (field_of(reply, name) for name in _UNSHIPPED)
            if queued != "0" or set(others) - {"0", None}:
                datacenter, name = (field_of(command, key) or "" for key in ("dc", "namespace"))
                yield Backlog(datacenter, name, lagging=field_of(reply, "lag") != "0")


def _namespace_names(replies: Replies) -> list[str]:
    """A server always has at least one."""
    reply = _required(replies, "namespaces")
    names = reply.rstrip(";").split(";", ENTERPRISE.max_namespaces)
    if len(names) > ENTERPRISE.max_namespaces or not all(map(_NAME.fullmatch, names)):
        raise _GarbledError(f"its namespaces are {excerpt(reply)}")
    return list(dict.fromkeys(names))


def _required(replies: Replies, command: str) -> str:
    reply = replies.get(command, "")
    if not reply or is_error(reply):
        raise _GarbledError(f"it answered {command} with {excerpt(reply)}")
    return reply


def _optional(replies: Replies, command: str) -> str:
    reply = replies.get(command, "")
    return "" if is_error(reply) else reply


def _count(reply: str, name: str, default: int | None = None) -> int:
    value = field_of(reply, name)
    if value is None and default is not None:
        return default
    if value is None or len(value) > 20 or not (value.isascii() and value.isdigit()):
        raise _GarbledError(f"its {name} is {'missing' if value is None else excerpt(value)}")
    return int(value)


def _flag(reply: str, name: str, default: bool | None = None) -> bool:
    value = field_of(reply, name)
    if value is None and default is not None:
        return default
    if value not in ("true", "false"):
        raise _GarbledError(f"its {name} is {'missing' if value is None else excerpt(value)}")
    return value == "true"


def _text(value: str) -> str:
    if len(value) > _LONGEST_TEXT or not value.isprintable():
        raise _GarbledError(f"it sent {excerpt(value)} for a name")
    return value


def _items(value: str | None) -> tuple[str, ...]:
    if not value or value == "null":
        return ()
    return tuple(_text(item) for item in value.split(",", _MOST_ITEMS) if item)


def _roster(entry: str | None, name: str) -> tuple[str, ...]:
    """With an active rack the list starts with `M<rack>|`."""
    return _items((field_of(entry or "", name, ":") or "").rpartition("|")[2])


def _active_rack(entry: str | None, name: str) -> str:
    return (field_of(entry or "", name, ":") or "").rpartition("|")[0]


def _node_ids(replies: Replies, listing: str) -> set[str]:
    both = _optional(replies, f"{listing}-clear-std") + _optional(replies, f"{listing}-tls-std")
    return set(_PEER.findall(both))
