"""What Prometheus needs to scrape a cluster's exporters and to alert on them."""

from controller.model.cluster import AlertRules, Cluster, Monitoring, ServiceMonitor
from controller.resources.contract import METRICS_SERVICE
from controller.resources.exporter import METRICS_PORT_NAME
from controller.resources.labels import Object, cluster_selector, owned_metadata
from controller.resources.services import build_service, service_port

_PROMETHEUS_API = "monitoring.coreos.com/v1"
_SCRAPED = {METRICS_SERVICE: "true"}


def monitoring_objects(cluster: Cluster, monitoring: Monitoring) -> list[Object]:
    objects = [_metrics_service(cluster, monitoring)]
    if monitoring.service_monitor:
        objects.append(_service_monitor(cluster, monitoring.service_monitor))
    if monitoring.alert_rules:
        objects.append(_prometheus_rule(cluster, monitoring.alert_rules))
    return objects


def _metrics_service_name(cluster: Cluster) -> str:
    return f"{cluster.name}-metrics"


def _metrics_service(cluster: Cluster, monitoring: Monitoring) -> Object:
    metadata = owned_metadata(cluster, _metrics_service_name(cluster), labels=_SCRAPED)
    port = service_port(METRICS_PORT_NAME, monitoring.port, METRICS_PORT_NAME)
    return build_service(cluster, metadata, {"ports": [port]})


def _service_monitor(cluster: Cluster, monitor: ServiceMonitor) -> Object:
    metadata = owned_metadata(cluster, f"{cluster.name}-monitor")
    metadata["labels"] = {**monitor.labels, **metadata["labels"]}
    return {
        "apiVersion": _PROMETHEUS_API,
        "kind": "ServiceMonitor",
        "metadata": metadata,
        "spec": {
            "selector": {"matchLabels": cluster_selector(cluster.dialect, cluster.name) | _SCRAPED},
            "endpoints": [{"port": METRICS_PORT_NAME, "interval": monitor.interval}],
        },
    }


def _prometheus_rule(cluster: Cluster, rules: AlertRules) -> Object:
    metadata = owned_metadata(cluster, f"{cluster.name}-alerts")
    metadata["labels"] = {**rules.labels, **metadata["labels"]}
    groups = [dict(group) for group in rules.custom_groups] or [
        {"name": f"{cluster.name}.aerospike", "rules": _built_in_alerts(cluster)}
    ]
    return {
        "apiVersion": _PROMETHEUS_API,
        "kind": "PrometheusRule",
        "metadata": metadata,
        "spec": {"groups": groups},
    }


def _built_in_alerts(cluster: Cluster) -> list[Object]:
    # A ServiceMonitor names its job after the Service. `ns` is the Aerospike namespace.
    servers = f'namespace="{cluster.namespace}",job="{_metrics_service_name(cluster)}"'
    operator = f'namespace="{cluster.namespace}",name="{cluster.name}"'

    def nearly_full(engine: str) -> str:
        # Writes stop at 70% by default, so a plain threshold of 80% would never be reached.
        return (
            f"100 * aerospike_namespace_data_used_pct{{{servers},storage_engine{engine}}}"
            " / on (instance, ns) group_left ()"
            f" (aerospike_namespace_storage_engine_stop_writes_used_pct{{{servers}}} > 0) > 80"
        )

    alerts = (
        (
            "AerospikeNodeDown",
            f"aerospike_node_up{{{servers}}} == 0 or up{{{servers}}} == 0",
            "1m",
            "critical",
            "The server in {{ $labels.pod }} does not answer.",
        ),
        (
            "AerospikeNamespaceStopWrites",
            f"aerospike_namespace_stop_writes{{{servers}}} == 1",
            "0m",
            "critical",
            "Namespace {{ $labels.ns }} in {{ $labels.pod }} refuses writes.",
        ),
        (
            "AerospikeHighDiskUsage",
            nearly_full('!="memory"'),
            "5m",
            "warning",
            "Namespace {{ $labels.ns }} in {{ $labels.pod }} is near its disk limit for writes.",
        ),
        (
            "AerospikeHighMemoryUsage",
            nearly_full('="memory"'),
            "5m",
            "warning",
            "Namespace {{ $labels.ns }} in {{ $labels.pod }} is near its memory limit for writes.",
        ),
        (
            "AerospikeReconcileStale",
            f"time() - acko_last_reconcile_timestamp_seconds{{{operator}}} > 300",
            "5m",
            "warning",
            "The operator has not reconciled {{ $labels.name }} for over five minutes.",
        ),
        (
            "AerospikeClusterSizeMismatch",
            f"acko_cluster_as_size{{{operator}}} != acko_cluster_ready_pods{{{operator}}}",
            "2m",
            "warning",
            "The servers of {{ $labels.name }} report a size other than the number of ready pods.",
        ),
        (
            "AerospikeOperatorCircuitBreakerActive",
            f"acko_circuit_breaker_active{{{operator}}} == 1",
            "5m",
            "warning",
            "Reconciling {{ $labels.name }} keeps failing: see its status.lastReconcileError.",
        ),
    )
    return [
        {
            "alert": name,
            "expr": expression,
            "for": hold,
            "labels": {"severity": severity, "aerospike_cluster": cluster.name},
            "annotations": {"summary": summary},
        }
        for name, expression, hold, severity, summary in alerts
    ]
