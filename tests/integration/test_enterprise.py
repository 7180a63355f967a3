"""Racks, quiesce, the fill delay, warm restarts and rosters, on simulated Enterprise servers."""

import pytest

from controller.resources.contract import WARM_RESTART
from tests.integration.enterprise import (
    assert_nothing_lost,
    assert_stopped_one_by_one_when_settled,
    enterprise_manifest,
    messages,
    namespace_stats,
    new_pods,
    put_secret,
    secured_manifest,
    start_with_records,
)
from tests.sandbox.asd.recordings import fields_of
from tests.sandbox.server_process import ServerProcess

pytestmark = pytest.mark.slow

STRONG = {"strong-consistency": True}
TWO_RACKS = {"namespaces": ["test"], "racks": [{"id": 1}, {"id": 2}]}


def quiesced(cluster):
    pods = [pod for pod in cluster.pod_names() if (s := cluster.pod(pod).server) and s.listening]
    return [p for p in pods if namespace_stats(cluster, p)["effective_is_quiesced"] == "true"]


def fill_delay(cluster, pod):
    reply = cluster.pod(pod).server.info("get-config:context=service")
    return int(fields_of(reply)["migrate-fill-delay"])


def roster(cluster):
    reply = cluster.data.servers[0].info("roster:namespace=test")
    return {entry.partition("@")[0] for entry in fields_of(reply, ":")["roster"].split(",")}


def node_ids(cluster, pods=None):
    return {cluster.pod(pod).server.node_id for pod in pods or cluster.pod_names()}


def restart_tokens(cluster):
    annotations = {
        pod["metadata"]["name"]: pod["metadata"]["annotations"] for pod in cluster.pods()
    }
    return {(pod, found.get(WARM_RESTART)) for pod, found in annotations.items()}


def test_a_whole_rack_restarts_at_once_only_if_the_servers_know_of_racks(clusters):
    racks = TWO_RACKS | {"rollingUpdateBatchSize": "100%"}
    aware, unaware = (
        start_with_records(
            clusters, enterprise_manifest(4, name=name, persistent=False, rackConfig=config)
        )
        for name, config in (("db", racks), ("unaware", racks | {"namespaces": []}))
    )
    rack_ids = [namespace_stats(aware, pod)["rack-id"] for pod in aware.pod_names()]
    assert rack_ids == ["1", "1", "2", "2"]

    aware.edit(new_pods("1"))
    unaware.edit(new_pods("1"))
    aware.wait_completed(90)
    assert [pod[:4] for pod in aware.deletions()] == ["db-1", "db-1", "db-2", "db-2"]
    assert aware.most_down_at_once() == 2
    assert_nothing_lost(aware)

    unaware.wait_until(lambda: len(unaware.deletions()) >= 2)
    assert unaware.most_down_at_once() == 1
    assert "cut from 2 to 1" in messages(unaware, "BatchLimited")[0]


def test_a_node_is_quiesced_before_it_stops_and_brought_back_by_a_revert(clusters):
    cluster = start_with_records(clusters, enterprise_manifest(3))
    pods = cluster.pod_uids()
    cluster.data.hold_migrations()
    cluster.scale(2)
    cluster.wait_until(lambda: quiesced(cluster) == ["db-0-2"])

    cluster.scale(3)
    cluster.wait_until(lambda: not quiesced(cluster))
    cluster.data.release_migrations()
    cluster.wait_completed()
    assert cluster.pod_uids() == pods
    cluster.wait_until(lambda: messages(cluster, "NodeQuiesceUndone"))

    cluster.pod("db-0-2").set(hold_termination=True)
    cluster.scale(2)
    cluster.wait_until(cluster.deletions)
    assert quiesced(cluster) == ["db-0-2"]
    assert namespace_stats(cluster, "db-0-2")["master_objects"] == "0"
    cluster.pod("db-0-2").set(hold_termination=False)
    cluster.wait_completed()
    assert_nothing_lost(cluster)


def test_the_fill_delay_holds_while_a_pod_is_away_and_stalls_no_change(clusters):
    manifest = enterprise_manifest(3, config={"service": {"migrate-fill-delay": 3600}})
    cluster = start_with_records(clusters, manifest)
    others = ["db-0-0", "db-0-1"]

    cluster.pod("db-0-2").set(hold_init=True)
    cluster.edit(
        {"spec": {"operations": [{"id": "a", "kind": "PodRestart", "podList": ["db-0-2"]}]}}
    )
    cluster.wait_until(lambda: any(h.what == "created" for h in cluster.history()))
    cluster.wait_until(lambda: [fill_delay(cluster, pod) for pod in others] == [3600, 3600])
    cluster.pod("db-0-2").set(hold_init=False)
    cluster.wait_completed()

    cluster.scale(2)
    cluster.wait_completed()
    assert [fill_delay(cluster, pod) for pod in others] == [3600, 3600]
    assert min(cluster.data.live_copies("test")) == 2
    assert_nothing_lost(cluster)


