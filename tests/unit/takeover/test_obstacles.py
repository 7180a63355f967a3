"""What stands in the way of a takeover or a rollback, and how the old operator is noticed."""

from pathlib import Path

import pytest

from controller.model.dialect import KIND
from controller.takeover.differences import list_differences
from controller.takeover.handing_back import racks_without_a_set, rollback_obstacles
from controller.takeover.obstacles import list_obstacles
from controller.takeover.peers import PEERS
from controller.takeover.presence import is_renewed, webhooks_of
from controller.takeover.record import UnreadableRecord, read_record
from tests.unit.takeover.objects import ACKO_PEER, AKO_PEER, Objects, taken_over

RESTART = {"operations": [{"id": "once", "kind": "PodRestart"}]}
UNREADY = {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}
DATA = {"name": "data", "aerospike": {"path": "/opt/aerospike/data"}}
ON_CLAIM = {"source": {"persistentVolume": {"size": "1Gi", "storageClass": "standard"}}}
IN_INIT = {"initContainers": [{"containerName": "aerospike-init", "path": "/opt/aerospike/data"}]}


def edited(**spec):
    return KIND, "db", {"spec": spec}


def rolled_out(**spec):
    """An edit that ACKO's status has as applied."""
    return KIND, "db", {"spec": spec, "status": {"appliedSpec": spec}}


def in_status(**status):
    return KIND, "db", {"status": status}


CASES = {
    "a resize": (ACKO_PEER, edited(size=4), "has not rolled out"),
    "a config edit": (
        AKO_PEER,
        edited(aerospikeConfig={"service": {"proto-fd-max": 16000}}),
        "has not rolled out",
    ),
    "never rolled out": (ACKO_PEER, in_status(appliedSpec=None), "has ever rolled it out"),
    "an operation that has not begun": (AKO_PEER, edited(**RESTART), "once has not finished"),
    "an operation under way": (
        ACKO_PEER,
        (
            KIND,
            "db",
            {
                "spec": RESTART,
                "status": {"appliedSpec": RESTART, "operationStatus": {"phase": "InProgress"}},
            },
        ),
        "once has not finished",
    ),
    "in mid revision": (
        AKO_PEER,
        edited(rackConfig={"racks": [{"id": 1}, {"id": 2, "revision": "v2"}]}),
        "db-2-v1 is not one of the spec's racks",
    ),
    "a revision that is in no name": (
        ACKO_PEER,
        rolled_out(rackConfig={"racks": [{"id": 1}, {"id": 2, "revision": "v1"}]}),
        "db-2-v1 does not exist",
    ),
    "more replicas": (
        AKO_PEER,
        ("StatefulSet", "db-1", {"spec": {"replicas": 3}}),
        "has 3 replicas",
    ),
    "a stranger's StatefulSet": (
        AKO_PEER,
        ("StatefulSet", "db-1", {"metadata": {"ownerReferences": []}}),
        "not one that AKO made",
    ),
    "other claims": (
        ACKO_PEER,
        ("StatefulSet", "db-1", {"spec": {"volumeClaimTemplates": []}}),
        "claim templates of db-1 differ",
    ),
    "an unready pod": (AKO_PEER, ("Pod", "db-1-1", UNREADY), "db-1-1 is not ready"),
    "a pod that awaits its turn": (
        ACKO_PEER,
        ("Pod", "db-2-0", {"metadata": {"annotations": {"acko.io/config-hash": "older"}}}),
        "db-2-0 runs another spec",
    ),
    "a field that only we act on": (
        ACKO_PEER,
        rolled_out(k8sNodeBlockList=[f"node{s}{n}" for n in range(4) for s in ("", "-")]),
        "would be restarted (NodeBlocked)",
    ),
    "a wipe that is due": (
        AKO_PEER,
        in_status(pods={"db-1-0": {"dirtyVolumes": ["data"]}}),
        "yet to wipe the volumes data of db-1-0",
    ),
    "no node id": (AKO_PEER, in_status(pods={"db-2-v1-0": None}), "node ids of db-2-v1"),
    "a volume that each reboot empties": (
        ACKO_PEER,
        rolled_out(storage={"volumes": [DATA | ON_CLAIM | IN_INIT]}),
        "would empty it at each reboot",
    ),
    "a pod that has a reverted edit": (
        AKO_PEER,
        in_status(pods={"db-1-1": {"aerospikeConfigHash": "newer"}}),
        "db-1-1 runs another spec",
    ),
    "a roll that was reverted while paused": (
        AKO_PEER,
        in_status(phase="InProgress"),
        "AKO had not finished",
    ),
    "the same, after a refusal of ours": (
        AKO_PEER,
        in_status(phase="InProgress", reason="TakeoverRefused"),
        "AKO had not finished",
    ),
    "a load balancer that only we would make": (
        ACKO_PEER,
        rolled_out(seedsFinderServices={"loadBalancer": {"port": 3000}}),
        "would create the LoadBalancer Service db-lb",
    ),
    "a Service that would move": (
        ACKO_PEER,
        ("Service", "db-1-0-pod", {"spec": {"type": "NodePort"}}),
        "db-1-0-pod would get another type",
    ),
}


