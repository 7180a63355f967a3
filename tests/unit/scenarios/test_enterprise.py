"""Racks, quiesce, the fill delay and rosters, on Enterprise servers."""

import pytest

from controller.model.dialect import ASDB
from tests.sandbox.asd.recordings import fields_of
from tests.unit.manifest import racks
from tests.unit.scenarios.virtual_cluster import RECORDS

ENTERPRISE = {"group": ASDB.group, "enterprise": True}
STRONG = {**ENTERPRISE, "strong": True, "storage": "file"}


def stats(cluster, pod):
    return cluster.ask(pod, "namespace/test")


def quiesced(cluster):
    pods = [pod for pod in cluster.pods() if cluster.server(pod)]
    return [pod for pod in pods if stats(cluster, pod)["effective_is_quiesced"] == "true"]


def roster(cluster):
    reply = cluster.data.servers[0].info("roster:namespace=test")
    return {entry.partition("@")[0] for entry in fields_of(reply, ":")["roster"].split(",")}


def node_ids(cluster, *pods):
    return {cluster.server(pod).node_id for pod in pods or cluster.pods()}


@pytest.mark.parametrize(("aware", "ids", "most_down"), [(True, "1122", 2), (False, "0000", 1)])
async def test_a_whole_rack_restarts_at_once_only_if_the_servers_know_of_racks(
    loaded, aware, ids, most_down
):
    cluster = await loaded(
        **ENTERPRISE, size=4, racks=racks(1, 2), rack_aware=aware, restart_batch="100%"
    )
    assert [stats(cluster, pod)["rack-id"] for pod in cluster.pods()] == list(ids)
    await cluster.roll_out(cpu=2)
    assert [pod[:4] for pod in cluster.deletions()] == ["db-1", "db-1", "db-2", "db-2"]
    assert cluster.most_down_at_once() == most_down
    limited = [message for reason, message in cluster.events if reason == "BatchLimited"]
    assert any("cut from 2 to 1" in message for message in limited) == (not aware)


async def test_a_node_is_quiesced_before_it_stops_and_brought_back_by_a_revert(loaded):
    cluster = await loaded(**ENTERPRISE, storage="file")
    pods = cluster.pod_uids()
    cluster.data.hold_migrations()
    cluster.edit(size=2)
    await cluster.wait_until(lambda: quiesced(cluster) == ["db-0-2"])

    cluster.edit(size=3)
    await cluster.wait_until(lambda: not quiesced(cluster))
    cluster.data.release_migrations()
    await cluster.wait_completed()
    assert cluster.pod_uids() == pods
    assert "NodeQuiesceUndone" in dict(cluster.events)

    cluster.edit(size=2)
    await cluster.wait_until(cluster.deletions)
    assert quiesced(cluster) == ["db-0-2"]
    assert stats(cluster, "db-0-2")["master_objects"] == "0"
    await cluster.roll_out()


async def test_the_fill_delay_holds_while_a_pod_is_away_and_stalls_no_change(loaded):
    cluster = await loaded(**ENTERPRISE, storage="file", fill_delay=3600)

    def delays():
        replies = (cluster.ask(pod, "get-config:context=service") for pod in ("db-0-0", "db-0-1"))
        return {reply["migrate-fill-delay"] for reply in replies}

    cluster.edit(spec={"operations": [{"id": "a", "kind": "PodRestart", "podList": ["db-0-2"]}]})
    await cluster.wait_until(cluster.deletions)
    await cluster.wait_reason("PodStarting")
    assert delays() == {"3600"}
    await cluster.wait_completed()

    await cluster.roll_out(size=2)
    assert delays() == {"3600"}
    assert min(cluster.data.live_copies("test")) == 2


async def test_block_lists_take_a_node_or_a_lost_rack_off_the_roster(loaded):
    cluster = await loaded(**STRONG, size=4, racks=racks(1, 2), rack_aware=True)
    # Some partitions have both of their copies on these two.
    everyone, blocked = node_ids(cluster), node_ids(cluster, "db-1-1", "db-2-1")

    await cluster.roll_out(spec={"rosterNodeBlockList": [f"00{n.lower()}" for n in blocked]})
    assert roster(cluster) == everyone - blocked
    cluster.edit(spec={"rosterNodeBlockList": sorted(everyone)})
    assert "replication-factor" in await cluster.wait_reason("NoRoomHeld")
    await cluster.roll_out(spec={})
    assert roster(cluster) == everyone

    survivors = node_ids(cluster, "db-1-0", "db-1-1")
    cluster.crash("db-2-0")
    cluster.crash("db-2-1")
    await cluster.wait_until(cluster.data.unavailable_partitions)
    given_up = [{"id": 1}, {"id": 2, "forceBlockFromRoster": True}]
    cluster.edit(spec={"rackConfig": {"racks": given_up}})
    await cluster.wait_until(lambda: roster(cluster) == survivors)
    await cluster.wait_until(lambda: not cluster.data.unavailable_partitions())
    assert cluster.data.lost_partitions() == set()
    assert cluster.data.records("test") == RECORDS


async def test_an_empty_cluster_with_one_copy_shrinks_off_its_roster(create):
    cluster = await create(**STRONG, size=2, factor=1)
    await cluster.wait_completed()
    cluster.edit(size=1)
    await cluster.wait_completed()
    assert roster(cluster) == node_ids(cluster, "db-0-0")


async def test_no_step_is_taken_while_partitions_are_dead(loaded):
    cluster = await loaded(**STRONG)
    # Two crashes at once may have lost the newest writes from both copies.
    cluster.kill("db-0-1")
    cluster.kill("db-0-2")
    await cluster.wait_until(lambda: "dead partitions" in cluster.status["phaseReason"])

    cluster.edit(size=2, cpu=2)
    assert "revive" in await cluster.wait_reason("PartitionsUnavailable")
    await cluster.stays_untouched()
    assert (cluster.deletions(), quiesced(cluster)) == ([], [])

    for command in ("revive:namespace=test", "recluster:"):
        for server in cluster.data.servers:
            server.info(command)
    assert await cluster.wait_until(cluster.deletions) == ["db-0-2"]
