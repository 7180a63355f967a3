"""Node after node is drained, paced by nothing but the disruption budget."""

import pytest

from controller.resources.contract import BUDGETED
from tests.e2e.drains import drain, drain_in_turn, mark_for_drains
from tests.e2e.kubectl import only_on, uids
from tests.e2e.records import Ledger

pytestmark = pytest.mark.timeout(2700)

UNSTARTABLE_FD_MAX = 2_000_000  # above a container's usual limit on open files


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


def test_a_crashing_in_memory_pod_stays_in_the_budget_until_a_drain(example, kubectl):
    cluster = example("plain")
    cluster.spec |= {"size": 3, "podSpec": {"multiPodPerHost": False}}
    mark_for_drains(cluster)
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    cluster.spec["aerospikeConfig"]["service"] = {"proto-fd-max": UNSTARTABLE_FD_MAX}
    kubectl.apply(cluster.manifest)
    cluster.wait_until_said("CrashLoopBackOff")

    name, pod = max(cluster.pods().items())
    assert BUDGETED in pod["metadata"]["labels"]
    drain(kubectl, pod["spec"]["nodeName"])
    assert uids({name: pod}).isdisjoint(uids(cluster.pods()))

    del cluster.spec["aerospikeConfig"]["service"]
    cluster.roll_out()
    ledger.audit()
