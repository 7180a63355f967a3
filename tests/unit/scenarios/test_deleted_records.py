"""Deleted records stay deleted, and no live record is traded for that."""

import asyncio

import pytest

from controller.model.annotations import RECORDS_CHECKED
from controller.resources import contract
from informers.resource import CLAIMS, PODS
from tests.sandbox.asd.placement import PARTITIONS
from tests.soak.api import annotations_of
from tests.soak.events import LoseDisk, LoseStatus, NoCapacity, StopOperator, begin
from tests.soak.intent import NAME
from tests.soak.process import POLLED
from tests.unit.scenarios.virtual_cluster import RECORDS

DELETED = 2 * PARTITIONS
LIVE = RECORDS - DELETED
BACK = "DeletedRecordsMayBeBack"
NEW_IMAGE = {"image": "8.1.1.2"}
LAST = "db-0-2"


@pytest.fixture
def pruned(loaded):
    """Creates a cluster on disks, from which a client has just deleted some records."""

    async def pruned(**fields):
        cluster = await loaded(**{"storage": "file", "size": 3} | fields)
        assert cluster.site.oracle.delete_records("test", DELETED) == DELETED
        return cluster

    return pruned


def refills(cluster):
    return [message.split()[0] for reason, message in cluster.events if reason == "PodRefilling"]


def assert_exact(cluster):
    assert cluster.data.revived_records() == 0
    assert cluster.data.records("test") == LIVE
    assert not cluster.condition(BACK)


def assert_told(cluster, cause):
    assert cluster.data.lost_records() == 0
    assert cluster.data.revived_records() > 0
    assert cluster.condition(BACK)["status"] == "True"
    assert cause in cluster.condition(BACK)["message"]
    assert any(reason == BACK and cause in message for reason, message in cluster.events)


async def complete(cluster, **fields):
    cluster.edit(**fields)
    await cluster.wait_completed()


def verdict_of(cluster, pod):
    return annotations_of(cluster.pods().get(pod, {"metadata": {}})).get(contract.REFILL, "")


async def strand(cluster, pod):
    """Restart a pod, and return once it has gone and its successor finds no node."""
    uid = cluster.pod_uids()[pod]
    cluster.site.controllers.full_until = float("inf")
    cluster.edit(**NEW_IMAGE)
    await cluster.wait_until(lambda: cluster.pod_uids().get(pod, uid) != uid)


def make_room(cluster):
    cluster.site.controllers.full_until = 0
    cluster.site.kubelets.add_node()


@pytest.mark.parametrize(
    "start",
    [
        {},
        {"storage": "block"},
        {"size": 2},
        {"size": 4, "factor": 3, "restart_batch": 2},
        {"enterprise": True},
        {"sub_path": "inner", "directory": "/data/db"},
    ],
    ids=str,
)
@pytest.mark.parametrize("edit", [NEW_IMAGE, {"operation": ("again", "PodRestart")}], ids=str)
async def test_a_roll_brings_no_deleted_record_back(pruned, start, edit):
    cluster = await pruned(**start)
    await complete(cluster, **edit)
    assert_exact(cluster)
    assert sorted(refills(cluster)) == list(cluster.pods())


@pytest.mark.parametrize("how", ["eviction", "deletion"])
async def test_a_pod_that_others_stop_brings_none_back(pruned, how):
    cluster = await pruned()
    uid = cluster.pod_uids()[LAST]
    await cluster.wait_until(lambda: cluster.budget()["status"]["disruptionsAllowed"])
    if how == "eviction":
        await cluster.site.controllers.evict(LAST)
    else:
        cluster.delete_pod(LAST)
    await cluster.wait_replaced({LAST: uid})
    assert_exact(cluster)


async def test_pods_that_are_deleted_in_turn_during_a_pause_bring_none_back(pruned):
    cluster = await pruned(gates=False)
    cluster.site.data.migration_seconds = 2.5
    cluster.edit(paused=True)
    for pod, uid in cluster.pod_uids().items():
        await asyncio.sleep(2)
        cluster.delete_pod(pod)
        await cluster.wait_until(lambda p=pod, old=uid: cluster.pod_uids().get(p, old) != old)
        await cluster.wait_until(lambda: len(cluster.data.servers) == 3 and cluster.data.settled)
    assert_exact(cluster)


