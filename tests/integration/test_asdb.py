"""The asdb.aerospike.com/v1 group, alone and beside acko.io or another operator.

EXTRA_MANIFESTS may name a directory with pairs of `*-before.yaml` and `*-after.yaml` to try.
"""

import os
from pathlib import Path

import pytest
import yaml

from controller.model.dialect import ACKO, ASDB
from tests.integration.enterprise import (
    asdb_manifest,
    assert_nothing_lost,
    assert_stopped_one_by_one_when_settled,
    enterprise_manifest,
    messages,
    put_secret,
    start_with_records,
)
from tests.sandbox.manifests import IMAGE, cluster_manifest


def names(sandbox, kind, namespace):
    return sorted(item["metadata"]["name"] for item in sandbox.api.list(kind, namespace))


def test_names_labels_and_status_are_spelt_as_that_api_does(sandbox, namespace, clusters):
    cluster = clusters.create(asdb_manifest())
    stored = cluster.wait_completed()
    status = stored["status"]

    assert cluster.pod_names() == ["db-0-0", "db-0-1"]
    assert names(sandbox, "Service", namespace) == ["db"]
    assert names(sandbox, "PodDisruptionBudget", namespace) == ["db"]
    assert names(sandbox, "PersistentVolumeClaim", namespace) == ["data-db-0-0", "data-db-0-1"]
    assert "db-0" in names(sandbox, "ConfigMap", namespace)
    assert status["selector"] == "aerospike.com/cr=db,app=aerospike-cluster"
    pods = sandbox.api.list("Pod", namespace, f"{status['selector']},aerospike.com/rack-id=0")
    assert len({pod["spec"]["nodeName"] for pod in pods}) == 2

    assert stored["spec"] == asdb_manifest()["spec"]
    assert (status["size"], status["image"]) == (2, IMAGE)
    assert status["storage"] == stored["spec"]["storage"]
    for pod in pods:
        name = pod["metadata"]["name"]
        node = sandbox.api.get("Node", pod["spec"]["nodeName"])
        address = {entry["type"]: entry["address"] for entry in node["status"]["addresses"]}
        reported = status["pods"][name]
        assert reported["hostInternalIP"] == address["InternalIP"]
        assert reported["hostExternalIP"] == address["ExternalIP"]
        claim = sandbox.api.get("PersistentVolumeClaim", f"data-{name}", cluster.namespace)
        assert reported["initializedVolumes"] == [f"data@{claim['metadata']['uid']}"]
        assert reported["aerospikeConfigHash"]
        assert reported["aerospike"] == {
            "clusterName": "db",
            "nodeID": cluster.pod(name).server.node_id,
            "rackID": 0,
            "accessEndpoints": [f"{address['InternalIP']}:3000"],
            "alternateAccessEndpoints": [f"{address['ExternalIP']}:3000"],
        }
    cluster.wait_until(lambda: messages(cluster, "RackCreated"))

    cluster.data.write("test", 64)
    cluster.data.hold_migrations()
    cluster.scale(3)
    growing = cluster.wait_reason("Migrating")["status"]
    assert (growing["phase"], growing["size"]) == ("InProgress", 2)
    cluster.data.release_migrations()
    assert cluster.wait_completed()["status"]["size"] == 3


def test_a_namesake_in_the_other_group_waits_for_the_name(sandbox, namespace, clusters):
    first = clusters.create(cluster_manifest(size=1, replication_factor=1))
    first.wait_completed()
    pods = first.pod_uids()

    second = clusters.create(asdb_manifest(persistent=False))
    status = second.wait_reason("NameConflict")["status"]
    assert status["phase"] == "Error"
    assert ACKO.group in status["phaseReason"]
    assert first.pod_uids() == pods
    assert first.status()["phase"] == "Completed"

    first.delete()
    second.wait_completed()
    assert [pod["metadata"]["labels"]["aerospike.com/cr"] for pod in second.pods()] == ["db"] * 2


@pytest.mark.slow
def test_a_group_that_is_not_served_is_not_even_read(sandbox, namespace, clusters, start_operator):
    ignored = clusters.create(asdb_manifest("theirs"))
    start_operator("--api-groups", ACKO.group)
    clusters.create(cluster_manifest("ours", size=1, replication_factor=1)).wait_completed()

    assert ignored.status() == {}
    assert names(sandbox, "StatefulSet", namespace) == ["ours-0"]


def peer_objects(owner):
    """What another operator leaves: its labels and owner references, and none of ours."""
    labels = ASDB.selector("db") | {"aerospike.com/rack-id": "0"}
    reference = {key: owner[key] for key in ("apiVersion", "kind")}
    reference |= {"name": "db", "uid": owner["metadata"]["uid"], "controller": True}
    metadata = {"labels": labels, "ownerReferences": [reference]}
    claim = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "2Gi"}}}
    mount = {"name": "data", "mountPath": "/opt/aerospike"}
    container = {"name": "server", "image": IMAGE, "volumeMounts": [mount]}
    yield {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"name": "db-0", **metadata},
        "spec": {
            "replicas": 1,
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container]}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        },
    }
    yield {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "db-0", **metadata}}


