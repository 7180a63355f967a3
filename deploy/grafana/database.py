"""The dashboard of the database itself, on the metrics of Aerospike's exporter."""

from deploy.grafana.panels import Dashboard, Panel, Variable

# A cluster's ServiceMonitor names its job after the Service, NAME-metrics.
_CHOSEN = '{namespace=~"$namespace", job=~"$job"}'
_POD, _BOTH = "{{pod}}", "{{ns}} on {{pod}}"


def _node(statistic: str) -> str:
    return f"aerospike_node_stats_{statistic}{_CHOSEN}"


def _of(statistic: str) -> str:
    """Select a namespace's statistic, with one series for each namespace of each pod."""
    return f"max by (namespace, pod, ns) (aerospike_namespace_{statistic}{_CHOSEN})"


def _per_second(*counters: str) -> str:
    rates = (f"rate(aerospike_namespace_{name}{_CHOSEN}[$__rate_interval])" for name in counters)
    return " + ".join(f"sum by (ns) ({rate})" for rate in rates)


def _slower_than(operation: str, milliseconds: int) -> str:
    """Return the share. The exporter's buckets hold operations a second, and not running totals."""
    bucket = f"aerospike_latencies_{operation}_ms_bucket{_CHOSEN[:-1]}"
    within, every = (
        f'sum by (ns) ({bucket}, le=~"{bound}"}})' for bound in (f"{milliseconds}(.0)?", ".Inf")
    )
    return f"1 - {within} / ({every} > 0)"


def _latency(operation: str) -> Panel:
    return Panel(
        "graph",
        f"Slow {operation}s",
        f"The share of single-record {operation}s that took the server longer than this.",
        {f"{{{{ns}}}} over {ms} ms": _slower_than(operation, ms) for ms in (1, 8, 64)},
        unit="percentunit",
        width=12,
    )


DATABASE = Dashboard(
    "aerospike-database",
    "Aerospike / Database",
    (
        Variable("namespace", "Namespace", "aerospike_node_up", ".+"),
        Variable("job", "Cluster", 'aerospike_node_up{namespace=~"$namespace"}', ".+"),
    ),
    {
        "Throughput": (
            Panel(
                "graph",
                "Operations",
                "Those that were served, alone or in a batch.",
                {
                    "{{ns}} reads": _per_second(
                        "client_read_success",
                        "client_read_not_found",
                        "batch_sub_read_success",
                        "batch_sub_read_not_found",
                    ),
                    "{{ns}} writes": _per_second("client_write_success", "batch_sub_write_success"),
                    "{{ns}} deletes": _per_second(
                        "client_delete_success", "batch_sub_delete_success"
                    ),
                },
                unit="ops",
            ),
            Panel(
                "graph",
                "Failures",
                "Errors and timeouts. A full namespace shows here as failing writes.",
                {
                    f"{{{{ns}}}} {kind}s": _per_second(
                        *(
                            f"{source}_{kind}_{outcome}"
                            for source in ("client", "batch_sub")
                            for outcome in ("error", "timeout")
                        )
                    )
                    for kind in ("read", "write")
                },
                unit="ops",
            ),
            Panel(
                "graph",
                "Client connections",
                "A server refuses new ones at proto-fd-max.",
                {_POD: _node("client_connections")},
            ),
        ),
        "Latency": (_latency("read"), _latency("write")),
        "Room": (
            Panel(
                "graph",
                "Data used",
                "Of what stop-writes-used-pct allows. Status names any limit that comes sooner.",
                {
                    _BOTH: f"{_of('data_used_pct')} / "
                    f"({_of('storage_engine_stop_writes_used_pct')} > 0)"
                },
                unit="percentunit",
                width=6,
            ),
            Panel(
                "graph",
                "Free write blocks",
                "Their share of the fullest device. Writes stop at stop-writes-avail-pct.",
                {_BOTH: _of("data_avail_pct")},
                unit="percent",
                width=6,
            ),
            Panel(
                "graph",
                "Primary index",
                "64 bytes for each copy of a record.",
                {_BOTH: _of("index_used_bytes")},
                unit="bytes",
                width=6,
            ),
            Panel(
                "graph",
                "Records",
                "Each counted once, on the node that is its master.",
                {"{{ns}}": f"sum by (ns) ({_of('master_objects')})"},
                width=6,
            ),
        ),
        "Migrations": (
            Panel(
                "graph",
                "Partitions to migrate",
                "Until these are 0, some partitions lack a copy.",
                {
                    f"{{{{ns}}}} to {verb}": f"sum by (ns) ({_of(statistic)})"
                    for verb, statistic in (
                        ("send", "migrate_tx_partitions_remaining"),
                        ("receive", "migrate_rx_partitions_remaining"),
                    )
                },
            ),
            Panel(
                "graph",
                "Records migrated",
                "The pace at which copies are made.",
                {"{{ns}}": _per_second("migrate_records_transmitted")},
                unit="ops",
            ),
            Panel(
                "graph",
                "Cluster size",
                "As each server sees it. Lines that differ mean a split.",
                {_POD: _node("cluster_size")},
            ),
        ),
    },
)
