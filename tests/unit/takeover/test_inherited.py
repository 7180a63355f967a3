"""How the planner and status treat the pods of a cluster that has been taken over."""

from datetime import UTC, datetime

import msgspec
import pytest
from msgspec import structs

from controller.model.dialect import KIND
from controller.observed.objects import decode_config_map
from controller.plan.pods.gates import gate_chores
from controller.plan.rollout.needs import NeedsRestart, list_needs
from controller.plan.rollout.racks import factor_chores
from controller.plan.state.inherited import PATIENCE, as_taken_over
from controller.plan.state.members import node_id_of
from controller.plan.state.situation import Situation
from controller.reconcile.status.pods import pod_statuses
from controller.resources import contract
from controller.takeover.outlook import picture_of
from tests.unit.takeover.objects import ACKO_PEER, AKO_PEER, CLAIM, taken_over

LIVE_EDIT = {
    "enableDynamicConfigUpdate": True,
    "aerospikeConfig": {"service": {"proto-fd-max": 16000}},
}


def situation_of(objects, now=0, **ledger):
    """As an ordinary pass has it: from today's spec, and with the ConfigMaps."""
    picture = picture_of(objects.estate, objects.cluster, now)
    config_maps = {
        name: decode_config_map(msgspec.json.encode(found))
        for name, found in objects.of("ConfigMap").items()
    }
    cluster = as_taken_over(picture.cluster, picture.sets, config_maps)
    ledger = structs.replace(picture.ledger, **ledger)
    return Situation(
        structs.replace(picture, cluster=cluster, config_maps=config_maps, ledger=ledger)
    )


def stop_server(objects, pod, init_exit=0):
    def ended(name, code):
        return [{"name": name, "state": {"terminated": {"exitCode": code}}}]

    since = datetime.fromtimestamp(1000, UTC).isoformat()
    status = {
        "conditions": [{"type": "Ready", "status": "False", "lastTransitionTime": since}],
        "containerStatuses": ended("aerospike-server", 137),
        "initContainerStatuses": ended("aerospike-init", init_exit),
    }
    objects.patch("Pod", pod, {"status": status})


def test_an_edit_that_others_take_live_replaces_them():
    objects = taken_over(AKO_PEER)
    assert list_needs(situation_of(objects)) == {}
    objects.patch(KIND, "db", {"spec": LIVE_EDIT})
    situation = situation_of(objects)
    assert all(member.settings for member in situation.members)
    assert list(list_needs(situation).values()) == [NeedsRestart(reason="ConfigChanged")] * 3


def test_another_replication_factor_replaces_them_once_it_is_in_force():
    situation = situation_of(taken_over(ACKO_PEER), factors={"test": 3})
    assert list(factor_chores(situation)) == []
    assert list(list_needs(situation).values()) == [NeedsRestart(reason="ConfigChanged")] * 3


@pytest.mark.parametrize(
    ("init_exit", "seconds", "replaced"), [(0, 5, False), (2, 5, True), (0, PATIENCE + 1, True)]
)
def test_one_that_is_down_is_replaced_only_if_it_cannot_start(init_exit, seconds, replaced):
    objects = taken_over(AKO_PEER)
    stop_server(objects, "db-1-0", init_exit)
    assert ("db-1-0" in list_needs(situation_of(objects, now=1000 + seconds))) is replaced


def test_one_with_a_damaged_note_is_replaced():
    objects = taken_over(ACKO_PEER)
    objects.patch("Pod", "db-1-0", {"metadata": {"annotations": {contract.INHERITED: "{"}}})
    assert list(list_needs(situation_of(objects))) == ["db-1-0"]


def test_the_peers_open_gate_stands_until_the_server_restarts():
    objects = taken_over(ACKO_PEER)
    assert list(gate_chores(situation_of(objects))) == []
    [server] = objects.all["Pod", "db-1-0"]["status"]["containerStatuses"]
    objects.patch(
        "Pod", "db-1-0", {"status": {"containerStatuses": [server | {"restartCount": 1}]}}
    )
    assert [(c.pod.name, c.open) for c in gate_chores(situation_of(objects))] == [("db-1-0", False)]


def test_status_keeps_what_akos_init_container_reads_whatever_becomes_of_the_claims():
    objects = taken_over(AKO_PEER)
    theirs = objects.estate.entry_of("db-2-v1-0")
    stop_server(objects, "db-2-v1-0")
    del objects.all[CLAIM, "work-db-2-v1-0"]
    stale = {"metadata": {"annotations": {contract.VOLUME_STATE: contract.STALE}}}
    objects.patch(CLAIM, "data-db-2-v1-0", stale)

    ours = pod_statuses(situation_of(objects), {})["db-2-v1-0"]
    assert sorted(ours["initializedVolumes"]) == sorted(theirs["initializedVolumes"])
    assert "dirtyVolumes" not in ours
    assert ours["aerospike"]["nodeID"] == theirs["aerospike"]["nodeID"]
    for key in ("image", "aerospikeConfigHash", "networkPolicyHash", "podSpecHash"):
        assert ours[key] == theirs[key]


def test_a_rack_keeps_its_node_ids_and_names_if_either_of_its_objects_is_deleted():
    situation = situation_of(taken_over(AKO_PEER))
    picture, plain = situation.picture, taken_over(AKO_PEER).cluster
    assert node_id_of(plain, picture.sets["db-2-v1"], 3) == "2B3"
    for left in ((picture.sets, {}), ({}, picture.config_maps)):
        assert as_taken_over(plain, *left) == situation.cluster != plain
    assert as_taken_over(plain, {}, {}) is plain
