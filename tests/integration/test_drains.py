"""Evictions, through the real API and disruption controller, follow the state of the data."""

import pytest

from controller.observed.pods import DO_NOT_DISRUPT, SAFE_TO_EVICT
from tests.sandbox.api import ApiError
from tests.sandbox.autoscaling import (
    RECORDS,
    budget,
    claim_uids,
    fill,
    hosts,
    is_ready,
    local_manifest,
    parallel_manifest,
    pods_by_name,
    wait_allowed,
    wait_condition,
    wait_replaced,
)
from tests.sandbox.clusters import is_completed
from tests.sandbox.pod_status import timestamp

GATED = {"readinessGateEnabled": True, "multiPodPerHost": False}
FREE, PROTECTED = (None, "true"), ("true", "false")


def hints(cluster):
    """Karpenter's and Cluster Autoscaler's annotation, by pod."""
    annotations = {name: p["metadata"]["annotations"] for name, p in pods_by_name(cluster).items()}
    return {name: (a.get(DO_NOT_DISRUPT), a.get(SAFE_TO_EVICT)) for name, a in annotations.items()}


def wait_hints(cluster, expected):
    __tracebackhide__ = True
    cluster.wait_until(lambda: set(hints(cluster).values()) == {expected})


def wait_serving(cluster):
    __tracebackhide__ = True
    cluster.wait_until(lambda: any(happening.what == "serving" for happening in cluster.history()))


def evict_all(sandbox, cluster, doomed, meanwhile=lambda: None):
    """Ask for evictions without a pause, until none of these pods is left. By UID, since a
    successor has the same name."""
    __tracebackhide__ = True

    def ask(name, uid):
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name},
            "deleteOptions": {"preconditions": {"uid": uid}},
        }
        path = sandbox.api.path("Pod", cluster.namespace, name, "eviction")
        try:
            sandbox.api.request("POST", path, eviction)
        except ApiError as error:
            if error.code not in (404, 409, 429):  # gone, replaced, refused
                raise

    def all_gone():
        meanwhile()
        left = sorted(cluster.pod_uids().items() & doomed.items())
        for name, uid in left:
            ask(name, uid)
        return not left

    cluster.wait_until(all_gone)


def assert_stopped_only_when_settled(cluster):
    __tracebackhide__ = True
    assert [h for h in cluster.history() if h.what == "deleting" and not h.settled] == []
    assert cluster.most_down_at_once() == 1


def test_the_budget_and_the_hints_close_while_data_moves_and_open_again(sandbox, clusters):
    cluster = fill(clusters.create(parallel_manifest()))  # with no readiness gate
    wait_allowed(sandbox, cluster, 1)
    wait_hints(cluster, FREE)
    assert "unhealthyPodEvictionPolicy" not in budget(sandbox, cluster)["spec"]
    uids = cluster.pod_uids()

    cluster.data.hold_migrations()
    assert sandbox.api.evict("db-0-0", cluster.namespace)
    cluster.wait_reason("Migrating")
    cluster.wait_until(lambda: sum(map(is_ready, cluster.pods())) == 3)
    closed = wait_condition(cluster, "DisruptionAllowed", False, "NotSettled")
    assert "until every partition has all its copies" in closed["message"]
    wait_hints(cluster, PROTECTED)
    cluster.holds(lambda: not any(sandbox.api.evict(name, cluster.namespace) for name in uids))

    cluster.data.release_migrations()
    wait_allowed(sandbox, cluster, 1)
    wait_hints(cluster, FREE)
    assert cluster.deletions() == ["db-0-0"]
    assert cluster.data.records("test") == RECORDS


def test_the_budget_is_the_least_of_the_spare_copies_and_what_the_manifest_allows(
    sandbox, clusters
):
    cluster = fill(clusters.create(parallel_manifest(4, replication_factor=3)))
    wait_allowed(sandbox, cluster, 1)
    for most, allowed in ((3, 2), (0, 0), ("25%", 1)):
        cluster.edit({"spec": {"maxUnavailable": most}})
        cluster.wait_completed()
        wait_allowed(sandbox, cluster, allowed)

    cluster.edit({"spec": {"disablePDB": True, "maxUnavailable": None}})
    cluster.wait_completed()
    assert budget(sandbox, cluster) == {}
    assert cluster.condition("DisruptionAllowed") is None
    assert cluster.deletions() == []


