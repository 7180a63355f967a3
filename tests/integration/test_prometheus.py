"""Every panel's query, on a real Prometheus that scrapes the chart's two replicas."""

import math
from contextlib import ExitStack
from functools import partial

import pytest

from deploy.grafana.queries import panel_queries
from metrics.clusters import PHASES
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.release import Release, is_leader
from tests.integration.runs import Run, create_claim
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.prometheus import Prometheus
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

WORKERS = 5
COMPLETED, ERROR, ROLLING = (PHASES.index(p) + 1 for p in ("Completed", "Error", "RollingRestart"))


class Between:
    """Equal to any number strictly inside the bounds."""

    def __init__(self, low, high=math.inf):
        self.low, self.high = low, high

    def __eq__(self, value):
        return value is not None and self.low < value < self.high

    def __repr__(self):
        return f"between {self.low} and {self.high}"


POSITIVE = Between(0)
LATENCIES = {"median": Between(0, 5), "99th percentile": Between(0, 60)}


class Viewer:
    """Waits until panels show what is expected, and remembers which queries that covered."""

    def __init__(self, prometheus):
        self.prometheus = prometheus
        self.unchecked = {(query.dashboard, query.panel) for query in panel_queries()}

    def expect(self, dashboard, title, expected, **options):
        __tracebackhide__ = True
        if not isinstance(expected, dict):
            expected = {title: expected}

        def shown():
            return self.prometheus.panel(dashboard, title, **options)

        def matches():
            values = shown()
            return all(wanted == values.get(legend) for legend, wanted in expected.items())

        wait_until(matches, 60, lambda: f"{title} shows {shown()}, not {expected}")
        self.unchecked.discard((dashboard, title))

    def expect_alerts(self, *alerts):
        __tracebackhide__ = True
        firing = self.prometheus.alerts
        wait_until(lambda: firing() == set(alerts), 60, lambda: f"firing: {firing()}")


@pytest.fixture
def monitored(sandbox, crds, namespace, tmp_path):
    with ExitStack() as stack:
        release = stack.enter_context(Release(sandbox, {"watch": {"namespaces": [namespace]}}))
        flags = ("--resync-period=1s", f"--workers={WORKERS}")
        leader = release.start_replica(*flags)
        wait_until(lambda: is_leader(leader))
        standby = release.start_replica(*flags)
        prometheus = stack.enter_context(Prometheus(tmp_path, (leader.url, standby.url)))
        release.route_to(standby, namespace)
        yield Viewer(prometheus), leader, standby


@pytest.mark.timeout(600)
def test_the_dashboards_show_a_scale_a_restart_and_failures(sandbox, namespace, monitored):
    """One story, since each part needs the history that the earlier ones left in Prometheus."""
    viewer, leader, standby = monitored
    clusters = Clusters(sandbox, namespace, {OWN_OPERATOR: "true"})
    db = clusters.create(cluster_manifest(size=2))
    small = clusters.create(cluster_manifest("small", size=1, replication_factor=1))

    a_settled_fleet(viewer, db, small)
    a_scale(viewer, db)
    a_restart(viewer, db)
    a_backup(viewer, sandbox, db)
    a_crash(viewer, db)
    a_held_change_and_a_full_namespace(viewer, small)
    a_refused_write(viewer, sandbox, clusters)
    an_unschedulable_cluster(viewer, clusters)
    the_operator_at_work(viewer, leader, standby)
    a_new_leader(viewer, db, small, leader, standby)
    assert viewer.unchecked == set()

    def empty():
        return {q.panel for q in panel_queries() if not viewer.prometheus.query(q.expression)}

    # The new leader has to ask the servers first. The cluster whose passes failed is gone.
    wait_until(lambda: empty() <= {"Failed passes"}, 60, lambda: f"empty: {empty()}")


def who(cluster):
    return f"{cluster.namespace}/{cluster.name}"


def pods(cluster, **counts):
    return {f"{who(cluster)} {name}": count for name, count in counts.items()}


def a_settled_fleet(viewer, db, small):
    expect = partial(viewer.expect, "clusters")
    expect("Settled", 2)
    expect("Clusters", 2)
    expect("Clusters", 1, namespace=db.namespace, name="small")
    expect("Clusters", 0, namespace="elsewhere")
    for title in ("Short of pods", "Held", "Degraded", "Refusing writes"):
        expect(title, 0)
    expect("Phase", {who(db): COMPLETED, who(small): COMPLETED})
    expect("Pods", pods(db, wanted=2, ready=2, servers=2, unschedulable=0))
    expect("Evictions allowed", {who(db): 1})
    viewer.expect("operator", "Failed passes", 0)
    viewer.expect_alerts()


def a_scale(viewer, db):
    expect = partial(viewer.expect, "clusters")
    db.data.write("test", 5000)
    db.data.hold_migrations()
    db.scale(3)
    expect("Pods", pods(db, wanted=3, servers=3))
    expect("Migrations", {who(db): POSITIVE})
    expect("Evictions allowed", {who(db): 0})
    expect("Settled", 1)
    db.data.release_migrations()
    db.wait_completed()
    expect("Migrations", {who(db): 0})
    expect("Pods", pods(db, wanted=2), over="min")


def a_restart(viewer, db):
    expect = partial(viewer.expect, "clusters")
    db.pod("db-0-2").set(hold_termination=True)
    operation = {"id": "once", "kind": "PodRestart", "podList": ["db-0-1", "db-0-2"]}
    db.edit({"spec": {"operations": [operation]}})
    expect("Phase", {who(db): ROLLING})
    db.pod("db-0-2").set(hold_termination=False)
    db.wait_completed()
    expect("Restarts and live changes", pods(db, cold=2, warm=0, live=0))
    row = {"Phase": COMPLETED, "Ready": 3, "Wanted": 3, "Migrating": 0, "Held for": 0}
    expect("Overview", row | {"Used": Between(0, 0.01), "Restarts": 2}, name="db")


