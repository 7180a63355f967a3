"""Targets are worked out once for as long as they hold, and only their owner keeps them."""

import sys

from controller.api.parse import parse_cluster, with_size
from controller.plan.planner import plan
from controller.plan.state.picture import Picture
from controller.plan.state.targets import TargetMemo
from tests.unit.api.builders import manifest


def test_they_are_reused_until_the_cluster_or_a_factor_changes():
    cluster, memo = parse_cluster(manifest(size=3)).cluster, TargetMemo()
    first = memo.targets_of(cluster, {"test": 2})
    assert memo.targets_of(with_size(cluster, 3), {"test": 2}) is first

    [lowered] = memo.targets_of(cluster, {"test": 1}).values()
    assert [namespace.replication_factor for namespace in lowered.namespaces] == [1]
    [grown] = memo.targets_of(with_size(cluster, 4), {"test": 1}).values()
    assert grown.rack.size == 4


def test_planning_keeps_no_cluster_alive():
    cluster = parse_cluster(manifest()).cluster
    references = sys.getrefcount(cluster)
    plan(Picture(cluster=cluster))
    assert sys.getrefcount(cluster) == references