def test_an_only_copy_is_not_evicted_unless_it_outlives_its_node(sandbox, clusters):
    manifests = {
        "memory": parallel_manifest(1, name="memory"),
        "rotated": local_manifest(1, name="rotated", deleteLocalStorageOnRestart=True),
        "attached": parallel_manifest(1, name="attached", persistent=True),
    }
    memory, rotated, attached = map(clusters.create, manifests.values())
    for cluster in (memory, rotated, attached):
        cluster.wait_completed()
        fill(cluster)  # of which the operator hears only at its next look

    for cluster in (memory, rotated):
        assert cluster.condition("DisruptionAllowed")["reason"] == "OnlyCopy"
        wait_allowed(sandbox, cluster, 0)
        wait_hints(cluster, PROTECTED)
        assert not sandbox.api.evict(f"{cluster.name}-0-0", cluster.namespace)
    wait_allowed(sandbox, attached, 1)
    assert sandbox.api.evict("attached-0-0", attached.namespace)


@pytest.mark.slow
def test_consolidating_node_after_node_under_load_loses_no_write(sandbox, clusters, nodes):
    cluster = clusters.create(parallel_manifest(pod={"multiPodPerHost": False}))
    fill(cluster, migration_seconds=1.5)  # so that a pod is ready well before it is full
    uids, written = cluster.pod_uids(), [RECORDS]

    def write():
        written.append(cluster.data.write("test", 10))

    for name, node in hosts(cluster).items():
        nodes.taint(node, "karpenter.sh/disrupted")
        evict_all(sandbox, cluster, {name: uids[name]}, write)
    wait_replaced(cluster, uids)
    assert_stopped_only_when_settled(cluster)
    assert cluster.data.records("test") == sum(written) > RECORDS


@pytest.mark.slow
def test_evictions_that_race_a_rolling_restart_lose_no_record(sandbox, clusters):
    cluster = fill(clusters.create(parallel_manifest(pod=GATED)))
    wait_allowed(sandbox, cluster, 1)
    uids = cluster.pod_uids()
    cluster.edit({"spec": {"podSpec": {"terminationGracePeriodSeconds": 45}}})
    # The operator starts at the highest ordinal and this at the lowest, so the two collide.
    evict_all(sandbox, cluster, uids)
    wait_replaced(cluster, uids)
    assert {pod["spec"]["terminationGracePeriodSeconds"] for pod in cluster.pods()} == {45}
    assert_stopped_only_when_settled(cluster)
    assert cluster.data.records("test") == RECORDS


@pytest.mark.slow
def test_a_restart_waits_for_a_granted_eviction_that_has_not_reached_its_pod(sandbox, clusters):
    cluster = fill(clusters.create(parallel_manifest(2)))
    wait_allowed(sandbox, cluster, 1)
    uids = cluster.pod_uids()

    def record_grant(grant):
        patch = {"status": {"disruptedPods": grant}}
        sandbox.api.patch("PodDisruptionBudget", "db-pdb", patch, cluster.namespace, "status")

    # An eviction is two writes. This is the first, and the API server has yet to make the second.
    record_grant({"db-0-0": timestamp()})
    cluster.edit({"spec": {"podSpec": {"terminationGracePeriodSeconds": 45}}})
    cluster.wait_reason("EvictionInProgress")
    cluster.holds(lambda: cluster.pod_uids() == uids)
    sandbox.api.delete("Pod", "db-0-0", cluster.namespace)
    wait_replaced(cluster, uids)
    assert cluster.deletions() == ["db-0-0", "db-0-1"]
    assert cluster.data.records("test") == RECORDS


@pytest.mark.slow
def test_drains_stay_safe_while_the_operator_is_down(sandbox, clusters, start_operator, namespace):
    operator = start_operator()
    gated = clusters.create(parallel_manifest(2, GATED, name="gated"))
    plain = clusters.create(parallel_manifest(2, name="plain"))
    for cluster in (gated, plain):
        wait_allowed(sandbox, fill(cluster), 1)
    operator.kill()

    evicted = {"gated-0-0": gated.pod_uids()["gated-0-0"]}
    for cluster in (gated, plain):
        cluster.data.hold_migrations()
        cluster.forget_history()
        assert sandbox.api.evict(f"{cluster.name}-0-0", namespace)
    for cluster in (gated, plain):
        wait_serving(cluster)
    others = ("gated-0-1", "plain-0-1")  # each has the only copy of every record
    gated.holds(lambda: not any(sandbox.api.evict(pod, namespace) for pod in others), 2)

    for cluster in (gated, plain):
        cluster.data.release_migrations()
    wait_allowed(sandbox, plain, 1)
    assert plain.data.records("test") == RECORDS
    assert not sandbox.api.evict("gated-0-1", namespace)  # its gate waits for the operator
    operator.start()
    wait_replaced(gated, evicted)
    wait_allowed(sandbox, gated, 1)
    assert gated.data.records("test") == RECORDS