async def test_a_broken_image_and_its_revert_bring_none_back(pruned):
    cluster = await pruned()
    cluster.edit(image="8.1.1.2-missing")
    await cluster.wait_reason("PodFailing")
    await complete(cluster, image="8.1.1.1")
    assert_exact(cluster)


@pytest.mark.parametrize("lost_status", [False, True])
@pytest.mark.parametrize("settles_first", [False, True])
async def test_a_shrink_and_regrowth_bring_none_back(pruned, lost_status, settles_first):
    """A cluster that is deleted with `--cascade=orphan` and applied again has no status."""
    cluster = await pruned(size=4)
    cluster.data.hold_migrations()
    cluster.edit(size=3)
    await cluster.wait_until(lambda: len(cluster.pods()) == 3)
    if lost_status:
        status = dict.fromkeys(cluster.status)
        cluster.api.patch(cluster.site.clusters, NAME, {"status": status})
        of_another = {"metadata": {"annotations": {"acko.io/used-by": "an earlier cluster"}}}
        cluster.api.patch(CLAIMS, "data-db-0-3", of_another)
    if settles_first:
        cluster.data.release_migrations()
        await cluster.wait_completed()
        await complete(cluster, **NEW_IMAGE)
    cluster.edit(size=4)
    await cluster.wait_until(lambda: "db-0-3" in cluster.site.kubelets.pods)
    await cluster.wait_until(lambda: cluster.server("db-0-3"))
    cluster.data.release_migrations()
    await cluster.wait_completed()
    assert_exact(cluster)


async def test_where_nothing_was_ever_deleted_no_disk_is_given_up(loaded):
    cluster = await loaded(storage="file", size=3)
    await cluster.roll_out(**NEW_IMAGE)
    await cluster.roll_out(image="8.1.1.1")
    assert refills(cluster) == []
    assert not cluster.condition(BACK)


async def test_nor_is_one_whose_pod_returns_only_after_the_rest_have_settled(loaded):
    cluster = await loaded(storage="file", size=3)
    cluster.site.spawn(begin(cluster.site, NoCapacity(10)))
    await cluster.roll_out(**NEW_IMAGE)
    assert refills(cluster) == []
    assert not cluster.condition(BACK)


async def test_a_delete_is_remembered_after_the_servers_that_counted_it(pruned):
    cluster = await pruned(refills=False)
    await complete(cluster, **NEW_IMAGE)
    await complete(cluster, refills=True, image="8.1.1.1")
    assert len(refills(cluster)) == 3


async def test_a_server_that_ended_unseen_may_have_counted_a_delete(loaded):
    cluster = await loaded(storage="file", size=3)
    cluster.kill(LAST)
    await asyncio.sleep(POLLED)
    await cluster.roll_out(**NEW_IMAGE)
    assert len(refills(cluster)) == 3


async def test_a_warm_restart_keeps_its_data(pruned):
    cluster = await pruned(enterprise=True)
    await complete(cluster, fd_max=16001)
    assert_exact(cluster)
    assert refills(cluster) == []


async def test_strong_consistency_has_tombstones_and_keeps_its_data(pruned):
    cluster = await pruned(enterprise=True, strong=True)
    await complete(cluster, **NEW_IMAGE)
    assert_exact(cluster)
    assert refills(cluster) == []


@pytest.mark.parametrize(
    ("start", "cause"),
    [
        ({"factor": 1}, "no second copy"),
        ({"size": 1}, "no second copy"),
        ({"refills": False}, "refillOnColdStart"),
    ],
    ids=str,
)
async def test_a_roll_that_cannot_refill_says_so(pruned, start, cause):
    cluster = await pruned(**start)
    await complete(cluster, **NEW_IMAGE)
    assert_told(cluster, cause)