def a_backup(viewer, sandbox, db):
    expect, routine = partial(viewer.expect, "clusters"), f"{db.namespace}/it"
    create_claim(sandbox, db.namespace, "c")
    backup = Run(sandbox, db, "AerospikeBackup", {"cluster": "db", "storage": {"claim": "c"}})
    began = int(backup.wait(phase="Running")["run"]["id"]) // 1000
    made = {"id": f"{began - 90}000", "kind": "Full", "finished": began, "records": 3, "bytes": 9}
    backup.end_with({"message": "Backed up.", "backup": made, "kept": [made], "kept_count": 1})
    expect("Backup size", {routine: 9})
    expect("Backup duration", {routine: 90})
    expect("Age of the newest backup", {routine: Between(0, 300)})
    expect("Failing", {routine: 0})


def a_crash(viewer, db):
    db.pod("db-0-0").set(crashing=True)
    viewer.expect("clusters", "Pods", pods(db, wanted=3, ready=2, servers=2))
    viewer.expect("clusters", "Short of pods", 1)


def a_held_change_and_a_full_namespace(viewer, small):
    expect = partial(viewer.expect, "clusters")
    small.data.fill("test", 75)
    small.edit({"spec": {"operations": [{"id": "once", "kind": "PodRestart"}]}})
    expect("Used capacity", {f"{who(small)} test": pytest.approx(0.75, abs=0.01)})
    expect("Stop-writes", {f"{who(small)} test": 1})
    expect("Refusing writes", 1)
    expect("Held", 1)
    expect("Time held", {who(small): Between(0, 300)})
    viewer.expect_alerts(("AerospikeClusterStopWrites", "small"))
    nearly_full = ("AerospikeClusterNearStopWrites", "small")
    wait_until(lambda: nearly_full in viewer.prometheus.alerts("pending"))


def a_refused_write(viewer, sandbox, clusters):
    """A quota makes the API server refuse a new cluster's Service."""
    namespace = clusters.handle("db").namespace
    limit = {"hard": {"services": "0"}}
    quota = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}}
    sandbox.api.create(quota | {"spec": limit}, namespace)
    status = {"status": limit | {"used": {"services": "2"}}}
    sandbox.api.patch("ResourceQuota", "none", status, namespace, "status")
    refused = clusters.create(cluster_manifest("refused", size=1, replication_factor=1))
    viewer.expect("clusters", "Failed passes", {f"{who(refused)} Service": POSITIVE})
    viewer.expect("clusters", "Phase", {who(refused): ERROR})
    viewer.expect("operator", "Failed passes", POSITIVE)
    viewer.expect("operator", "API requests", {"200": POSITIVE, "403": POSITIVE})
    refused.delete()
    sandbox.api.delete("ResourceQuota", "none", namespace)
    viewer.expect("clusters", "Phase", {who(refused): None})


def an_unschedulable_cluster(viewer, clusters):
    nowhere = {"podSpec": {"nodeSelector": {"disk": "none"}}, "unschedulableTimeout": "1s"}
    stuck = clusters.create(cluster_manifest("stuck", size=1, replication_factor=1, **nowhere))
    viewer.expect("clusters", "Pods", pods(stuck, wanted=1, ready=0, unschedulable=1))
    viewer.expect("clusters", "Degraded", 1)
    viewer.expect_alerts(
        ("AerospikeClusterDegraded", "stuck"), ("AerospikeClusterStopWrites", "small")
    )


def the_operator_at_work(viewer, leader, standby):
    expect = partial(viewer.expect, "operator")
    first, second = instance(leader), instance(standby)
    expect("Replicas", 2)
    expect("Replicas", 0, job="another-operator")
    expect("Leaders", 1)
    expect("Leadership", {first: 1, second: 0})
    expect("Clusters served", 3)
    assert "acko_cluster_phase{" not in standby.metrics()
    expect("Passes", {"success": POSITIVE, "error": POSITIVE})
    failures = {"errors": POSITIVE, "retries": POSITIVE, "crashes": 0, "timeouts": 0}
    expect("Errors and retries", failures)
    expect("Queue depth", {"waiting": 0})
    expect("Workers", {"busy": Between(0, WORKERS), "in all": WORKERS})
    for title in ("Pass duration", "Queue wait", "Info latency", "Admission latency"):
        expect(title, LATENCIES)
    expect("API latency", {"PATCH": Between(0, 30)})
    expect("Cache age", {"pods": Between(0, 90)})
    expect("Cached objects", {"aerospikeclusters.acko.io": 3, "pods": 6})  # one is the backup's
    expect("Admission requests", {"200": POSITIVE, "500": 0})
    expect("Memory", {first: Between(2e7, 1e9), second: Between(2e7, 1e9)})
    expect("CPU", {first: Between(0, 2), second: Between(0, 2)})
    expect("Watch restarts", {"error": 0, "unreachable": 0})


def a_new_leader(viewer, db, small, leader, standby):
    held = viewer.prometheus.panel("clusters", "Time held")[who(small)]
    leader.stop()
    viewer.expect("operator", "Leadership", {instance(leader): None, instance(standby): 1})
    viewer.expect("operator", "Replicas", 1)
    viewer.expect("clusters", "Clusters", 3)
    viewer.expect("clusters", "Time held", {who(small): Between(held)})
    viewer.expect("clusters", "Restarts and live changes", pods(db, cold=2))


def instance(replica):
    return replica.url.removeprefix("http://")
