"""The dashboard of the clusters: the whole fleet, or those that its variables choose."""

from deploy.grafana.panels import Dashboard, Panel, Variable, tally
from metrics.clusters import PHASES

_CHOSEN = '{namespace=~"$namespace", name=~"$name"}'
_WHO = "{{namespace}}/{{name}}"
_PHASE_NAMES = dict(enumerate(PHASES, 1))


def _each(metric: str, by: str = "") -> str:
    """One series for a cluster, whichever replica leads."""
    return f"max by (namespace, name{by and ', '}{by}) ({metric}{_CHOSEN})"


def _added(counter: str, by: str = "", over: str = "$__rate_interval") -> str:
    grouping = f"namespace, name{by and ', '}{by}"
    return f"round(sum by ({grouping}) (increase({counter}{_CHOSEN}[{over}])))"


def _of_backups(metric: str) -> str:
    chosen = _CHOSEN.replace(" name=", " cluster_name=")
    return f"max by (namespace, routine) (acko_backup_{metric}{chosen})"


_ROUTINE = "{{namespace}}/{{routine}}"
_PHASE = _each("acko_cluster_phase")
_READY, _DESIRED = _each("acko_cluster_ready_pods"), _each("acko_cluster_desired_pods")
_HELD = _each("acko_cluster_held_seconds")
_MIGRATING = _each("acko_cluster_migrating_partitions")

CLUSTERS = Dashboard(
    "aerospike-clusters",
    "Aerospike / Clusters",
    (
        Variable("namespace", "Namespace", "acko_cluster_phase", ".+"),
        Variable("name", "Cluster", 'acko_cluster_phase{namespace=~"$namespace"}', ".+"),
    ),
    {
        "Fleet": (
            tally("Clusters", "Those that match the variables.", f"count({_PHASE})"),
            tally(
                "Settled",
                "Rolled out, with every partition in place.",
                f"count({_PHASE} == {PHASES.index('Completed') + 1})",
            ),
            tally(
                "Short of pods",
                "Fewer pods are ready than wanted, as in any restart.",
                f"count({_READY} < {_DESIRED})",
                bad_from=1,
            ),
            tally("Held", "A change waits for you.", f"count({_HELD} > 0)", bad_from=1),
            tally(
                "Degraded",
                "A pod has been unschedulable for longer than the timeout.",
                f"sum({_each('acko_cluster_degraded')})",
                bad_from=1,
            ),
            tally(
                "Refusing writes",
                "A namespace is in stop-writes on some node.",
                f"count({_each('acko_cluster_stop_writes')} > 0)",
                bad_from=1,
            ),
            Panel(
                "table",
                "Overview",
                "Click a name to see that cluster alone.",
                {
                    "Phase": _PHASE,
                    "Ready": _READY,
                    "Wanted": _DESIRED,
                    "Migrating": _MIGRATING,
                    "Used": _each("acko_cluster_data_used_ratio"),
                    "Held for": _HELD,
                    "Restarts": _added("acko_cold_restarts_total", over="$__range")
                    + f" + {_added('acko_warm_restarts_total', over='$__range')}",
                },
                width=24,
                value_names=_PHASE_NAMES,
            ),
        ),
        "Changes": (
            Panel(
                "timeline",
                "Phase",
                "An asdb.aerospike.com cluster is only ever InProgress, Completed or Error.",
                {_WHO: _PHASE},
                width=24,
                value_names=_PHASE_NAMES,
            ),
            Panel(
                "graph",
                "Pods",
                "Servers are the cluster's size as they report it.",
                {
                    f"{_WHO} wanted": _DESIRED,
                    f"{_WHO} ready": _READY,
                    f"{_WHO} servers": _each("acko_cluster_as_size"),
                    f"{_WHO} unschedulable": _each("acko_cluster_unschedulable_pods"),
                },
            ),
            Panel(
                "graph",
                "Restarts and live changes",
                "Made by the operator. A crash shows under Pods.",
                {
                    f"{_WHO} cold": _added("acko_cold_restarts_total"),
                    f"{_WHO} warm": _added("acko_warm_restarts_total"),
                    f"{_WHO} live": _added("acko_dynamic_config_updates_total"),
                },
            ),
            Panel(
                "graph",
                "Evictions allowed",
                "A drain waits while this is 0.",
                {_WHO: _each("acko_cluster_disruptions_allowed")},
            ),
            Panel(
                "graph",
                "Time held",
                "kubectl aerospike status names the cause and the way out.",
                {_WHO: _HELD},
                "s",
                width=12,
            ),
            Panel(
                "graph",
                "Failed passes",
                "By what was being done. See status.lastReconcileError.",
                {f"{_WHO} {{{{reason}}}}": _added("acko_reconcile_errors_total", "reason")},
                width=12,
            ),
        ),
        "Data": (
            Panel(
                "graph",
                "Migrations",
                "Partitions left to move, summed over the nodes.",
                {_WHO: _MIGRATING},
            ),
            Panel(
                "graph",
                "Used capacity",
                "Of each Aerospike namespace, on its fullest node.",
                {
                    f"{_WHO} {{{{aerospike_namespace}}}}": _each(
                        "acko_cluster_data_used_ratio", "aerospike_namespace"
                    )
                },
                "percentunit",
            ),
            Panel(
                "graph",
                "Stop-writes",
                "Nodes on which an Aerospike namespace refuses writes.",
                {
                    f"{_WHO} {{{{aerospike_namespace}}}}": _each(
                        "acko_cluster_stop_writes", "aerospike_namespace"
                    )
                },
            ),
        ),
        "Backups": (
            Panel(
                "graph",
                "Age of the newest backup",
                "For each routine.",
                {_ROUTINE: f"time() - ({_of_backups('last_success_timestamp_seconds')} > 0)"},
                "s",
                width=6,
            ),
            Panel(
                "graph",
                "Failing",
                "1 from a failed run until the next success. See status.lastFailure.",
                {_ROUTINE: _of_backups("failing")},
                width=6,
            ),
            Panel(
                "graph",
                "Backup duration",
                "Of the newest backup.",
                {_ROUTINE: _of_backups("last_duration_seconds")},
                "s",
                width=6,
            ),
            Panel(
                "graph",
                "Backup size",
                "Of the newest backup.",
                {_ROUTINE: _of_backups("last_size_bytes")},
                "bytes",
                width=6,
            ),
        ),
    },
)
