"""Racks that are replaced and moved, on the real scheduler."""

import pytest

from tests.integration.loaded import (
    loaded,
    racks,
    roll_out,
)


@pytest.mark.slow
def test_a_rack_is_replaced_and_another_is_moved(clusters, sandbox):
    cluster = loaded(clusters, size=4, persistent=True, rackConfig=racks(1, 2))
    roll_out(cluster, rackConfig=racks({"id": 1, "zone": "zone-b"}, 3))
    assert cluster.pod_names() == ["db-1-0", "db-1-1", "db-3-0", "db-3-1"]
    assert [s["metadata"]["name"] for s in cluster.stateful_sets()] == ["db-1", "db-3"]
    assert cluster.most_down_at_once() == 1
    moved = [pod["spec"]["nodeName"] for pod in cluster.pods()[:2]]
    nodes = [sandbox.api.get("Node", name)["metadata"]["labels"] for name in moved]
    assert {labels["topology.kubernetes.io/zone"] for labels in nodes} == {"zone-b"}
