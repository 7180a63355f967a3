import pytest
from msgspec.structs import replace

from controller.forecast.rollout import roll_out
from controller.observed.objects import Claim, ClaimRequest, ClaimStatus, Meta
from controller.plan import steps
from controller.plan.planner import plan
from controller.plan.state.claim_notes import ADOPTED, NODE, USED_BY
from tests.unit.api.builders import racks
from tests.unit.plan.driving import (
    ALLOW_LOSS,
    ROTATING,
    drive,
    hosts,
    on_files,
    only_claims_of,
    running,
)

LAST_TWO = ("db-0-2", "db-0-3")


def test_a_new_cluster_with_a_mistyped_namespace_wipes_nothing_unless_allowed():
    world = only_claims_of(running(on_files()))
    run = drive(world, on_files("tset", uid="second"))
    assert (run.reason, run.acts) == ("DataLossHeld", [])
    allowed = drive(world, on_files("tset", uid="second", annotations=ALLOW_LOSS))
    assert len(allowed.did(steps.OrderCleaning)) == 3


def test_a_new_cluster_with_smaller_files_cuts_none_short_unless_allowed():
    world, smaller = only_claims_of(running(on_files())), {"uid": "second", "filesize": 2**29}
    run = drive(world, on_files(**smaller))
    assert (run.reason, run.acts) == ("DataLossHeld", [])
    assert f"filesize to at least {2**30}" in run.last.outcome.message
    assert roll_out(world, on_files(**smaller, annotations=ALLOW_LOSS)).wait is None
    assert roll_out(world, on_files(**smaller)).wait is None


def test_smaller_files_are_held_while_no_server_runs():
    run = drive(
        running(on_files()), on_files(filesize=2**29), pending=["db-0-0", "db-0-1", "db-0-2"]
    )
    assert (run.reason, run.did(steps.Restart)) == ("DataLossHeld", [])


@pytest.mark.parametrize(("node", "reason"), [({NODE: "a"}, "DataLossHeld"), ({}, "Done")])
def test_a_claim_that_no_server_was_seen_on_has_data_if_its_pod_had_a_node(node, reason):
    world = only_claims_of(running(on_files()))
    claim = world.kubernetes.claims["data-db-0-2"]
    notes = replace(claim.metadata, annotations={USED_BY: "first", **node})
    world.kubernetes.claims["data-db-0-2"] = replace(claim, metadata=notes)
    assert drive(world, on_files(uid="second", size=2)).reason == reason


REVISED = {"rackConfig": racks({"id": 0, "revision": "v2"})}
RESHAPED = {
    "no revision": (REVISED, {}, "data-db-0-v2-0, data-db-0-v2-1, data-db-0-v2-2"),
    "fewer pods": ({"size": 4}, {"size": 2}, "data-db-0-2, data-db-0-3"),
    "another rack": (
        {"size": 2},
        {"size": 2, "rackConfig": racks({"id": 1})},
        "data-db-0-0, data-db-0-1",
    ),
}


@pytest.mark.parametrize(("was", "now", "left"), RESHAPED.values(), ids=RESHAPED.keys())
@pytest.mark.parametrize("way_out", ["restore", "delete", "allow"])
def test_a_new_cluster_that_would_leave_data_behind_is_held(was, now, left, way_out):
    earlier = running(on_files())
    assert roll_out(earlier, on_files(**was)).wait is None
    world = only_claims_of(earlier)
    run = drive(world, on_files(uid="second", **now))
    assert (run.reason, run.acts, world.kubernetes.sets) == ("DataLossHeld", [], {})
    assert f"would mount: {left}. " in run.last.outcome.message

    if way_out == "delete":
        for name in left.split(", "):
            del world.kubernetes.claims[name]
    fields = {"restore": was, "delete": now, "allow": now | {"annotations": ALLOW_LOSS}}[way_out]
    assert roll_out(world, on_files(uid="second", **fields)).wait is None


def test_the_claims_of_removed_pods_do_not_hold_a_new_cluster():
    earlier = running(on_files(size=4))
    assert roll_out(earlier, on_files(size=2)).wait is None
    assert len(earlier.kubernetes.claims) == 4
    assert roll_out(only_claims_of(earlier), on_files(uid="second", size=2)).wait is None


