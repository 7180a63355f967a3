"""The real Karpenter and Cluster Autoscaler buy and remove simulated nodes under our pods."""

import pytest

from tests.sandbox.autoscaling import (
    claim_uids,
    fill,
    hosts,
    local_manifest,
    parallel_manifest,
    wait_condition,
)
from tests.sandbox.node_autoscalers import POOL, ClusterAutoscaler, Karpenter
from tests.sandbox.storage import HOSTNAME

pytestmark = [pytest.mark.slow, pytest.mark.timeout(600)]

PATIENCE = 240  # Karpenter confirms each of its decisions after 15 s
IN_POOL = {
    "nodeSelector": POOL,
    "aerospikeContainer": {"resources": {"requests": {"cpu": "500m"}}},
}
APART = IN_POOL | {"multiPodPerHost": False}
with_each = pytest.mark.parametrize("autoscaler", [Karpenter, ClusterAutoscaler], indirect=True)
with_karpenter = pytest.mark.parametrize("autoscaler", [Karpenter], indirect=True)


@pytest.fixture
def autoscaler(request, sandbox, crds, nodes):
    autoscaler = request.param(sandbox)
    yield autoscaler
    autoscaler.close()
    if autoscaler.log.exists():
        print(autoscaler.log.read_text()[-6000:])


def running(autoscaler, *clusters):
    """Give the clusters their nodes, and records whose migrations outlast a careless drain."""
    autoscaler.start()
    for cluster in clusters:
        cluster.wait_completed()
        fill(cluster, migration_seconds=4).forget_history()
    return clusters[0]


def offer_spare_nodes(nodes):
    """Add room that costs the autoscaler nothing, so that it wants to give its own nodes up."""
    for _ in range(3):
        nodes.add(labels=POOL)


def assert_moved_off(cluster, autoscaler, old):
    """Wait until these nodes are gone, and see that the pods went in turn."""
    cluster.wait_until(lambda: autoscaler.nodes().isdisjoint(old), PATIENCE)
    cluster.wait_until(lambda: all(hosts(cluster).values()) and cluster.data.settled, PATIENCE)
    cluster.wait_completed()
    deletions = [happening for happening in cluster.history() if happening.what == "deleting"]
    served = [happening.pod for happening in cluster.history() if happening.what == "stopped"]
    assert set(served) == set(cluster.pod_names())
    assert all(happening.settled for happening in deletions), deletions
    assert cluster.most_down_at_once() == 1
    assert cluster.data.lost_records() == 0


@with_each
def test_pending_pods_stay_until_they_get_their_nodes(clusters, autoscaler):
    cluster = clusters.create(parallel_manifest(pod=APART, unschedulableTimeout="2s"))
    wait_condition(cluster, "Degraded", True)
    pending = cluster.pod_uids()

    autoscaler.start()
    cluster.wait_completed(PATIENCE)
    assert cluster.pod_uids() == pending
    assert set(hosts(cluster).values()) == autoscaler.nodes()
    assert len(autoscaler.nodes()) == 3


@with_each
def test_consolidation_moves_pods_in_turn_and_a_local_volume_holds_its_node(
    clusters, autoscaler, nodes
):
    local = running(autoscaler, clusters.create(local_manifest(2, APART, name="local")))
    held, pods = set(hosts(local).values()), local.pod_uids()
    theirs = {"matchLabels": {"app.kubernetes.io/instance": "local"}}
    apart = [{"topologyKey": HOSTNAME, "labelSelector": theirs}]
    affinity = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}}
    cluster = clusters.create(parallel_manifest(pod=APART | {"affinity": affinity}))
    cluster.wait_completed(PATIENCE)
    fill(cluster, migration_seconds=4).forget_history()

    old = set(hosts(cluster).values())
    offer_spare_nodes(nodes)
    assert_moved_off(cluster, autoscaler, old)
    assert (autoscaler.nodes(), local.pod_uids()) == (held, pods)


@with_karpenter
def test_drift_replaces_the_nodes_in_turn(clusters, autoscaler):
    cluster = running(autoscaler, clusters.create(parallel_manifest(pod=APART)))
    old = autoscaler.nodes()
    autoscaler.drift()
    assert_moved_off(cluster, autoscaler, old)


@with_karpenter
def test_drift_moves_local_volumes_that_may_be_replaced(clusters, autoscaler):
    manifest = local_manifest(pod=APART, deleteLocalStorageOnRestart=True)
    cluster = running(autoscaler, clusters.create(manifest))
    old, claims = autoscaler.nodes(), claim_uids(cluster)
    autoscaler.drift()
    assert_moved_off(cluster, autoscaler, old)
    assert set(claims.values()).isdisjoint(claim_uids(cluster).values())


@pytest.mark.parametrize(
    ("autoscaler", "policy", "bought"),
    [
        (Karpenter, "Respect", 3),
        (Karpenter, "Ignore", 1),
        (ClusterAutoscaler, "Respect", 1),
        (ClusterAutoscaler, "Require", 3),
    ],
    indirect=["autoscaler"],
)
def test_a_soft_rule_buys_the_nodes_that_its_policy_says(clusters, autoscaler, policy, bought):
    own = {"matchLabels": {"app.kubernetes.io/instance": "db"}}
    term = {"topologyKey": "kubernetes.io/hostname", "labelSelector": own}
    rules = [{"weight": 100, "podAffinityTerm": term}]
    affinity = {"podAntiAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": rules}}
    pod = IN_POOL | {"affinity": affinity, "preferencePolicy": policy}
    cluster = clusters.create(parallel_manifest(pod=pod))
    cluster.wait_until(lambda: len(cluster.pods()) == 3)

    running(autoscaler, cluster)
    assert len(autoscaler.nodes()) == bought
    if policy == "Respect" and len(set(hosts(cluster).values())) < 3:
        wait_condition(cluster, "PlacementSatisfied", False, "PreferenceUnmet")