@pytest.mark.parametrize("peer", PEERS.values(), ids=lambda peer: peer.name)
def test_a_cluster_as_the_peer_made_it_has_no_obstacle(peer):
    objects = Objects(peer)
    assert list_obstacles(objects.estate, objects.cluster) == []


@pytest.mark.parametrize(("peer", "change", "words"), CASES.values(), ids=CASES.keys())
def test_obstacle(peer, change, words):
    objects = Objects(peer)
    objects.patch(*change)
    assert words in " ".join(list_obstacles(objects.estate, objects.cluster))


def test_differences_name_what_changes_and_the_racks_that_it_is_limited_to():
    objects = Objects(ACKO_PEER)
    objects.patch("StatefulSet", "db-2", {"spec": {"template": {"spec": {"hostNetwork": True}}}})
    larger = {"source": {"persistentVolume": {"size": "2Gi"}}}
    objects.patch(*rolled_out(storage={"volumes": [DATA | larger]}))
    assert {
        "aerospike-server: no livenessProbe",
        "hostNetwork false, in place of true (rack 2)",
        "the claims of data grow from 1Gi to 2Gi at once",
    } <= set(list_differences(objects.estate, objects.cluster))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (edited(image="aerospike:ce-8.1.1.2"), "have changed since the takeover"),
        (edited(rackConfig={"racks": [{"id": 1}]}), "have changed since the takeover"),
        (edited(size=4), "still being added or removed"),
    ],
)
def test_a_rollback_needs_what_the_saved_objects_describe(change, words):
    objects = taken_over(ACKO_PEER)
    record = objects.estate.record
    assert list(rollback_obstacles(objects.estate, record, objects.cluster)) == []
    objects.patch(*change)
    assert words in " ".join(rollback_obstacles(objects.estate, record, objects.cluster))


def test_a_record_that_is_damaged_or_anothers_is_named_as_such():
    with pytest.raises(UnreadableRecord, match="missing or damaged"):
        read_record({"data": {"takeover.json": '{"format": 2}'}}, "uid")
    with pytest.raises(UnreadableRecord, match="earlier cluster"):
        read_record(taken_over(AKO_PEER).all["ConfigMap", "db-takeover"], "another")


def test_webhooks_of_one_name_are_told_apart_by_their_api_group():
    def configuration(name, group):
        return {"webhooks": [{"name": name, "rules": [{"apiGroups": [group]}]}]}

    akos = configuration("vaerospikecluster.kb.io", "asdb.aerospike.com")
    ackos = configuration("vaerospikecluster.kb.io", "acko.io")
    ours = configuration("clusters.operator.acko.io", "acko.io")
    assert webhooks_of(ACKO_PEER, [akos, ackos, ours, {}]) == [ackos]


@pytest.mark.parametrize(
    ("holder", "now", "renewed"), [("old", 19, True), ("old", 21, False), ("", 1, False)]
)
def test_a_lease_counts_until_it_lapses_or_is_released(holder, now, renewed):
    spec = {"leaseDurationSeconds": 15, "renewTime": "1970-01-01T00:00:00.000000Z"}
    assert is_renewed({"spec": spec | {"holderIdentity": holder}}, now) is renewed


def test_the_chart_lets_the_operator_see_each_peers_lease():
    rules = (Path(__file__).parents[3] / "deploy/chart/templates/_rules.tpl").read_text()
    assert all(peer.lease in rules for peer in PEERS.values())


def test_node_ports_that_the_servers_would_have_to_advertise_are_in_the_way():
    objects = Objects(ACKO_PEER)
    objects.all = {key: found for key, found in objects.all.items() if not key[1].endswith("-pod")}
    network = {"accessType": "hostInternal"}
    objects.patch(*rolled_out(podService=None, aerospikeNetworkPolicy=network))
    obstacles = list_obstacles(objects.estate, objects.cluster)
    assert "would create the NodePort Service db-1-0-pod" in " ".join(obstacles)


def test_an_object_that_only_we_would_make_is_announced():
    objects = Objects(ACKO_PEER)
    objects.patch(*rolled_out(networkPolicyConfig={"enabled": True}))
    differences = list_differences(objects.estate, objects.cluster)
    assert any(line.startswith("a new NetworkPolicy") for line in differences)


def test_a_rack_without_its_statefulset_keeps_the_peer_from_starting():
    objects = Objects(AKO_PEER)
    assert racks_without_a_set(objects.estate) == []
    del objects.all["StatefulSet", "db-2-v1"]
    assert racks_without_a_set(objects.estate) == ["db-2-v1"]
    del objects.all["Pod", "db-2-v1-0"]
    assert racks_without_a_set(objects.estate) == ["db-2-v1"]
