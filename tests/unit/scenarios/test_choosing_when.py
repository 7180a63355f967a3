"""Maintenance windows, hibernation and resizes in place."""

import pytest
from msgspec import structs

from controller.model.clock import seconds_of
from informers.resource import STATEFUL_SETS
from tests.soak.clock import EPOCH, now
from tests.unit.manifest import NEW_IMAGE, racks


async def test_a_restart_starts_only_once_its_window_opens(loaded):
    cluster = await loaded(window="1")
    cluster.edit(image=NEW_IMAGE)
    assert "opens, at 2027-01-15T08:01:00Z" in await cluster.wait_reason("OutsideMaintenanceWindow")
    assert cluster.status["nextMaintenanceWindow"] == "2027-01-15T08:01:00Z"
    await cluster.wait_until(cluster.deletions)
    assert 60 <= now() < 62
    await cluster.wait_completed()


@pytest.mark.parametrize("edit", [{"size": 2}, {"sprigs": 512}], ids=["removal", "restart"])
async def test_the_annotation_opens_a_window_now(loaded, edit):
    cluster = await loaded(window="30")
    cluster.edit(**edit)
    await cluster.wait_reason("OutsideMaintenanceWindow")
    await cluster.stays_untouched()
    await cluster.roll_out(maintain_now=True)


async def test_growth_live_settings_and_repairs_do_not_wait(loaded):
    cluster = await loaded(window="30", dynamic=True)
    await cluster.roll_out(size=4, fd_max=16000)
    cluster.crash("db-0-1")
    cluster.edit(image=NEW_IMAGE)
    await cluster.wait_until(cluster.deletions)
    cluster.mend("db-0-1")
    await cluster.wait_reason("OutsideMaintenanceWindow")
    assert cluster.deletions() == ["db-0-1"]


async def test_hibernation_keeps_claims_and_records_and_takes_edits_on_waking(loaded):
    cluster = await loaded(size=4, racks=racks(1, 2), storage="file", cascade=True, cleans=True)
    claims = cluster.claim_uids()
    cluster.edit(hibernated=True)
    await cluster.wait_reason("Hibernated")
    cluster.edit(size=2, image=NEW_IMAGE)
    await cluster.stays_untouched()
    assert (cluster.pods(), cluster.claim_uids()) == ({}, claims)
    assert {each["spec"]["replicas"] for each in cluster.api.all(STATEFUL_SETS)} == {0}
    await cluster.roll_out(hibernated=False)
    assert cluster.images() == [NEW_IMAGE] * 2


async def test_hibernation_is_held_if_it_would_lose_records(loaded):
    cluster = await loaded()
    cluster.edit(hibernated=True)
    assert "hibernating loses the records" in await cluster.wait_reason("DataLossHeld")
    assert cluster.status["phase"] == "Held"
    await cluster.stays_untouched()
    cluster.edit(allow_loss=True)
    await cluster.wait_reason("Hibernated")


RESTARTS = {"quick": 0, "infeasible": 3, "refused": 3, "absent": 3}


@pytest.mark.parametrize(("resizes", "restarts"), RESTARTS.items(), ids=RESTARTS.keys())
async def test_a_resize_restarts_pods_only_where_kubernetes_cannot_do_it(loaded, resizes, restarts):
    cluster = await loaded()
    cluster.site.script = structs.replace(cluster.site.script, resizes=resizes)
    for pod in cluster.pods():
        cluster.annotate(pod, {"example.com/nudge": "so that its kubelet reports again"})
    await cluster.stays_untouched()
    await cluster.roll_out(cpu=2)
    in_force = {pod.resources["requests"]["cpu"] for pod in cluster.site.kubelets.pods.values()}
    assert (len(cluster.deletions()), in_force) == (restarts, {"2"})


async def test_a_roll_estimates_its_end(loaded):
    cluster = await loaded(size=5)
    cluster.edit(image=NEW_IMAGE)
    rollout = await cluster.wait_until(
        lambda: "estimatedEnd" in (found := cluster.status.get("rollout", {})) and found
    )
    await cluster.wait_completed()
    assert "rollout" not in cluster.status
    assert abs(seconds_of(rollout["estimatedEnd"]) - EPOCH - now()) <= 2 * rollout["secondsPerPod"]
