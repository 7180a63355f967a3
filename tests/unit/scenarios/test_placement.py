"""Pods that fit no node, rack overrides, and the hints that node autoscalers read."""

from controller.observed.pods import DO_NOT_DISRUPT, SAFE_TO_EVICT
from tests.soak.api import annotations_of
from tests.unit.manifest import racks

OVERRIDE = "acko.io/override-rack-id"
OVERRIDABLE = {"size": 2, "racks": racks(1), "spec": {"enableRackIDOverride": True}}
FREE, PROTECTED = (None, "true"), ("true", "false")


def hints(cluster):
    """Karpenter's and Cluster Autoscaler's annotation, by pod."""
    annotations = {name: annotations_of(pod) for name, pod in cluster.pods().items()}
    return {name: (a.get(DO_NOT_DISRUPT), a.get(SAFE_TO_EVICT)) for name, a in annotations.items()}


async def test_a_corrected_spec_replaces_pending_pods_without_waiting_for_the_timeout(create):
    cluster = await create(size=2, unschedulable=True, spec={"unschedulableTimeout": "1h"})
    await cluster.wait_reason("WaitingForCapacity")
    pending = cluster.pod_uids()
    assert len(pending) == 2
    cluster.edit(unschedulable=False)
    await cluster.wait_replaced(pending)


async def test_a_rack_override_shows_in_status_and_outlives_its_pod(loaded):
    cluster = await loaded(**OVERRIDABLE)
    assert cluster.said("on Community, racks affect only where pods run")
    uids = cluster.pod_uids()

    def shown():
        return [pod["rack"] for _, pod in sorted(cluster.status["pods"].items())]

    cluster.annotate("db-1-0", {OVERRIDE: "7"})
    cluster.annotate("db-1-1", {OVERRIDE: "seven"})
    await cluster.stays_untouched()
    assert "'seven' of db-1-1" in dict(cluster.events)["InvalidRackOverride"]
    assert shown() == [7, 1]

    cluster.delete_pod("db-1-0")
    await cluster.wait_replaced({"db-1-0": uids["db-1-0"]})
    assert annotations_of(cluster.pods()["db-1-0"])[OVERRIDE] == "7"
    assert shown() == [7, 1]

    cluster.annotate("db-1-0", {OVERRIDE: None})
    await cluster.wait_until(lambda: shown() == [1, 1])


async def test_a_rack_override_reaches_an_enterprise_server(loaded):
    cluster = await loaded(**OVERRIDABLE, enterprise=True, rack_aware=True)

    def rack_ids():
        return sorted(s.stores["test"].config.number("rack-id") for s in cluster.data.servers)

    async def wait_racks(expected):
        await cluster.wait_until(lambda: rack_ids() == expected and cluster.data.settled)
        await cluster.wait_completed()

    assert rack_ids() == [1, 1]
    cluster.annotate("db-1-0", {OVERRIDE: "7"})
    await wait_racks([1, 7])

    deleted = {"db-1-0": cluster.pod_uids()["db-1-0"]}
    cluster.delete_pod("db-1-0")
    await cluster.wait_replaced(deleted)
    assert [cluster.ask(pod, "namespace/test")["rack-id"] for pod in cluster.pods()] == ["7", "1"]

    cluster.annotate("db-1-0", {OVERRIDE: None})
    await wait_racks([1, 1])
    cluster.assert_intact()


async def test_records_on_a_host_path_pin_their_pod(loaded):
    source = {"hostPath": {"path": "/mnt/records"}}
    volume = {"name": "data", "source": source, "aerospike": {"path": "/data"}}
    cluster = await loaded(size=2, storage="scratch", spec={"storage": {"volumes": [volume]}})
    assert cluster.condition("DisruptionAllowed")["status"] == "True"
    assert set(hints(cluster).values()) == {PROTECTED}


async def test_the_users_own_hints_win_and_restart_nothing(loaded):
    own = {"podSpec": {"metadata": {"annotations": {DO_NOT_DISRUPT: "true"}}}}
    cluster = await loaded(size=2, spec=own)
    assert set(hints(cluster).values()) == {("true", "true")}
    cluster.annotate("db-0-0", {SAFE_TO_EVICT: "false"})

    # Through a whole cycle of closing and opening, in which ours is for a while the same value.
    await cluster.roll_out(max_unavailable=0)
    assert set(hints(cluster).values()) == {PROTECTED}
    await cluster.roll_out(max_unavailable=1)
    assert hints(cluster) == {"db-0-0": PROTECTED, "db-0-1": ("true", "true")}

    await cluster.roll_out(spec={})
    assert hints(cluster) == {"db-0-0": (None, "false"), "db-0-1": FREE}
    assert cluster.deletions() == []
