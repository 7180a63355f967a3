"""The writes of a takeover and of a rollback, and the guard's word on them."""

import itertools

import pytest

from controller.model.dialect import KIND
from controller.plan.ledger.encoding import decode_ledger
from controller.plan.safety.guard import guard
from controller.plan.steps import TakeOver
from controller.resources import contract
from controller.takeover.estate import annotations_of, labels_of
from controller.takeover.handing_over import lacks_a_set
from controller.takeover.peers import PEERS
from tests.unit.takeover.objects import ACKO_PEER, AKO_PEER, CLAIM, Objects, taken_over

both_peers = pytest.mark.parametrize("peer", PEERS.values(), ids=lambda peer: peer.name)


def begun(peer, until):
    """Play a takeover up to and including the first write of this verb and kind."""
    objects = Objects(peer)
    next(move for move in objects.take_over() if (move.verb, move.kind) == until)
    return objects


def as_the_peer_sees(objects):
    return {
        key: (labels_of(found), annotations_of(found), found.get("spec"), found.get("data"))
        for key, found in objects.all.items()
    }


@both_peers
def test_the_record_comes_first_and_the_finalizer_last(peer):
    objects = Objects(peer)
    moves = list(objects.take_over())
    assert (moves[0].name, moves[0].act.begins) == ("db-takeover", True)
    assert (moves[-1].kind, moves[-1].body["metadata"]["finalizers"]) == (KIND, [])
    assert "delete" not in {move.verb for move in moves}
    assert [m.verb for m in moves if m.kind == "StatefulSet"] == ["orphan", "apply"] * 2
    assert [s["spec"]["replicas"] for s in objects.of("StatefulSet").values()] == [2, 1]


@both_peers
def test_what_an_inherited_pod_reads_stays_as_it_was(peer):
    before, after = Objects(peer), taken_over(peer)
    assert before.of("ConfigMap").items() <= after.of("ConfigMap").items()
    for name, pod in before.of("Pod").items():
        assert annotations_of(pod).items() <= annotations_of(after.all["Pod", name]).items()
    assert all(member.current and member.inherited for member in after.situation.members)


@both_peers
def test_a_rollback_after_any_write_restores_everything(peer):
    original = Objects(peer)
    for count in range(1, len(list(Objects(peer).take_over())) + 1):
        objects = Objects(peer)
        list(itertools.islice(objects.take_over(), count))
        objects.give_back()
        assert as_the_peer_sees(objects) == as_the_peer_sees(original)
        assert objects.estate.finalizers == [peer.finalizer]
        assert objects.estate.status["pods"].keys() == original.estate.status["pods"].keys()
        for name, entry in original.estate.status["pods"].items():
            marks = sorted(objects.estate.entry_of(name).get("initializedVolumes", ()))
            assert marks == sorted(entry.get("initializedVolumes", ()))


def test_a_cluster_without_statefulsets_is_ours_only_if_no_peer_has_run_it():
    objects = Objects(AKO_PEER)
    del objects.all["StatefulSet", "db-1"], objects.all["StatefulSet", "db-2-v1"]
    assert objects.estate.state == "theirs"
    objects.patch(KIND, "db", {"status": None})
    assert objects.estate.state == "ours"


def test_a_cluster_without_the_finalizer_gets_it_first():
    objects = Objects(ACKO_PEER)
    objects.patch(KIND, "db", {"metadata": {"finalizers": ["example.com/other"]}})
    moves = list(objects.take_over())
    assert moves[0].body["metadata"]["finalizers"] == ["example.com/other", ACKO_PEER.finalizer]
    assert objects.estate.finalizers == ["example.com/other"]