def test_a_crashing_pod_can_be_drained_while_the_members_cannot(sandbox, clusters, nodes):
    cluster = fill(clusters.create(parallel_manifest()))
    crashed = {"db-0-2": cluster.pod_uids()["db-0-2"]}
    cluster.pod("db-0-2").set(crashing=True)
    wait_condition(cluster, "DisruptionAllowed", False)
    cluster.wait_until(lambda: budget(sandbox, cluster)["spec"]["minAvailable"] == 3)
    wait_allowed(sandbox, cluster, 0)
    assert not sandbox.api.evict("db-0-0", cluster.namespace)
    # Its records are in memory, so it stays protected until a drain is waiting for it.
    cluster.wait_until(lambda: hints(cluster)["db-0-2"] == PROTECTED)
    assert not sandbox.api.evict("db-0-2", cluster.namespace)
    nodes.cordon(hosts(cluster)["db-0-2"])
    cluster.wait_until(lambda: hints(cluster)["db-0-2"] == FREE)
    cluster.wait_until(lambda: sandbox.api.evict("db-0-2", cluster.namespace))

    cluster.pod("db-0-2").set(crashing=False)
    wait_replaced(cluster, crashed)
    wait_allowed(sandbox, cluster, 1)
    assert cluster.data.records("test") == RECORDS


@pytest.mark.slow
def test_local_volumes_pin_their_pods_until_the_user_lets_their_nodes_be_rotated(
    sandbox, clusters, nodes
):
    cluster = fill(clusters.create(local_manifest(pod=GATED)))
    uids, claims, old = cluster.pod_uids(), claim_uids(cluster), hosts(cluster)
    wait_hints(cluster, PROTECTED)
    nodes.cordon(old["db-0-0"])
    cluster.holds(lambda: cluster.pod_uids() == uids and is_completed(cluster.get()))
    nodes.uncordon(old["db-0-0"])

    cluster.edit({"spec": {"storage": {"deleteLocalStorageOnRestart": True}}})
    wait_hints(cluster, FREE)
    assert cluster.pod_uids() == uids

    nodes.cordon(old["db-0-0"])
    nodes.taint(old["db-0-1"], "karpenter.sh/disrupted")
    nodes.taint(old["db-0-2"], "ToBeDeletedByClusterAutoscaler")
    wait_replaced(cluster, uids)
    assert set(hosts(cluster).values()).isdisjoint(old.values())
    assert set(claim_uids(cluster).values()).isdisjoint(claims.values())
    assert_stopped_only_when_settled(cluster)
    for node in old.values():
        nodes.remove(node)
    assert cluster.data.records("test") == RECORDS
    assert min(cluster.data.live_copies("test")) == 2


@pytest.mark.slow
def test_a_pod_that_is_evicted_before_the_operator_moves_it_gets_a_new_local_volume(
    sandbox, clusters, nodes
):
    cluster = fill(clusters.create(local_manifest(2, GATED, deleteLocalStorageOnRestart=True)))
    wait_allowed(sandbox, cluster, 1)
    uids, node = cluster.pod_uids(), hosts(cluster)["db-0-0"]
    cluster.edit({"spec": {"paused": True}})
    cluster.wait_reason("Paused")
    sandbox.kubectl(
        "drain", node, "--delete-emptydir-data", "--pod-selector", "app.kubernetes.io/instance=db"
    )
    cluster.edit({"spec": {"paused": False}})
    wait_replaced(cluster, {"db-0-0": uids["db-0-0"]})
    nodes.remove(node)
    assert cluster.pod_uids()["db-0-1"] == uids["db-0-1"]
    assert cluster.data.records("test") == RECORDS
    assert min(cluster.data.live_copies("test")) == 2
