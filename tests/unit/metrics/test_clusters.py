import pytest
from prometheus_client import CollectorRegistry, generate_latest

from metrics.clusters import ClusterCollector, ClusterName

DB = ClusterName("acko.io", "shop", "db")
NAMESAKE = DB._replace(group="asdb.aerospike.com")
NOW = 1000.0


@pytest.fixture
def collector():
    return ClusterCollector(lambda: NOW)


@pytest.fixture
def registry(collector):
    registry = CollectorRegistry()
    registry.register(collector)
    return registry


@pytest.fixture
def value(registry):
    def value(metric, **labels):
        return registry.get_sample_value(metric, {"namespace": "shop", "name": "db", **labels})

    return value


def test_a_dropped_cluster_leaves_no_series(collector, registry, value):
    series = collector.of(DB)
    series.gauges = {"acko_cluster_ready_pods": 3}
    series.by_namespace = {("acko_cluster_stop_writes", "carts"): 2}
    series.phase_label = "Completed"
    series.observe("acko_reconcile_duration_seconds", 1)
    assert value("acko_cluster_ready_pods") == 3
    assert value("acko_cluster_stop_writes", aerospike_namespace="carts") == 2
    collector.drop(DB)
    assert b"shop" not in generate_latest(registry)


def test_label_values_are_escaped(collector, value):
    collector.of(DB).by_namespace = {("acko_cluster_stop_writes", 'a"b\\c\n\x1b'): 2}
    assert value("acko_cluster_stop_writes", aerospike_namespace=r'a"b\c\n\x1b') == 2


def test_restarts_count_from_zero_so_that_the_first_is_an_increase(collector, value):
    series = collector.of(DB)
    assert value("acko_cold_restarts_total") == 0
    series.count("acko_cold_restarts_total")
    series.count("acko_reconcile_errors_total", "Service", 2)
    assert value("acko_cold_restarts_total") == 1
    assert value("acko_reconcile_errors_total", reason="Service") == 2


@pytest.mark.parametrize(("since", "seconds"), [(0, 0), (NOW - 90, 90), (NOW + 5, 0)])
def test_time_held_is_read_at_the_scrape(collector, value, since, seconds):
    collector.of(DB).held_since = since
    assert value("acko_cluster_held_seconds") == seconds


def test_buckets_are_cumulative_and_include_their_bound(collector, value):
    name = "acko_reconcile_duration_seconds"
    for seconds in (0.1, 0.15, 100):
        collector.of(DB).observe(name, seconds)
    assert [value(f"{name}_bucket", le=le) for le in ("0.1", "0.2", "51.2", "+Inf")] == [1, 2, 2, 3]
    assert (value(f"{name}_count"), value(f"{name}_sum")) == (3, 100.25)


@pytest.mark.parametrize("order", [(DB, NAMESAKE), (NAMESAKE, DB)])
def test_of_two_clusters_with_one_name_the_running_one_is_exported(
    collector, registry, value, order
):
    for name in order:
        collector.of(name).gauges = {"acko_cluster_phase": 3}
    collector.of(DB).gauges = {"acko_cluster_phase": 2, "acko_cluster_ready_pods": 3}
    assert generate_latest(registry).count(b"acko_cluster_phase{") == 1
    assert value("acko_cluster_phase") == 2