@pytest.mark.slow
def test_another_operators_cluster_is_left_as_it_is(sandbox, namespace, clusters, start_operator):
    manifest = asdb_manifest()
    manifest["spec"]["storage"]["filesystemVolumePolicy"] = {"initMethod": "deleteFiles"}
    cluster = clusters.create(manifest)
    for item in peer_objects(cluster.get()):
        sandbox.api.create(item, namespace)
    # The other operator goes by this list to know that it must not clean the volume again.
    theirs = {"size": 1, "pods": {"db-0-0": {"initializedVolumes": ["data"]}}}
    sandbox.api.patch(cluster.kind, "db", {"status": theirs}, namespace, "status")
    cluster.wait_until(
        lambda: sandbox.api.list("Pod", namespace)[0]["status"]["phase"] == "Running"
    )

    start_operator()
    status = cluster.wait_reason("ManagedByAnotherOperator")["status"]
    assert "db-0" in status["phaseReason"]
    cluster.edit({"spec": {"size": 3}})
    status = cluster.wait_for(lambda found: found["status"]["observedGeneration"] == 2)["status"]

    assert status["reason"] == "ManagedByAnotherOperator"
    assert {key: status[key] for key in theirs} == theirs
    written = {(write.resource, write.subresource) for write in cluster.writes()}
    assert written <= {("aerospikeclusters", "status"), ("events", "")}
    assert sandbox.storage.cleanings(namespace) == {}

    # Moving over: a new cluster of that name takes the old one's claims as they are.
    [claim] = sandbox.api.list("PersistentVolumeClaim", namespace)
    cluster.delete()
    cluster.wait_until(lambda: not sandbox.api.list("Pod", namespace))
    cluster.wait_until(lambda: "db-0" not in names(sandbox, "ConfigMap", namespace))
    clusters.create(manifest).wait_completed()
    assert cluster.claims()[0]["metadata"]["uid"] == claim["metadata"]["uid"]
    assert list(sandbox.storage.cleanings(namespace)) == ["data-db-0-1"]


def on_block_device(rack, size):
    """Security is on and there are no users, so the server's default account is all there is."""
    manifest = enterprise_manifest(config={"security": {}})
    spec = manifest["spec"]
    spec["aerospikeConfig"]["namespaces"][0]["storage-engine"] = {"devices": ["/dev/records"]}
    storage = spec.pop("storage")
    claim = {"storageClass": "fixed", "volumeMode": "Block", "size": size}
    storage["volumes"].append(
        {
            "name": "records",
            "source": {"persistentVolume": claim},
            "aerospike": {"path": "/dev/records"},
        }
    )
    storage["blockVolumePolicy"] = {"initMethod": "dd", "cascadeDelete": True}
    spec["rackConfig"] = {"namespaces": ["test"], "racks": [rack | {"storage": storage}]}
    return manifest


@pytest.mark.slow
def test_larger_disks_by_a_new_revision_and_then_a_new_rack(sandbox, namespace, clusters):
    cluster = start_with_records(clusters, on_block_device({"id": 7, "revision": "a"}, "2Gi"))
    assert any("default account" in text for text in messages(cluster, "ValidationWarning"))

    for rack, size, pods in (
        ({"id": 7, "revision": "b"}, "4Gi", ["db-7-b-0", "db-7-b-1"]),
        ({"id": 8}, "6Gi", ["db-8-0", "db-8-1"]),
    ):
        cluster.edit({"spec": on_block_device(rack, size)["spec"]})
        cluster.wait_completed(90)
        assert cluster.pod_names() == pods
        assert_nothing_lost(cluster)
        assert {
            claim["metadata"]["name"]: claim["spec"]["resources"]["requests"]["storage"]
            for claim in cluster.claims()
            if claim["spec"]["volumeMode"] == "Block"
            if "deletionTimestamp" not in claim["metadata"]
        } == {f"records-{pod}": size for pod in pods}
    assert_stopped_one_by_one_when_settled(cluster)
    assert names(sandbox, "StatefulSet", namespace) == ["db-8"]


@pytest.mark.slow
@pytest.mark.skipif(
    "EXTRA_MANIFESTS" not in os.environ, reason="EXTRA_MANIFESTS names no directory"
)
@pytest.mark.parametrize(
    ("pair", "pods"),
    [
        ("revision", ["aerocluster-1-v2-0", "aerocluster-1-v2-1"]),
        ("replacement", ["aerocluster-2-0", "aerocluster-2-1"]),
    ],
)
def test_extra_pairs_run_as_printed(sandbox, namespace, clusters, nodes, pair, pods):
    directory = Path(os.environ["EXTRA_MANIFESTS"])
    files = [next(directory.rglob(f"*{pair}-{when}.yaml"), None) for when in ("before", "after")]
    if None in files:
        pytest.skip(f"EXTRA_MANIFESTS has no {pair} pair")
    before, after = (yaml.safe_load(file.read_text()) for file in files)
    [rack] = before["spec"]["rackConfig"]["racks"]
    for _ in range(2 * before["spec"]["size"]):
        nodes.add(zone=rack["zone"])
    for volume in rack["storage"]["volumes"]:
        if secret := volume["source"].get("secret"):
            put_secret(sandbox, namespace, secret["secretName"], {"features.conf": "a key"})

    cluster = start_with_records(clusters, before)
    sandbox.api.apply(after, namespace)
    cluster.wait_completed(90)

    assert cluster.pod_names() == pods
    assert_nothing_lost(cluster)
    assert_stopped_one_by_one_when_settled(cluster)
