"""Node after node is drained, paced by nothing but the disruption budget."""

import pytest

from tests.e2e.drains import drain_in_turn, mark_for_drains
from tests.e2e.kubectl import only_on, uids
from tests.e2e.records import Ledger

pytestmark = pytest.mark.timeout(2700)


@pytest.mark.parametrize(
    ("name", "share_hosts"),
    [("gated", False), ("gated", True), ("local-volumes", True)],
    ids=["in memory, one pod per node", "in memory, pods share nodes", "on local volumes"],
)
def test_draining_every_node_loses_nothing(example, kubectl, workers, name, share_hosts):
    cluster = example(name)
    cluster.spec["podSpec"]["multiPodPerHost"] = share_hosts
    # Three pods on two nodes must share one; on three, an evicted pod has nowhere else to go.
    cluster.spec["podSpec"]["affinity"] = only_on(workers, 2 if share_hosts else 3)
    mark_for_drains(cluster)
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    before = uids(cluster.pods())

    with ledger.losing_nothing():
        drain_in_turn(cluster)
        cluster.wait_for_recovery()
    assert uids(cluster.pods()).isdisjoint(before)
    assert ledger.copies() >= 2
