"""Claims: when they are cleaned, grown, replaced, kept and deleted."""

import pytest

from tests.integration.loaded import (
    NEW_IMAGE,
    assert_intact,
    claim_uids,
    loaded,
    quick_manifest,
    racks,
    roll_out,
    stays_untouched,
)

DATA = "/opt/aerospike/data"


def volume(name="data", size="2Gi", storage_class="standard", path=DATA, **fields):
    claim = {"size": size, "storageClass": storage_class}
    if path.startswith("/dev/"):
        claim["volumeMode"] = "Block"
    return {
        "name": name,
        "source": {"persistentVolume": claim},
        "aerospike": {"path": path},
        **fields,
    }


def on_volumes(*volumes, size=3, policy=None, **fields):
    manifest = quick_manifest(size=size, persistent=True, **fields)
    manifest["spec"]["storage"] = {"volumes": list(volumes), **(policy or {})}
    path = volumes[0]["aerospike"]["path"]
    if path.startswith("/dev/"):
        [namespace] = manifest["spec"]["aerospikeConfig"]["namespaces"]
        namespace["storage-engine"] = {"type": "device", "devices": [path]}
    return manifest


def room(cluster, pod):
    reply = cluster.pod(pod).server.info("namespace/test")
    return int(dict(pair.split("=", 1) for pair in reply.split(";"))["data_total_bytes"])


def capacities(cluster):
    return {claim["status"]["capacity"]["storage"] for claim in cluster.claims()}


def test_only_flagged_claims_go_on_a_shrink_and_on_deletion(clusters):
    scratch = volume("scratch", path="/scratch", cascadeDelete=True)
    cluster = loaded(clusters, on_volumes(volume(), scratch))
    kept = {name: uid for name, uid in claim_uids(cluster).items() if name.startswith("data")}
    roll_out(cluster, size=2)
    cluster.wait_until(
        lambda: claim_uids(cluster).keys() == {*kept, "scratch-db-0-0", "scratch-db-0-1"}
    )
    assert "finalizers" not in cluster.get()["metadata"]
    cluster.delete()
    cluster.wait_until(lambda: claim_uids(cluster) == kept)


@pytest.mark.slow
def test_a_recreated_cluster_keeps_its_data_and_is_not_initialised_again(clusters, sandbox):
    manifest = on_volumes(volume(path="/dev/records", initMethod="dd"))
    manifest["spec"]["podSpec"]["podManagementPolicy"] = "OrderedReady"
    cluster = loaded(clusters, manifest)
    claims, cleanings = claim_uids(cluster), sandbox.storage.cleanings(cluster.namespace)
    assert {name: len(orders) for name, orders in cleanings.items()} == dict.fromkeys(claims, 1)

    cluster.delete()
    clusters.create(manifest).wait_completed()
    assert_intact(cluster)
    assert sandbox.storage.cleanings(cluster.namespace) == cleanings

    # Nothing says that the first cluster deleted no record, so each pod refills.
    roll_out(cluster, image=NEW_IMAGE)
    assert claim_uids(cluster) == claims
    refilled = {name: [*orders, "headerCleanup:data"] for name, orders in cleanings.items()}
    assert sandbox.storage.cleanings(cluster.namespace) == refilled


def test_a_successors_claims_survive_its_predecessors_deletion(clusters):
    manifest = on_volumes(volume(cascadeDelete=True), size=2)
    cluster = loaded(clusters, manifest)
    old = claim_uids(cluster)
    cluster.delete()
    clusters.create(manifest).wait_completed()
    new = claim_uids(cluster)
    assert new.keys() == old.keys()
    assert not set(new.values()) & set(old.values())
    cluster.holds(lambda: claim_uids(cluster) == new)