def test_claims_of_pods_and_racks_that_have_gone_become_stale():
    objects = Objects(ACKO_PEER)
    for name in ("data-db-1-2", "data-db-7-0", "unrelated"):
        objects.copy_of(CLAIM, "data-db-1-0", name)
    list(objects.take_over())
    claims = objects.of(CLAIM)
    stale = {n for n, c in claims.items() if annotations_of(c).get(contract.VOLUME_STATE)}
    assert stale == {"data-db-1-2", "data-db-7-0"}
    assert labels_of(claims["data-db-7-0"])["acko.io/rack"] == "7"
    assert contract.CLUSTER not in labels_of(claims["unrelated"])


def test_a_service_that_we_would_not_build_is_not_ours_to_delete():
    objects = Objects(ACKO_PEER)
    objects.copy_of("Service", "db-1-0-pod", "db-extra")
    list(objects.take_over())
    unlabelled = [
        n for n, s in objects.of("Service").items() if contract.CLUSTER not in labels_of(s)
    ]
    assert unlabelled == ["db-extra"]


def test_an_operation_that_the_peer_has_run_is_not_run_again():
    objects = Objects(AKO_PEER)
    operations = {"operations": [{"id": "once", "kind": "PodRestart"}]}
    objects.patch(KIND, "db", {"spec": operations, "status": operations})
    list(objects.take_over())
    assert decode_ledger(objects.estate.status["progress"]).finished_operations == ("once",)


def test_an_edit_halfway_reaches_no_template():
    objects = begun(ACKO_PEER, ("orphan", "StatefulSet"))
    assert lacks_a_set(objects.estate)
    objects.patch(KIND, "db", {"spec": {"size": 2, "image": "aerospike:ce-8.1.1.2"}})
    list(objects.take_over())
    assert objects.of("StatefulSet") == taken_over(ACKO_PEER).of("StatefulSet")


def test_a_pod_that_is_replaced_or_lost_halfway_keeps_its_place():
    objects = begun(AKO_PEER, ("orphan", "StatefulSet"))
    objects.all["Pod", "db-1-0"] = Objects(AKO_PEER).all["Pod", "db-1-0"]
    del objects.all["Pod", "db-1-1"]
    assert next(objects.take_over()).name == "db-1-0"
    list(objects.take_over())
    assert objects.all["StatefulSet", "db-1"]["spec"]["replicas"] == 2


@pytest.mark.parametrize(
    ("act", "words"),
    [
        (TakeOver(swaps="db-1", replicas=1), "would delete db-1-1"),
        (TakeOver(swaps="db-1", replicas=2), "would adopt db-1-0, db-1-1"),
        (TakeOver(outdates="data-db-1-0"), "db-1-0 uses it"),
        (TakeOver(ends=True), "would adopt"),
    ],
)
def test_the_guard_holds_a_write_that_would_cost_a_pod_or_a_volume(act, words):
    verdict = guard(Objects(AKO_PEER).situation, act)
    assert verdict.held
    assert words in verdict.message


def test_the_guard_lets_it_neither_begin_unheard_nor_end_early():
    assert not guard(Objects(AKO_PEER).situation, TakeOver(begins=True)).held
    halfway = begun(AKO_PEER, ("apply", "StatefulSet"))
    assert "db-2-v1-0 would be left" in guard(halfway.situation, TakeOver(ends=True)).message


def test_a_rollback_keeps_the_marks_of_a_pod_that_is_away():
    objects = begun(AKO_PEER, ("orphan", "StatefulSet"))
    before = objects.estate.entry_of("db-1-1")
    del objects.all["Pod", "db-1-1"]
    objects.patch(KIND, "db", {"status": {"pods": {"db-1-1": None}}})
    objects.give_back()
    after = objects.estate.entry_of("db-1-1")
    assert sorted(after["initializedVolumes"]) == sorted(before["initializedVolumes"])
    assert after["image"] == before["image"]


def test_a_rollback_halfway_deletes_no_pod_that_was_added_by_hand():
    objects = begun(AKO_PEER, ("orphan", "StatefulSet"))
    objects.copy_of("Pod", "db-1-1", "db-1-2")
    objects.give_back()
    assert objects.all["StatefulSet", "db-1"]["spec"]["replicas"] == 3
