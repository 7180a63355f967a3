"""Claims: when they are cleaned, grown, replaced, kept and deleted."""

import pytest

from controller.model.annotations import ALLOW_DATA_LOSS
from informers.resource import CLAIMS, PODS
from tests.soak.volumes import FIXED, LOCAL, OFFLINE
from tests.unit.manifest import Manifest, racks
from tests.unit.scenarios.virtual_cluster import RECORDS


def capacities(cluster):
    return {claim["status"]["capacity"]["storage"] for claim in cluster.api.all(CLAIMS)}


def volumes(**fields):
    return Manifest(storage="file", **fields).manifest()["spec"]["storage"]


async def test_a_removed_rack_keeps_its_own_policy(loaded):
    three = [{"id": 1}, {"id": 2, "storage": volumes(cascade=False)}, {"id": 3}]
    spec = {"rackConfig": {"racks": three}}
    cluster = await loaded(size=4, storage="file", cascade=True, racks=racks(1), spec=spec)
    await cluster.roll_out(size=2, spec={})
    await cluster.stays_untouched()
    assert sorted(cluster.claim_uids()) == ["data-db-1-0", "data-db-1-1", "data-db-2-0"]


async def test_a_crashed_pods_claim_stays_until_its_data_is_elsewhere(loaded):
    cluster = await loaded(storage="file", cascade=True)
    cluster.data.hold_migrations()
    cluster.crash("db-0-2")
    await cluster.wait_reason("PodFailing")
    cluster.edit(size=2)
    await cluster.stays_untouched()
    cluster.data.release_migrations()
    await cluster.roll_out()
    await cluster.wait_until(lambda: "data-db-0-2" not in cluster.claim_uids())


@pytest.mark.parametrize("storage", ["file", "block"])
async def test_a_kept_volume_brings_no_deleted_record_back(loaded, storage):
    cluster = await loaded(storage=storage)
    claims, deleted = cluster.claim_uids(), RECORDS // 4
    await cluster.roll_out(size=2)
    assert cluster.data.delete("test", deleted) == deleted
    cluster.data.defragment()
    cluster.edit(size=3)
    await cluster.wait_completed()
    assert cluster.claim_uids() == claims
    assert (cluster.data.revived_records(), cluster.data.records("test")) == (0, RECORDS - deleted)


async def test_a_file_system_that_grows_only_at_a_mount_gets_one_restart(loaded):
    cluster = await loaded(size=2, storage="file", storage_class=OFFLINE)
    await cluster.roll_out(volume_gib=4)
    assert cluster.deletions() == ["db-0-1", "db-0-0"]
    assert capacities(cluster) == {"4Gi"}
    for pod in cluster.pods():
        assert int(cluster.ask(pod, "namespace/test")["data_total_bytes"]) > 2 << 30


async def test_a_crashing_pods_claim_grows_anyway(loaded):
    cluster = await loaded(size=2, storage="file")
    cluster.crash("db-0-0")
    await cluster.wait_reason("PodFailing")
    cluster.edit(spec={"storage": volumes(volume_gib=4)})
    await cluster.wait_until(lambda: capacities(cluster) == {"4Gi"})


async def test_a_revision_is_the_way_out_of_a_refused_expansion(loaded):
    cluster = await loaded(size=2, storage="file", storage_class=FIXED, cascade=True)
    cluster.edit(volume_gib=4)
    assert "`revision`" in await cluster.wait_reason("ExpansionRefused")
    assert cluster.deletions() == []
    await cluster.roll_out(racks=((1, "v2"),))
    await cluster.wait_until(lambda: capacities(cluster) == {"4Gi"})


async def test_a_full_cluster_is_revised_by_adding_first(loaded):
    cluster = await loaded(storage="file", racks=racks(1))
    cluster.data.fill("test", 60)
    events = cluster.api.events[PODS]
    before = len(events)
    await cluster.roll_out(racks=((1, "v2"),))
    story = [kind for _, kind, _ in events[before:] if kind != "MODIFIED"]
    assert story == ["ADDED", "DELETED"] * 3


async def test_a_lost_local_volume_is_named_and_replaced_only_once_that_is_allowed_and_safe(loaded):
    cluster = await loaded(storage="file", storage_class=LOCAL)
    claims = cluster.claim_uids()
    cluster.data.hold_migrations()
    cluster.remove_node_of("db-0-1")
    await cluster.wait_reason("WaitingForCapacity")
    pending = {"db-0-1": cluster.pod_uids()["db-0-1"]}

    def configure(timeout, *, opted_in):
        cluster.edit(recovers_local=opted_in, spec={"unschedulableTimeout": timeout})

    # Each of the three conditions is missing in turn.
    configure("1ms", opted_in=True)
    await cluster.stays_untouched()
    degraded = cluster.condition("Degraded")
    assert (degraded["status"], degraded["reason"]) == ("True", "LocalVolumeLost")
    assert "db-0-1" in degraded["message"]
    assert "deleteLocalStorageOnPodRecovery" in degraded["message"]
    configure("1ms", opted_in=False)
    cluster.data.release_migrations()
    await cluster.stays_untouched()
    assert cluster.condition("MigrationComplete")["status"] == "True"
    configure("1h", opted_in=True)
    await cluster.stays_untouched()

    configure("1ms", opted_in=True)
    await cluster.wait_replaced(pending)
    replaced = {name for name, uid in cluster.claim_uids().items() if uid != claims[name]}
    assert replaced == {"data-db-0-1"}
    cluster.assert_intact()
    assert min(cluster.data.live_copies("test")) == 2


async def test_no_claim_is_given_up_while_lost_nodes_may_hold_the_only_copies(loaded):
    cluster = await loaded(storage="file", storage_class=LOCAL, recovers_local=True)
    claims = cluster.claim_uids()
    cluster.remove_node_of("db-0-1")
    cluster.remove_node_of("db-0-2")
    await cluster.wait_until(lambda: ALLOW_DATA_LOSS in cluster.condition("Degraded")["message"])
    await cluster.stays_untouched()
    assert cluster.claim_uids() == claims

    cluster.edit(allow_loss=True)
    await cluster.wait_completed()
    assert dict(cluster.claim_uids().items() & claims.items()).keys() == {"data-db-0-0"}
