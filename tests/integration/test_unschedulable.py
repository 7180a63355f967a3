"""A pod that fits no node stays Pending, because that is what makes an autoscaler add one."""

import pytest

from tests.sandbox.autoscaling import (
    RECORDS,
    fill,
    parallel_manifest,
    wait_condition,
    wait_event,
    wait_replaced,
)

POOL = {"pool": "databases"}
ON_POOL = {"nodeSelector": POOL, "multiPodPerHost": False}


def pod_deletes(cluster):
    return [w.name for w in cluster.writes() if (w.verb, w.resource) == ("delete", "pods")]


@pytest.mark.slow
def test_pending_pods_outlast_the_timeout_and_the_operator_until_nodes_arrive(
    clusters, start_operator, nodes
):
    flags = ("--resync-period", "500ms")
    operator = start_operator(*flags)
    cluster = clusters.create(parallel_manifest(2, ON_POOL))
    wait_condition(cluster, "WaitingForCapacity", True)
    cluster.wait_until(
        lambda: "db-0-0, db-0-1" in cluster.condition("WaitingForCapacity")["message"]
    )
    waiting = wait_condition(cluster, "WaitingForCapacity", True)
    assert "didn't match Pod's node affinity/selector" in waiting["message"]
    assert (
        "node affinity/selector"
        in cluster.wait_reason("WaitingForCapacity")["status"]["phaseReason"]
    )
    uids = cluster.pod_uids()
    cluster.holds(lambda: cluster.condition("Degraded")["status"] == "False", seconds=2)
    assert operator.metric("acko_cluster_degraded") == 0

    # The pods have waited for 2 s already, so the first thing a new process says is "too long".
    operator.kill()
    written = len(cluster.writes())
    operator = start_operator(*flags, "--unschedulable-timeout", "2s")
    cluster.wait_until(lambda: any(w.subresource == "status" for w in cluster.writes()[written:]))
    assert cluster.condition("Degraded")["reason"] == "UnschedulableTimeout"
    assert wait_event(cluster, "Degraded")["type"] == "Warning"
    assert operator.metric("acko_cluster_degraded") == 1
    cluster.holds(lambda: cluster.pod_uids() == uids)

    nodes.add(labels=POOL)
    nodes.add(labels=POOL)
    cluster.wait_completed()
    assert cluster.pod_uids() == uids
    assert pod_deletes(cluster) == []
    assert cluster.condition("WaitingForCapacity")["status"] == "False"
    assert cluster.condition("Degraded")["status"] == "False"


@pytest.mark.slow
def test_a_scale_up_and_a_restart_wait_for_their_nodes_too(clusters, nodes):
    nodes.add(labels=POOL, cpu="2")
    cluster = fill(clusters.create(parallel_manifest(1, ON_POOL, unschedulableTimeout="1ms")))

    cluster.edit({"spec": {"size": 2}})
    assert "db-0-1" in wait_condition(cluster, "WaitingForCapacity", True)["message"]
    uids = cluster.pod_uids()
    wait_condition(cluster, "Degraded", True, "UnschedulableTimeout")
    nodes.add(labels=POOL, cpu="2")
    cluster.wait_completed()
    assert cluster.pod_uids() == uids

    larger = {"aerospikeContainer": {"resources": {"requests": {"cpu": "4"}}}}
    cluster.edit({"spec": {"podSpec": larger}})
    assert "Insufficient cpu" in wait_condition(cluster, "WaitingForCapacity", True)["message"]
    pending = cluster.pod_uids()["db-0-1"]
    wait_condition(cluster, "Degraded", True, "UnschedulableTimeout")
    assert cluster.pod_uids() == uids | {"db-0-1": pending}
    for _ in range(2):
        nodes.add(labels=POOL, cpu="8")
    wait_replaced(cluster, uids)
    assert cluster.pod_uids()["db-0-1"] == pending
    assert pod_deletes(cluster) == ["db-0-1", "db-0-0"]
    assert cluster.data.records("test") == RECORDS
