"""Rolling restarts, and what starts, paces and stops them."""

import pytest

from informers.resource import STATEFUL_SETS
from tests.unit.manifest import NEW_IMAGE, racks

IMAGE = "8.1.1.1"


async def test_the_rack_configs_batch_size_wins_and_may_be_a_percentage(loaded):
    batches = {"rollingUpdateBatchSize": 1, "rackConfig": {"rollingUpdateBatchSize": "50%"}}
    cluster = await loaded(size=4, factor=3, spec=batches)
    await cluster.roll_out(cpu=2)
    assert (len(cluster.deletions()), cluster.most_down_at_once()) == (4, 2)


async def test_only_the_edited_rack_restarts_and_no_server_crashes(loaded):
    cluster = await loaded(size=4, racks=racks(1, 2))
    larger = {"name": "test", "storage-engine": {"type": "memory", "data-size": 2 << 30}}
    second = {"id": 2, "aerospikeConfig": {"namespaces": [larger]}}
    await cluster.roll_out(spec={"rackConfig": {"racks": [{"id": 1}, second]}})
    assert cluster.deletions() == ["db-2-1", "db-2-0"]
    statuses = (pod["status"]["containerStatuses"][0] for pod in cluster.pods().values())
    assert {status["restartCount"] for status in statuses} == {0}


BAD_EDITS = {
    "missing image": ({"image": f"{IMAGE}-missing"}, "PodFailing"),
    "crashing server": ({"image": f"{IMAGE}-crashing"}, "PodFailing"),
    "no node fits": ({"unschedulable": True}, "WaitingForCapacity"),
}


@pytest.mark.parametrize(("bad", "reason"), BAD_EDITS.values(), ids=BAD_EDITS.keys())
async def test_a_bad_edit_breaks_one_pod_and_its_revert_repairs_it(loaded, bad, reason):
    cluster = await loaded(ignorable=2)
    cluster.edit(**bad)
    await cluster.wait_reason(reason)
    await cluster.wait_until(lambda: cluster.data.settled)
    await cluster.stays_untouched()
    await cluster.roll_out(image=IMAGE, unschedulable=False)
    assert cluster.deletions() == ["db-0-2"] * 2


async def test_a_roll_waits_for_migrations_and_for_a_silent_node(loaded):
    cluster = await loaded()
    cluster.data.hold_migrations()
    cluster.edit(image=NEW_IMAGE)
    await cluster.wait_reason("Migrating")
    assert cluster.status["pendingRestartPods"] == ["db-0-1", "db-0-0"]
    assert cluster.status["rollout"]["podsRemaining"] == 2
    assert cluster.status["appliedSpec"]["image"].endswith(IMAGE)

    cluster.server("db-0-0").freeze()
    cluster.data.release_migrations()
    await cluster.wait_reason("NodeSilent")
    await cluster.stays_untouched()
    assert cluster.deletions() == ["db-0-2"]

    # An edit in the middle of a roll: Completed is only ever said of the newest.
    cluster.server("db-0-0").thaw()
    status = await cluster.roll_out(image="9.9.0.0")
    assert cluster.images() == ["9.9.0.0"] * 3
    assert status["appliedSpec"]["image"].endswith("9.9.0.0")


async def test_a_roll_goes_past_a_failed_pod_only_if_it_is_ignorable(loaded):
    cluster = await loaded(size=4)
    cluster.crash("db-0-3")
    await cluster.wait_reason("PodFailing")
    cluster.edit(spec={"operations": [{"kind": "PodRestart", "id": "a", "podList": ["db-0-0"]}]})
    await cluster.wait_until(lambda: cluster.data.settled)
    await cluster.stays_untouched()
    assert cluster.deletions() == []

    cluster.edit(ignorable=1)
    await cluster.wait_until(
        lambda: cluster.status.get("operationStatus", {}).get("phase") == "Completed"
    )
    assert cluster.deletions() == ["db-0-0"]
    cluster.assert_intact()


async def test_an_operation_runs_once_per_id(loaded):
    cluster = await loaded(size=2)
    status = await cluster.roll_out(operation=("once", "WarmRestart"))
    assert status["operationStatus"]["completedPods"] == ["db-0-0", "db-0-1"]
    assert cluster.said("always starts cold")
    await cluster.roll_out(operation=())
    await cluster.roll_out(operation=("once", "WarmRestart"))
    assert cluster.deletions() == ["db-0-1", "db-0-0"]


async def test_a_paused_edit_reaches_not_even_a_recreated_pod(loaded):
    cluster = await loaded(gates=True)
    cluster.edit(paused=True, image=NEW_IMAGE, size=2)
    await cluster.wait_reason("Paused")
    assert cluster.status["phase"] == "Paused"
    cluster.delete_pod("db-0-0")
    await cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "False")
    await cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "True")
    assert cluster.images() == [IMAGE] * 3

    await cluster.roll_out(paused=False)
    assert cluster.images() == [NEW_IMAGE] * 2


async def test_restarting_the_only_copy_in_memory_is_held(loaded):
    cluster = await loaded(size=2, factor=1)
    cluster.edit(image=NEW_IMAGE)
    assert "only copy" in await cluster.wait_reason("DataLossHeld")
    assert NEW_IMAGE not in str(cluster.api.all(STATEFUL_SETS))
    await cluster.roll_out(image=IMAGE)
    assert cluster.deletions() == []


async def test_the_only_copy_on_disk_restarts_with_a_warning(loaded):
    cluster = await loaded(size=2, factor=1, storage="file")
    await cluster.roll_out(image=NEW_IMAGE)
    assert cluster.said("unavailable meanwhile")


async def test_pods_leave_a_blocked_node(loaded):
    cluster = await loaded()
    blocked = cluster.hosts()["db-0-1"]
    await cluster.roll_out(blocked=(blocked,))
    assert cluster.deletions() == ["db-0-1"]
    assert blocked not in cluster.hosts().values()


async def test_a_stateful_set_that_loses_its_label_gets_it_back(loaded):
    cluster = await loaded()
    [name] = cluster.set_names()
    cluster.api.patch(STATEFUL_SETS, name, {"metadata": {"labels": {"acko.io/cluster": None}}})
    cluster.api.events[STATEFUL_SETS][-1] = (
        cluster.api.version,
        "DELETED",  # as a watch that selects by that label tells it
        cluster.api.get(STATEFUL_SETS, name),
    )
    await cluster.stays_untouched()
    assert cluster.api.get(STATEFUL_SETS, name)["metadata"]["labels"]["acko.io/cluster"] == "db"
    assert cluster.status["reason"] == "Settled"
