"""Maintenance windows, hibernation and resizes in place."""

import pytest
from msgspec import structs

from controller.model.clock import seconds_of
from informers.resource import STATEFUL_SETS
from tests.soak.clock import EPOCH, now
from tests.soak.events import Freeze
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


async def test_a_live_setting_does_not_wait_behind_a_restart(loaded):
    cluster = await loaded(window="30", dynamic=True)
    cluster.edit(image=NEW_IMAGE, fd_max=16000)
    await cluster.wait_reason("OutsideMaintenanceWindow")
    assert {cluster.ask(pod, "get-config")["proto-fd-max"] for pod in cluster.pods()} == {"16000"}


async def test_asking_to_hibernate_opens_no_window(loaded):
    cluster = await loaded(window="30")
    cluster.edit(image=NEW_IMAGE, hibernated=True)
    await cluster.wait_reason("OutsideMaintenanceWindow")
    assert cluster.deletions() == []


async def test_a_bad_edit_that_is_made_while_it_sleeps_breaks_one_pod(loaded):
    cluster = await loaded(storage="file")
    cluster.edit(hibernated=True)
    await cluster.wait_reason("Hibernated")
    cluster.edit(hibernated=False, image="8.1.1.1-crashing")
    await cluster.wait_reason("PodFailing")
    assert cluster.images() == ["8.1.1.1", "8.1.1.1", "8.1.1.1-crashing"]


def limited(memory):
    return {"podSpec": {"aerospikeContainer": {"resources": {"limits": {"memory": memory}}}}}


async def test_a_memory_limit_is_not_lowered_to_what_a_server_uses_or_is_about_to(loaded):
    cluster = await loaded(size=4, spec=limited("4Gi"))
    cluster.data.fill("test", 30)
    cluster.edit(spec=limited("500Mi"))
    assert "too low for the server" in await cluster.wait_reason("MemoryLimitHeld")
    cluster.edit(spec=limited("900Mi"), size=2)
    await cluster.wait_reason("MemoryLimitHeld")
    await cluster.stays_untouched()
    await cluster.roll_out(size=4)


async def test_a_shrink_that_would_pass_the_memory_limit_is_held(loaded):
    cluster = await loaded(size=3, spec=limited("700Mi"))
    cluster.data.fill("test", 40)
    cluster.edit(size=2)
    assert "the memory limit" in await cluster.wait_reason("StopWritesHeld")


async def test_the_memory_limit_of_a_silent_server_is_not_lowered(loaded):
    cluster = await loaded(spec=limited("4Gi"))
    cluster.site.spawn(Freeze(0, 10).happen(cluster.site))
    cluster.edit(spec=limited("2Gi"))
    assert "fits the new memory limit" in await cluster.wait_reason("NodeSilent")
