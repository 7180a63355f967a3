"""Growing and shrinking, and adding and removing racks."""

from informers.resource import CONFIG_MAPS
from tests.unit.manifest import NEW_IMAGE, racks
from tests.unit.scenarios.virtual_cluster import RECORDS


async def test_three_to_six_to_two_with_a_batch_that_is_too_large(loaded):
    cluster = await loaded(shrink_batch=2)
    before = cluster.pod_uids()
    await cluster.roll_out(size=6)
    assert before.items() <= cluster.pod_uids().items()
    assert cluster.said("db-0-3, db-0-4, db-0-5")

    await cluster.roll_out(size=2)
    assert cluster.deletions() == ["db-0-5", "db-0-4", "db-0-3", "db-0-2"]
    assert all(deletion.settled for deletion in cluster.deleted)
    assert cluster.said("cut from 2 to 1")

    def forgotten():
        servers = cluster.data.servers
        staying = {*cluster.pods(), *(server.address for server in servers)}
        hosts = {seed.host.partition(".db.")[0] for server in servers for seed in server.seeds}
        return hosts <= staying and all(len(server.alumni) == 1 for server in servers)

    await cluster.wait_until(forgotten)


async def test_three_copies_let_two_pods_go_at_once(loaded):
    cluster = await loaded(size=5, factor=3, shrink_batch=4)
    await cluster.roll_out(size=3)
    assert cluster.most_down_at_once() == 2


async def test_a_shrink_can_be_reverted_halfway(loaded):
    cluster = await loaded(size=5)
    before = cluster.pod_uids()
    cluster.data.hold_migrations()
    cluster.edit(size=2)
    await cluster.wait_reason("Migrating")
    cluster.data.release_migrations()
    await cluster.roll_out(size=5)
    assert cluster.deletions() == ["db-0-4"]
    assert cluster.pods().keys() == before.keys()


async def test_a_silent_node_stops_a_shrink(loaded):
    cluster = await loaded(size=4)
    cluster.server("db-0-0").freeze()
    cluster.edit(size=3)
    assert "db-0-0" in await cluster.wait_reason("NodeSilent")
    await cluster.stays_untouched()
    assert cluster.deletions() == []
    cluster.server("db-0-0").thaw()
    await cluster.wait_completed()
    cluster.assert_intact()


async def test_a_shrink_that_must_lose_records_is_held_until_allowed(loaded):
    cluster = await loaded(factor=1)
    cluster.edit(size=2)
    said = await cluster.wait_reason("DataLossHeld")
    assert "replication-factor 1" in said
    assert "acko.io/allow-data-loss" in said
    await cluster.stays_untouched()
    assert cluster.data.records("test") == RECORDS

    cluster.edit(allow_loss=True)
    await cluster.wait_completed()
    assert cluster.deletions() == ["db-0-2"]
    assert cluster.data.lost_partitions()


async def test_a_shrink_into_stop_writes_is_held(loaded):
    cluster = await loaded(size=4)
    cluster.data.fill("test", 60)
    cluster.edit(size=3)
    assert "stop-writes" in await cluster.wait_reason("StopWritesHeld")
    await cluster.roll_out(size=4)
    assert cluster.deletions() == []


async def test_an_edit_that_grows_and_restarts_grows_first(loaded):
    cluster = await loaded(size=2)
    cluster.edit(size=3, image=NEW_IMAGE)
    await cluster.wait_until(cluster.deletions)
    assert cluster.server("db-0-2").cluster_size == 3
    await cluster.roll_out()
    assert cluster.deletions() == ["db-0-1", "db-0-0"]


async def test_growth_over_racks_adds_every_pod_without_waiting_for_migrations(loaded):
    cluster = await loaded(size=2, racks=racks(1, 2))
    cluster.data.hold_migrations()
    cluster.edit(size=6)
    await cluster.wait_until(lambda: len(cluster.pods()) == 6)
    assert len(cluster.data.servers) == 2
    cluster.data.release_migrations()
    await cluster.roll_out()


async def test_a_rack_that_never_ran_is_removed_whole(loaded):
    cluster = await loaded(size=2, racks=racks(1))
    nowhere = {"id": 2, "podSpec": {"nodeSelector": {"pool": "none"}}}
    cluster.edit(size=4, spec={"rackConfig": {"racks": [{"id": 1}, nowhere]}})
    await cluster.wait_reason("WaitingForCapacity")
    assert cluster.api.find(CONFIG_MAPS, "db-2-config")
    await cluster.roll_out(size=2, spec={})
    assert list(cluster.pods()) == ["db-1-0", "db-1-1"]
    assert sorted(cluster.deletions()) == ["db-2-0", "db-2-1"]
    assert cluster.set_names() == ["db-1"]
    assert cluster.api.find(CONFIG_MAPS, "db-2-config") is None
