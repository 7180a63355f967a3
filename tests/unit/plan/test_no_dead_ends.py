"""Situations in which a plan could wait for ever, or act for ever."""

from msgspec.structs import replace

from controller.plan import steps
from tests.unit.api.builders import config, namespace, racks
from tests.unit.plan.driving import ALLOW_LOSS, ROTATING, cluster, drive, hosts, on_files, running

PODS = ("db-0-0", "db-0-1", "db-0-2")
OLD_PODS = [f"db-1-v1-{ordinal}" for ordinal in range(3)]


def revision(name):
    return racks({"id": 1, "revision": name})


def test_a_ready_pod_outside_the_cluster_leaves_the_budget_once():
    def outside(facts):
        if facts.node_id != "A2":
            return facts
        empty = tuple(replace(n, objects=0) for n in facts.namespaces)
        return replace(facts, cluster_size=0, stable_key="", namespaces=empty)

    run = drive(running(cluster()), cluster(), passes=6, spoil=outside, now=100)
    assert [act.pod.name for act in run.did(steps.LeaveBudget)] == ["db-0-2"]
    assert not any(patch.labels for patch in run.did(steps.PatchPod))


def test_a_drained_pod_moves_on_after_its_node_is_deleted():
    wanted = on_files(storage=ROTATING)
    world = running(wanted)
    seen = {"pending": PODS[2:], "passes": 4}
    draining = hosts(PODS, cordoned=PODS[2:])
    migrating = drive(
        world, wanted, nodes=draining, spoil=lambda f: replace(f, stable_key=""), **seen
    )
    assert migrating.did(steps.Restart) == []
    [restart] = drive(world, wanted, nodes=hosts(PODS[:2]), **seen).did(steps.Restart)
    assert [claim.name for claim in restart.claims] == ["data-db-0-2"]


def test_a_node_that_vanishes_undrained_does_not_cost_its_claim():
    wanted = on_files(storage=ROTATING)
    run = drive(running(wanted), wanted, nodes=hosts(PODS[:2]), pending=PODS[2:], now=1e6)
    assert (run.reason, run.did(steps.Restart)) == ("WaitingForCapacity", [])


def test_a_pending_pod_tells_of_the_block_list_and_of_a_cluster_that_is_too_small():
    def message(**fields):
        wanted = cluster(**fields)
        return drive(running(wanted), wanted, pending=PODS[2:]).last.outcome.message

    assert message().endswith("Add a node, or correct the spec.")
    assert "k8sNodeBlockList" in message(k8sNodeBlockList=["elsewhere"])
    assert "serve nothing" in message(aerospikeConfig=config(service={"min-cluster-size": 3}))


def test_a_pod_stranded_with_an_only_copy_waits_for_the_users_word():
    def run(**fields):
        wanted = on_files(factor=1, storage=ROTATING, **fields)
        return drive(
            world, wanted, nodes=hosts(PODS, cordoned=PODS[2:]), pending=PODS[2:], passes=4
        )

    world = running(on_files(factor=1, storage=ROTATING))
    waiting = run()
    assert waiting.did(steps.Restart) == []
    assert "its claim data-db-0-2 is on a blocked or drained node" in waiting.last.outcome.message
    assert "acko.io/allow-data-loss" in waiting.last.outcome.message
    [restart] = run(annotations=ALLOW_LOSS).did(steps.Restart)
    assert [claim.name for claim in restart.claims] == ["data-db-0-2"]


def test_a_pod_whose_only_copy_went_with_its_node_names_the_way_out():
    storage = {"localStorageClasses": ["local"], "deleteLocalStorageOnPodRecovery": True}
    wanted = on_files(factor=1, storage=storage)
    run = drive(running(wanted), wanted, nodes=hosts(PODS[:2]), pending=PODS[2:], now=1e6)
    assert run.did(steps.Restart) == []
    assert "acko.io/allow-data-loss" in run.last.outcome.message


def test_a_pod_that_tolerates_the_cordon_stays():
    wanted = on_files(storage=ROTATING, podSpec={"tolerations": [{"operator": "Exists"}]})
    run = drive(running(wanted), wanted, nodes=hosts(PODS, cordoned=PODS[2:]))
    assert (run.reason, run.did(steps.Restart)) == ("Done", [])


def test_a_revision_replaces_a_rack_that_is_all_down():
    world = running(cluster(rackConfig=revision("v1")))
    assert drive(world, cluster(rackConfig=revision("v2")), pending=OLD_PODS).reason == "Done"


def test_an_empty_namespace_with_one_copy_holds_up_no_revision_at_the_node_limit():
    def single(name):
        settings = config(namespace(factor=1))
        return cluster(size=5, rackConfig=revision(name), aerospikeConfig=settings)

    def emptied(facts):
        return replace(facts, namespaces=tuple(replace(n, objects=0) for n in facts.namespaces))

    assert drive(running(single("v1")), single("v2"), spoil=emptied).reason == "Done"
    assert drive(running(single("v1")), single("v2")).reason == "DataLossHeld"


def test_on_volumes_that_takes_the_users_word():
    world = running(on_files(rackConfig=revision("v1")))
    held = drive(world, on_files(rackConfig=revision("v2")), pending=OLD_PODS)
    assert (held.reason, held.did(steps.Shrink)) == ("DataLossHeld", [])
    allowed = on_files(rackConfig=revision("v2"), annotations=ALLOW_LOSS)
    assert drive(world, allowed, pending=OLD_PODS).reason == "Done"


def test_evictions_leave_the_minimum_cluster_size():
    def allowed(minimum):
        settings = config(namespace(factor=3), service={"min-cluster-size": minimum})
        wanted = cluster(size=4, maxUnavailable=2, aerospikeConfig=settings)
        return drive(running(wanted), wanted, passes=1).last.allowance.pods

    assert (allowed(2), allowed(3)) == (2, 1)