def test_a_new_cluster_gives_up_no_volume_that_it_has_not_seen_join():
    world = only_claims_of(running(on_files(size=4)))
    fields = {"uid": "second", "cascade": True, "storage": ROTATING}
    nodes = hosts(LAST_TWO, cordoned=LAST_TWO)
    drained = drive(world, on_files(size=4, **fields), pending=LAST_TWO, nodes=nodes)
    assert drained.did(steps.Restart) == []
    shrunk = drive(world, on_files(size=2, **fields), pending=LAST_TWO)
    assert (shrunk.reason, shrunk.did(steps.Shrink)) == ("DataLossHeld", [])


@pytest.mark.parametrize(
    ("edit", "reason"), [({"paused": True}, "Paused"), ({"size": 2}, "DataLossHeld")]
)
def test_turning_cascade_delete_off_does_not_wait_and_turning_it_on_does(edit, reason):
    world = running(on_files(factor=1, cascade=True))

    def owned():
        return [bool(c.metadata.owner_references) for c in world.kubernetes.claims.values()]

    assert owned() == [True] * 3
    for cascade in (False, True):
        assert drive(world, on_files(factor=1, cascade=cascade, **edit)).reason == reason
        assert owned() == [False] * 3


def test_turning_cascade_delete_off_reaches_the_claim_of_a_pod_that_is_not_there():
    world, kept = running(on_files(cascade=True)), on_files(cascade=False)
    del world.kubernetes.pods["db-0-2"]
    chores = plan(world.picture(kept)).chores
    disowned = [
        c.claim.name for c in chores if isinstance(c, steps.PatchClaim) and c.owned is False
    ]
    assert sorted(disowned) == ["data-db-0-0", "data-db-0-1", "data-db-0-2"]


@pytest.mark.parametrize("cascade", [True, False])
@pytest.mark.parametrize("rack", [1, 2], ids=["in the manifest", "removed"])
def test_a_claim_whose_pod_came_and_went_unseen_follows_cascade_delete(cascade, rack):
    world = running(on_files(cascade=cascade, rackConfig=racks({"id": 1})))
    [template] = world.kubernetes.sets["db-1"].claim_templates
    labels = {**template.metadata.labels, "acko.io/rack": str(rack)}
    stray = f"data-db-{rack}-3"
    world.kubernetes.create_claim(
        stray, replace(template, metadata=replace(template.metadata, labels=labels))
    )
    run = drive(world, on_files(cascade=cascade, rackConfig=racks({"id": 1})))
    assert (run.reason, stray in world.kubernetes.claims) == ("Done", not cascade)


def test_an_allowed_loss_wipes_no_volume_that_can_return():
    wanted = on_files(size=4, annotations=ALLOW_LOSS, rackConfig=racks({"id": 1}, {"id": 2}))
    world = running(wanted)
    del world.kubernetes.sets["db-2"]
    world.kubernetes.follow_sets()
    run = drive(world, wanted)
    assert (run.reason, run.did(steps.ReleaseClaims | steps.OrderCleaning)) == ("Done", [])


def test_dropping_a_namespace_is_held_while_its_only_pod_is_down():
    world = running(on_files(size=1, factor=1))
    edit = on_files(size=1, factor=1)
    moved = edit.racks[0].config["namespaces"][0] | {"name": "other"}
    moved["storage-engine"] = moved["storage-engine"] | {"files": ["/opt/aerospike/other.dat"]}
    rack = replace(edit.racks[0], config=edit.racks[0].config | {"namespaces": [moved]})
    run = drive(world, replace(edit, racks=(rack,)), pending=["db-0-0"])
    assert (run.reason, run.did(steps.Restart)) == ("DataLossHeld", [])
    assert "drops namespace test" in run.last.outcome.message


@pytest.mark.parametrize(("notes", "deleted"), [({}, 1), ({ADOPTED: "true"}, 0)])
def test_an_unbound_claim_of_another_class_is_replaced_only_if_we_made_it(notes, deleted):
    world = running(on_files())
    meta, request = (
        Meta(name="data-db-0-3", annotations=notes),
        ClaimRequest(storage_class_name="x"),
    )
    world.kubernetes.claims[meta.name] = Claim(metadata=meta, spec=request)
    assert len(drive(world, on_files(size=4), passes=3).did(steps.DeleteUnboundClaim)) == deleted


def test_a_kept_claim_of_another_class_is_not_reused():
    world = running(on_files())
    meta = Meta(name="data-db-0-3", annotations={"acko.io/volume-state": "stale"})
    world.kubernetes.claims[meta.name] = Claim(
        metadata=meta, spec=ClaimRequest(storage_class_name="x"), status=ClaimStatus(phase="Bound")
    )
    run = drive(world, on_files(size=4))
    assert (run.reason, run.did(steps.Grow)) == ("ClaimRetained", [])