def test_a_warm_restart_keeps_the_pod_and_the_only_copy_in_its_memory(clusters, monkeypatch):
    manifest = enterprise_manifest(persistent=False, namespace={"replication-factor": 1})
    cluster = start_with_records(clusters, manifest)
    pods = cluster.pod_uids()

    for edit in (
        {"operations": [{"id": "a", "kind": "WarmRestart"}]},
        {"aerospikeConfig": {"service": {"proto-fd-max": 20000}}},
    ):
        before = cluster.data.servers
        with monkeypatch.context() as slow_kubelet:
            slow_kubelet.setattr(ServerProcess, "_restart_token", lambda _: None)
            earlier = restart_tokens(cluster)
            cluster.edit({"spec": edit})
            told = cluster.wait_until(lambda old=earlier: restart_tokens(cluster) - old)
            cluster.wait_reason("PodTerminating", 20)
            assert restart_tokens(cluster) - earlier == told
            assert quiesced(cluster) == [pod for pod, _ in told]
        status = cluster.wait_completed()["status"]
        assert [s in before for s in cluster.data.servers] == [False, False]
        assert all(server.warm_started for server in cluster.data.servers)
        assert {pod["lastRestartReason"] for pod in status["pods"].values()} == {"WarmRestart"}
        assert_nothing_lost(cluster)
    assert all("proto-fd-max 20000" in cluster.pod(pod).config for pod in pods)
    assert cluster.pod_uids() == pods
    assert cluster.most_down_at_once() == 1


def test_a_secured_strongly_consistent_cluster_grows_restarts_and_shrinks(
    sandbox, namespace, clusters
):
    put_secret(sandbox, namespace, "admin-login", {"password": "strong-and-secret"})
    racks = TWO_RACKS | {"scaleDownBatchSize": 2}
    cluster = start_with_records(clusters, secured_manifest(namespace=STRONG, rackConfig=racks))
    assert roster(cluster) == node_ids(cluster)

    for edit, size in (({"spec": {"size": 4}}, 4), (new_pods("1"), 4), ({"spec": {"size": 2}}, 2)):
        cluster.edit(edit)
        cluster.wait_completed(90)
        assert roster(cluster) == node_ids(cluster)
        assert len(roster(cluster)) == size
        assert_nothing_lost(cluster)
    assert len(cluster.deletions()) == 6
    assert_stopped_one_by_one_when_settled(cluster)


def test_block_lists_take_a_node_or_a_lost_rack_off_the_roster(clusters):
    manifest = enterprise_manifest(4, namespace=STRONG, rackConfig=TWO_RACKS)
    cluster = start_with_records(clusters, manifest)
    # Some partitions have both of their copies on these two.
    everyone, blocked = node_ids(cluster), node_ids(cluster, ["db-1-1", "db-2-1"])

    cluster.edit({"spec": {"rosterNodeBlockList": [f"00{node.lower()}" for node in blocked]}})
    cluster.wait_completed()
    assert roster(cluster) == everyone - blocked
    assert_nothing_lost(cluster)
    cluster.edit({"spec": {"rosterNodeBlockList": sorted(everyone)}})
    assert "replication-factor" in cluster.wait_reason("NoRoomHeld")["status"]["phaseReason"]
    cluster.edit({"spec": {"rosterNodeBlockList": None}})
    cluster.wait_completed()
    assert roster(cluster) == everyone

    survivors = node_ids(cluster, ["db-1-0", "db-1-1"])
    for pod in ("db-2-0", "db-2-1"):
        cluster.pod(pod).set(crashing=True)
    cluster.wait_until(cluster.data.unavailable_partitions)
    racks = [{"id": 1}, {"id": 2, "forceBlockFromRoster": True}]
    cluster.edit({"spec": {"rackConfig": {"racks": racks}}})
    cluster.wait_until(lambda: roster(cluster) == survivors)
    cluster.wait_until(lambda: not cluster.data.unavailable_partitions())
    assert_nothing_lost(cluster)


def test_an_empty_cluster_with_one_copy_shrinks_off_its_roster(clusters):
    cluster = clusters.create(enterprise_manifest(namespace=STRONG | {"replication-factor": 1}))
    cluster.wait_completed()
    cluster.scale(1)
    cluster.wait_completed()
    assert roster(cluster) == node_ids(cluster, ["db-0-0"])


def test_no_step_is_taken_while_partitions_are_dead(sandbox, clusters):
    cluster = start_with_records(clusters, enterprise_manifest(3, namespace=STRONG))
    pods = cluster.pod_uids()
    # Two crashes at once may have lost the newest writes from both copies.
    sandbox.background.call(lambda: [cluster.pod(pod).kill() for pod in ("db-0-1", "db-0-2")])
    cluster.wait_for(lambda found: "dead partitions" in found["status"]["phaseReason"])

    cluster.edit({"spec": {"size": 2, **new_pods("1")["spec"]}})
    status = cluster.wait_for(
        lambda found: (
            found["status"]["observedGeneration"] == 2
            and found["status"]["reason"] == "PartitionsUnavailable"
        )
    )["status"]
    assert "revive" in status["phaseReason"]
    cluster.holds(lambda: cluster.pod_uids() == pods and not quiesced(cluster), 2)

    for command in ("revive:namespace=test", "recluster:"):
        for server in cluster.data.servers:
            server.info(command)
    assert cluster.wait_until(cluster.deletions) == ["db-0-2"]


def test_a_roster_that_the_default_account_may_not_set_is_explained(sandbox, namespace, clusters):
    cluster = clusters.create(enterprise_manifest(config={"security": {}}, namespace=STRONG))
    cluster.wait_for(lambda found: "aerospikeAccessControl" in found["status"]["phaseReason"])
    assert cluster.condition("Held")["status"] == "True"

    put_secret(sandbox, namespace, "admin-login", {"password": "better-late"})
    cluster.edit({"spec": secured_manifest(namespace=STRONG)["spec"]})
    cluster.wait_completed()
    assert roster(cluster) == node_ids(cluster)
