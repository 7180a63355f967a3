"""Rolling restarts, on the real StatefulSet controller."""

import pytest

from tests.integration.loaded import (
    NEW_IMAGE,
    event_reasons,
    loaded,
    racks,
    roll_out,
    stays_untouched,
)


def images(cluster):
    return [pod["spec"]["containers"][0]["image"] for pod in cluster.pods()]


def test_an_image_change_takes_one_pod_at_a_time_across_racks(clusters, operator):
    cluster = loaded(clusters, size=4, rackConfig=racks(1, 2), rollingUpdateBatchSize=2)
    status = roll_out(cluster, image=NEW_IMAGE)["status"]
    assert cluster.deletions() == ["db-1-1", "db-1-0", "db-2-1", "db-2-0"]
    assert cluster.most_down_at_once() == 1
    assert all(h.settled for h in cluster.history() if h.what == "deleting")
    assert images(cluster) == [NEW_IMAGE] * 4
    cluster.wait_until(lambda: "RollingRestartCompleted" in event_reasons(cluster))
    assert {pod["lastRestartReason"] for pod in status["pods"].values()} == {"ImageChanged"}
    assert operator.metric("acko_cold_restarts_total", namespace=cluster.namespace) == 4


@pytest.mark.slow
def test_a_pod_that_kubernetes_will_not_create_stops_a_roll_until_the_revert(clusters):
    cluster = loaded(clusters, rackConfig={"maxIgnorablePods": 2})
    cluster.edit({"spec": {"podSpec": {"serviceAccountName": "nope"}}})
    cluster.wait_reason("PodNotCreated", timeout=120)
    cluster.wait_until(lambda: cluster.data.settled)
    stays_untouched(cluster)
    roll_out(cluster, podSpec={"serviceAccountName": None})
    assert cluster.deletions() == ["db-0-2"]