async def test_a_namespace_with_one_copy_keeps_its_file_beside_one_that_refills(pruned):
    cluster = await pruned(cache=True, cache_factor=1, cache_in_file=True)
    assert cluster.data.write("cache", RECORDS) == RECORDS
    cluster.site.oracle.delete_records("cache", DELETED)
    await complete(cluster, **NEW_IMAGE)
    assert cluster.data.revived_records("test") == 0
    assert_told(cluster, "namespace cache")


@pytest.mark.parametrize("storage", ["file", "scratch"])
async def test_a_crash_keeps_the_disk_and_says_so(pruned, storage):
    cluster = await pruned(storage=storage)
    cluster.kill(LAST)
    await cluster.wait_until(lambda: cluster.condition(BACK) and cluster.data.settled)
    assert_told(cluster, "nothing proved")


def check_until(cluster, moment):
    notes = {"metadata": {"annotations": {RECORDS_CHECKED: moment}}}
    cluster.api.patch(cluster.site.clusters, NAME, notes)


def gauge_of(cluster, name):
    [family] = (each for each in cluster.site.operator.metrics.collect() if each.name == name)
    return family.samples[0].value


@pytest.mark.parametrize(
    ("kind", "gauge", "fields"),
    [
        (BACK, "acko_cluster_deleted_records_may_be_back", {}),
        (
            "RecordsMayBeLost",
            "acko_cluster_records_may_be_lost",
            {"storage": "memory", "factor": 1},
        ),
    ],
)
async def test_a_warning_stays_until_it_is_checked_and_returns_with_the_next(
    pruned, kind, gauge, fields
):
    cluster = await pruned(**fields)
    for pod in (LAST, "db-0-1"):
        cluster.kill(pod)
        await cluster.wait_until(lambda: cluster.condition(kind))
        for useless in ("2999-01-01T00:00:00Z", "today"):
            check_until(cluster, useless)
            await asyncio.sleep(POLLED)
        assert gauge_of(cluster, gauge) == 1
        check_until(cluster, cluster.condition(kind)["message"].split()[-1].rstrip("."))
        await cluster.wait_until(lambda: not cluster.condition(kind))
        assert gauge_of(cluster, gauge) == 0


async def test_a_full_outage_keeps_every_disk(pruned):
    cluster = await pruned()
    uids = cluster.pod_uids()
    with cluster.site.oracle.fault():
        for pod in uids:
            cluster.api.delete(PODS, pod)
    await cluster.wait_replaced(uids)
    assert_told(cluster, "nothing proved")


@pytest.mark.parametrize("stays_down", [False, True])
async def test_a_disk_is_kept_if_a_second_server_has_failed_meanwhile(pruned, stays_down):
    """Even if that is back, since it may have lost its last writes."""
    cluster = await pruned()
    cluster.data.hold_migrations()
    await strand(cluster, LAST)
    (cluster.crash if stays_down else cluster.kill)("db-0-0")
    await asyncio.sleep(POLLED)
    make_room(cluster)
    await cluster.wait_until(lambda: LAST in cluster.site.kubelets.pods and cluster.server(LAST))
    assert refills(cluster) == []
    assert cluster.data.lost_records() == 0


async def test_a_second_server_that_dies_in_mid_refill_keeps_its_disk(pruned):
    cluster = await pruned()
    cluster.data.hold_migrations()
    cluster.edit(**NEW_IMAGE)
    await cluster.wait_until(lambda: refills(cluster))
    await asyncio.sleep(POLLED)
    uid = cluster.pod_uids()["db-0-0"]
    cluster.delete_pod("db-0-0")
    await cluster.wait_until(lambda: cluster.pod_uids().get("db-0-0", uid) != uid)
    await cluster.wait_until(lambda: verdict_of(cluster, "db-0-0") == contract.KEEP)
    cluster.data.release_migrations()
    await cluster.wait_completed()
    assert cluster.data.lost_records() == 0


async def test_a_disk_that_is_lost_in_mid_refill_is_reported_as_a_loss(pruned):
    cluster = await pruned()
    cluster.data.hold_migrations()
    cluster.edit(**NEW_IMAGE)
    await cluster.wait_until(lambda: refills(cluster))
    await asyncio.sleep(POLLED)
    await LoseDisk(0).happen(cluster.site)
    cluster.data.release_migrations()
    await cluster.wait_completed()
    assert cluster.data.lost_records() > 0
    assert cluster.said("may have lost records")


