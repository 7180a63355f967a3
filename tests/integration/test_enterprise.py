"""Warm restarts and secured rosters, on simulated Enterprise servers."""

import pytest

from controller.resources.contract import WARM_RESTART
from tests.integration.enterprise import (
    assert_nothing_lost,
    assert_stopped_one_by_one_when_settled,
    enterprise_manifest,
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
            assert quiesced(cluster) == []  # no other node has a copy to take the clients to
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


def test_a_secured_cluster_that_lists_no_users_gets_its_roster(sandbox, namespace, clusters):
    cluster = clusters.create(enterprise_manifest(config={"security": {}}, namespace=STRONG))
    cluster.wait_completed()
    assert roster(cluster) == node_ids(cluster)

    put_secret(sandbox, namespace, "admin-login", {"password": "better-late"})
    cluster.edit({"spec": secured_manifest(namespace=STRONG)["spec"]})
    cluster.wait_completed()
    assert roster(cluster) == node_ids(cluster)