@pytest.mark.slow
def test_a_slow_expansion_ends_when_the_server_sees_the_room(clusters, sandbox, namespace):
    cluster = loaded(clusters, on_volumes(volume(path="/dev/records"), size=2))
    claims = claim_uids(cluster)
    sandbox.storage.set_resize(namespace, "held")
    cluster.edit({"spec": {"storage": {"volumes": [volume(size="4Gi", path="/dev/records")]}}})
    cluster.wait_reason("ExpandingVolumes")
    stays_untouched(cluster)
    assert cluster.deletions() == []

    sandbox.storage.set_resize(namespace, "immediate")
    roll_out(cluster, size=3)
    assert claims.items() <= claim_uids(cluster).items()
    assert capacities(cluster) == {"4Gi"}
    assert all(room(cluster, pod) > 3 << 30 for pod in cluster.pod_names())


@pytest.mark.parametrize(
    ("storage_class", "resize"), [("fixed", "immediate"), ("ssd", "infeasible")]
)
def test_a_refused_expansion_points_to_a_revision(clusters, sandbox, storage_class, resize):
    cluster = loaded(clusters, on_volumes(volume(storage_class=storage_class), size=2))
    sandbox.storage.set_resize(cluster.namespace, resize)
    larger = volume(size="4Gi", storage_class=storage_class)
    cluster.edit({"spec": {"storage": {"volumes": [larger]}}})
    assert "`revision`" in cluster.wait_reason("ExpansionRefused")["status"]["phaseReason"]

    roll_out(cluster, storage={"volumes": [volume(storage_class=storage_class)]})
    assert cluster.deletions() == []


@pytest.mark.slow
def test_a_new_volume_and_namespace_take_a_revision(clusters):
    cluster = loaded(clusters, on_volumes(volume(cascadeDelete=True), rackConfig=racks(1)))
    [first] = cluster.get()["spec"]["aerospikeConfig"]["namespaces"]
    engine = first["storage-engine"] | {"files": ["/more/more.dat"]}
    edit = {
        "storage": {"volumes": [volume(cascadeDelete=True), volume("more", path="/more")]},
        "aerospikeConfig": {
            "namespaces": [first, first | {"name": "more", "storage-engine": engine}]
        },
    }
    cluster.edit({"spec": edit})
    assert "revision" in cluster.wait_reason("InvalidSpec")["status"]["phaseReason"]

    status = roll_out(cluster, rackConfig=racks({"id": 1, "revision": "v2"}))["status"]
    assert cluster.pod_names() == ["db-1-v2-0", "db-1-v2-1", "db-1-v2-2"]
    assert cluster.deletions() == ["db-1-2", "db-1-1", "db-1-0"]
    assert not {pod["nodeID"] for pod in status["pods"].values()} & {"1A0", "1A1", "1A2"}
    cluster.wait_until(lambda: all("-v2-" in name for name in claim_uids(cluster)))


@pytest.mark.slow
def test_local_claims_go_at_a_planned_restart_and_not_at_a_crash(clusters, sandbox, namespace):
    policy = {"localStorageClasses": ["local"], "deleteLocalStorageOnRestart": True}
    volumes = volume(storage_class="local"), volume("work", storage_class="local", path="/work")
    cluster = loaded(clusters, on_volumes(*volumes, policy=policy))
    before = claim_uids(cluster)
    cluster.pod("db-0-0").kill()
    cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "False")
    cluster.wait_completed()
    assert claim_uids(cluster) == before

    def set_finalizers(*names):
        patch = {"metadata": {"finalizers": list(names)}}
        sandbox.api.patch("PersistentVolumeClaim", "work-db-0-2", patch, namespace)

    set_finalizers("kubernetes.io/pvc-protection", "example.com/backup")
    cluster.edit({"spec": {"image": NEW_IMAGE}})
    cluster.wait_for(lambda found: "work-db-0-2" in found["status"]["phaseReason"])
    set_finalizers()
    cluster.wait_completed(timeout=120)
    assert_intact(cluster)
    assert not set(claim_uids(cluster).values()) & set(before.values())
