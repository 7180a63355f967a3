"""The dashboard of the operator's own health."""

from deploy.grafana.panels import Dashboard, Panel, Variable, tally

_WORKERS = "controller_runtime_max_concurrent_reconciles"
_CLUSTERS = '"aerospikecluster"'  # the queue whose workers --workers sets


def _ours(metric: str, more: str = "") -> str:
    return f'{metric}{{job=~"$job"{more and ", "}{more}}}'


def _rate(metric: str, by: str = "", more: str = "") -> str:
    return f"sum{by and f' by ({by}) '}(rate({_ours(metric, more)}[$__rate_interval]))"


def _quantile(share: float, histogram: str, by: str = "") -> str:
    buckets = _rate(f"{histogram}_bucket", f"le, {by}" if by else "le")
    return f"histogram_quantile({share}, {buckets})"


def _latencies(histogram: str) -> dict[str, str]:
    return {"median": _quantile(0.5, histogram), "99th percentile": _quantile(0.99, histogram)}


_LEADER = _ours("leader_election_master_status")
_ERRORS = _ours("controller_runtime_reconcile_errors_total")
_CACHE_AGE = _ours("informer_cache_age_seconds")

OPERATOR = Dashboard(
    "aerospike-operator",
    "Aerospike / Operator",
    (Variable("job", "Job", "acko_build_info"),),
    {
        "Health": (
            tally(
                "Replicas",
                "Operator processes that Prometheus can scrape.",
                f"count({_ours('acko_build_info')})",
                bad_below=1,
            ),
            tally(
                "Leaders", "One for each Deployment, if it elects.", f"sum({_LEADER})", bad_below=1
            ),
            tally(
                "Clusters served",
                "Clusters that a leader reconciles.",
                f"count({_ours('acko_cluster_phase')})",
            ),
            tally(
                "Failed passes",
                "In the time range shown. Each is retried.",
                f"round(sum(increase({_ERRORS}[$__range])))",
                bad_from=1,
            ),
            Panel(
                "timeline",
                "Leadership",
                "Which replica holds the Lease.",
                {"{{instance}}": f"max by (instance) ({_LEADER})"},
                value_names={0: "Standby", 1: "Leader"},
            ),
        ),
        "Reconciling": (
            Panel(
                "graph",
                "Passes",
                "A settled cluster gets a few a minute, and a changing one several a second.",
                {"{{result}}": _rate("controller_runtime_reconcile_total", "result")},
                "ops",
            ),
            Panel(
                "graph",
                "Errors and retries",
                "A crash is a bug, and leaves a traceback in the log.",
                {
                    "errors": _rate("controller_runtime_reconcile_errors_total"),
                    "crashes": _rate("controller_runtime_reconcile_panics_total"),
                    "timeouts": _rate("controller_runtime_reconcile_timeouts_total"),
                    "retries": _rate("workqueue_retries_total"),
                },
                "ops",
            ),
            Panel(
                "graph",
                "Pass duration",
                "A pass waits for the API server, never for a pod.",
                _latencies("controller_runtime_reconcile_time_seconds"),
                "s",
            ),
            Panel(
                "graph",
                "Queue depth",
                "Clusters that wait for a worker.",
                {"waiting": f"sum({_ours('workqueue_depth')})"},
            ),
            Panel(
                "graph",
                "Queue wait",
                "From a change to the start of its pass.",
                _latencies("workqueue_queue_duration_seconds"),
                "s",
            ),
            Panel(
                "graph",
                "Workers",
                "If all are busy for long, raise --workers.",
                {
                    "busy": _rate("workqueue_work_duration_seconds_sum", more=f"name={_CLUSTERS}"),
                    "in all": f"sum({_ours(_WORKERS, f'controller={_CLUSTERS}')})",
                },
            ),
        ),
        "Kubernetes API": (
            Panel(
                "graph",
                "API requests",
                "By status code. 404 and 409 are ordinary; 403 is a missing permission.",
                {"{{code}}": _rate("rest_client_requests_total", "code")},
                "reqps",
                width=12,
            ),
            Panel(
                "graph",
                "API latency",
                "The 99th percentile, retries included.",
                {"{{verb}}": _quantile(0.99, "rest_client_request_duration_seconds", "verb")},
                "s",
                width=12,
            ),
            Panel(
                "graph",
                "Watch restarts",
                "A watch ends every few minutes by design. Other reasons mean trouble.",
                {"{{reason}}": _rate("informer_watch_restarts_total", "reason")},
                "ops",
            ),
            Panel(
                "graph",
                "Cache age",
                "Since the API server was last heard from. Up to 70 s is normal.",
                {"{{resource}}": f"max by (resource) ({_CACHE_AGE})"},
                "s",
            ),
            Panel(
                "graph",
                "Cached objects",
                "In one replica. The standby keeps the same.",
                {
                    "{{resource}}": "sum by (resource) "
                    f"(max by (job, resource) ({_ours('informer_cached_objects')}))"
                },
            ),
        ),
        "Servers and admission": (
            Panel(
                "graph",
                "Info latency",
                "To ask one Aerospike server about itself. A silent one takes 2 s.",
                _latencies("acko_info_request_duration_seconds"),
                "s",
            ),
            Panel(
                "graph",
                "Admission requests",
                "By HTTP status. A refused manifest is a 200 too.",
                {"{{code}}": _rate("controller_runtime_webhook_requests_total", "code")},
                "reqps",
            ),
            Panel(
                "graph",
                "Admission latency",
                "What the webhook adds to kubectl apply.",
                _latencies("controller_runtime_webhook_latency_seconds"),
                "s",
            ),
        ),
        "Process": (
            Panel(
                "graph",
                "Memory",
                "Resident, for each replica.",
                {"{{instance}}": f"max by (instance) ({_ours('process_resident_memory_bytes')})"},
                "bytes",
                width=12,
            ),
            Panel(
                "graph",
                "CPU",
                "A replica can use one core. Near that, split the fleet between Deployments.",
                {"{{instance}}": _rate("process_cpu_seconds_total", "instance")},
                "percentunit",
                width=12,
            ),
        ),
    },
)
