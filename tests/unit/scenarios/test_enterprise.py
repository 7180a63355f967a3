"""Racks, quiesce, the fill delay and rosters, on Enterprise servers."""

import asyncio

import pytest

from controller.model.dialect import ASDB
from tests.sandbox.asd.recordings import fields_of
from tests.soak.clock import now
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


KEEPS_DATA = {
    "new pods on kept volumes": ({"storage": "file"}, {"cpu": 2}),
    "warm restarts in memory": ({}, {"fd_max": 9000}),
    "a delay of the user's": ({"storage": "block", "fill_delay": 900}, {"cpu": 2}),
    "strong consistency": (STRONG, {"cpu": 2}),
    "one copy": ({"storage": "file", "factor": 1}, {"cpu": 2}),
    "a rack at a time": (
        {"storage": "file", "size": 4, "racks": racks(1, 2), "rack_aware": True},
        {"cpu": 2, "restart_batch": 2},
    ),
}


@pytest.mark.parametrize(("fields", "edit"), KEEPS_DATA.values(), ids=KEEPS_DATA.keys())
async def test_a_restart_that_keeps_the_data_copies_no_partition(loaded, fields, edit):
    cluster = await loaded(**ENTERPRISE | fields)
    old, filled = cluster.data.servers, cluster.data.mesh.partitions_filled
    cluster.edit(**edit)
    while cluster.status.get("phase") != "Completed":
        cluster.data.write("test", 64)
        await asyncio.sleep(1)
        assert now() < 200

    assert not set(old) & set(cluster.data.servers)
    assert cluster.data.mesh.partitions_filled == filled
    assert cluster.data.lost_partitions() == set()
    delay = fields.get("fill_delay", 0)
    assert {s.config["service"].number("migrate-fill-delay") for s in cluster.data.servers} == {
        delay
    }
    if delay:
        assert not [c for server in old for c in server.commands if "migrate-fill-delay" in c]


@pytest.mark.parametrize("storage", ["memory", "file"], ids=["in memory", "for a refill"])
async def test_a_restart_that_loses_the_data_copies_it_first(loaded, storage):
    cluster = await loaded(**ENTERPRISE, storage=storage)
    cluster.data.delete("test", 64)
    cluster.edit(cpu=2)
    await cluster.wait_until(cluster.deletions)
    cluster.kill("db-0-2")
    assert min(cluster.data.live_copies("test")) == 2


@pytest.mark.parametrize("edit", [{"cpu": 2}, {"size": 1}], ids=["restart", "removal"])
@pytest.mark.parametrize(("lag", "least", "most"), [(6, 6, 12), (600, 30, 35)])
async def test_clients_get_a_while_to_leave_a_quiesced_node(loaded, edit, lag, least, most):
    cluster = await loaded(**ENTERPRISE, storage="file", size=2)
    cluster.data.mesh.tend_seconds = lag
    cluster.edit(**edit)
    await cluster.wait_until(lambda: quiesced(cluster))
    began = now()
    assert "db-0-1" in await cluster.wait_reason("ClientsLeaving")
    await cluster.wait_until(cluster.deletions)
    assert least <= now() - began < most


@pytest.mark.parametrize("fault", ["kill", "crash"])
async def test_a_quiesced_node_stays_while_it_has_what_another_has_lost(loaded, fault):
    cluster = await loaded(**ENTERPRISE, storage="scratch")
    cluster.edit(fd_max=9000)
    await cluster.wait_reason("ClientsLeaving")
    server = cluster.server("db-0-2")
    cluster.data.hold_migrations()
    cluster.delete_pod("db-0-0") if fault == "kill" else cluster.crash("db-0-0")
    await asyncio.sleep(60)
    assert server.running
    cluster.data.release_migrations()
    if fault == "crash":
        assert quiesced(cluster) == []
        cluster.mend("db-0-0")
    await cluster.roll_out()


async def test_a_node_that_was_quiesced_for_a_restart_is_judged_afresh_for_a_removal(loaded):
    cluster = await loaded(**ENTERPRISE, storage="file")
    cluster.edit(cpu=2)
    await cluster.wait_reason("ClientsLeaving")
    await cluster.roll_out(cpu=1, size=2)
    assert "NodeQuiesceUndone" in dict(cluster.events)


async def test_copies_are_made_after_all_for_a_pod_that_cannot_return(loaded):
    cluster = await loaded(**ENTERPRISE, storage="file")
    cluster.edit(image="8.1.1.1-missing")
    await cluster.wait_reason("PodFailing")
    await cluster.wait_until(lambda: min(cluster.data.live_copies("test")) == 2)


async def test_a_node_that_is_off_the_roster_takes_its_turn(loaded):
    cluster = await loaded(**STRONG, size=4)
    await cluster.roll_out(spec={"rosterNodeBlockList": ["A3"]})
    await cluster.roll_out(cpu=2)
    assert len(cluster.deletions()) == 4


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


async def test_a_changed_active_rack_reaches_the_roster_once(loaded):
    cluster = await loaded(**STRONG, size=2, racks=racks(1, 2), rack_aware=True)
    for rack, prefix in ((1, "M1"), (2, "M2"), (0, "")):
        cluster.events.clear()
        await cluster.roll_out(namespace={"active-rack": rack})
        reply = cluster.data.servers[0].info("roster:namespace=test")
        assert fields_of(reply, ":")["roster"].rpartition("|")[0] == prefix
        assert [reason for reason, _ in cluster.events].count("RosterUpdated") == 1


def shipping(*datacenters):
    entry = {"node-address-ports": ["far.example 3000"], "namespaces": [{"name": "test"}]}
    dcs = [{"name": name, **entry} for name in datacenters]
    return {"aerospikeConfig": {"xdr": {"dcs": dcs}}}


@pytest.mark.parametrize("edit", [{"size": 2}, {"cpu": 2}], ids=["removal", "restart in memory"])
@pytest.mark.parametrize("way_out", ["it is shipped", "the datacenter is dropped"])
async def test_a_node_keeps_its_data_until_xdr_has_shipped_it(loaded, edit, way_out):
    cluster = await loaded(**ENTERPRISE, spec=shipping("east", "west"))
    server = cluster.server("db-0-2")
    server.xdr_queue = 500
    cluster.edit(**edit)
    message = await cluster.wait_reason("XdrShipping")
    assert "db-0-2" in message
    assert "east" in message
    await cluster.stays_untouched()
    if way_out == "it is shipped":
        server.xdr_queue = 0
        cluster.data.mesh.changed()
    else:
        cluster.edit(spec={})
    await cluster.roll_out()


@pytest.mark.parametrize("readable", [True, False])
async def test_a_node_that_will_refill_waits_for_xdr(loaded, readable):
    cluster = await loaded(**ENTERPRISE, storage="file", spec=shipping("east"))
    cluster.site.oracle.delete_records("test", 1)
    cluster.server("db-0-2").xdr_queue = 500 if readable else "?"
    cluster.edit(cpu=2)
    await cluster.wait_reason("XdrShipping")
    await cluster.stays_untouched()


async def test_a_restart_that_keeps_the_data_does_not_wait_for_xdr(loaded):
    cluster = await loaded(**ENTERPRISE, storage="file", spec=shipping("east"))
    cluster.server("db-0-2").xdr_queue = 500
    await cluster.roll_out(cpu=2)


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