async def test_with_no_operator_a_pod_starts_on_its_disk_and_the_next_one_says_so(pruned):
    cluster = await pruned()
    await strand(cluster, LAST)
    away = cluster.site.spawn(begin(cluster.site, StopOperator(20)))
    make_room(cluster)
    await cluster.wait_until(lambda: LAST in cluster.site.kubelets.pods and cluster.server(LAST))
    assert not away.done()
    await away
    await cluster.wait_completed()
    assert_told(cluster, "nothing proved")


@pytest.mark.parametrize("writes", range(1, 16))
async def test_the_operator_may_die_after_any_write(pruned, writes):
    cluster = await pruned()
    cluster.site.operator.link.writes_to_live = writes
    await complete(cluster, **NEW_IMAGE)
    assert cluster.site.trace.counts["operator crash"] == 1
    assert_exact(cluster)


async def test_a_claim_that_an_earlier_cluster_left_out_is_owned_up_to_when_it_returns(pruned):
    cluster = await pruned(size=4)
    cluster.data.hold_migrations()
    cluster.edit(size=3)
    await cluster.wait_until(lambda: len(cluster.pods()) == 3)
    of_another = {"acko.io/used-by": "an earlier cluster", "acko.io/handover": None}
    cluster.api.patch(CLAIMS, "data-db-0-3", {"metadata": {"annotations": of_another}})
    with cluster.site.oracle.fault():
        cluster.api.patch(cluster.site.clusters, NAME, {"status": dict.fromkeys(cluster.status)})
    cluster.data.release_migrations()
    await cluster.wait_completed()
    await complete(cluster, size=4)
    assert_told(cluster, "db-0-3")


async def test_taking_cold_start_empty_out_brings_none_back(pruned):
    cluster = await pruned(cold_start_empty=True)
    await complete(cluster, cold_start_empty=False)
    assert_exact(cluster)


async def test_taking_cold_start_empty_out_for_speed_says_so(pruned):
    cluster = await pruned(cold_start_empty=True)
    await complete(cluster, cold_start_empty=False, refills=False)
    assert_told(cluster, "refillOnColdStart")


async def test_a_witness_is_another_after_a_reboot_that_sets_its_count_back(pruned):
    cluster = await pruned()
    cluster.data.hold_migrations()
    await strand(cluster, LAST)
    away = cluster.site.spawn(begin(cluster.site, StopOperator(3)))
    await asyncio.sleep(1)
    cluster.site.kubelets.pods["db-0-0"]._runs = 0
    cluster.kill("db-0-0")
    await away
    await asyncio.sleep(POLLED)
    make_room(cluster)
    await cluster.wait_until(lambda: LAST in cluster.site.kubelets.pods and cluster.server(LAST))
    assert refills(cluster) == []


async def test_servers_that_ran_before_the_ledger_began_raise_no_alarm(pruned):
    cluster = await pruned()
    for event in (StopOperator(2), LoseStatus("all")):
        cluster.site.spawn(begin(cluster.site, event))
    await asyncio.sleep(POLLED)
    await cluster.wait_completed()
    assert_exact(cluster)


async def test_a_server_whose_mount_has_moved_is_not_said_to_have_read_its_disk(pruned):
    cluster = await pruned(factor=1, size=2)
    cluster.edit(sub_path="db")
    assert "restarting db-0-0, db-0-1 loses" in await cluster.wait_reason("DataLossHeld")
    await complete(cluster, allow_loss=True)
    assert not cluster.condition(BACK)


async def test_a_pod_that_only_crashed_on_its_new_empty_dir_raises_no_alarm(loaded):
    cluster = await loaded(storage="scratch")
    cluster.edit(image="8.1.1.1-crashing")
    await cluster.wait_reason("PodFailing")
    await asyncio.sleep(POLLED)
    await complete(cluster, image="8.1.1.1")
    assert not cluster.condition(BACK)
