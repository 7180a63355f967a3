"""The three ways to more storage, with 20,000 records and a client that writes throughout."""

import pytest

from tests.e2e.kubectl import uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(2700)

GIB = 2**30


@pytest.fixture
def block_support(storage_class):
    # Kubernetes cannot be asked which volume modes a class offers. This is kind's provisioner.
    if storage_class["provisioner"] == "rancher.io/local-path":
        pytest.skip("the storage class has no Block volumes: set E2E_STORAGE_CLASS")


@pytest.fixture
def expansion_support(storage_class):
    if not storage_class.get("allowVolumeExpansion"):
        pytest.skip("the storage class cannot expand volumes: set E2E_STORAGE_CLASS")


def resize(storage, volume_name, size):
    (volume,) = (volume for volume in storage["volumes"] if volume["name"] == volume_name)
    volume["source"]["persistentVolume"]["size"] = size


def wait_for_claims(cluster, expected):
    """Wait for exactly these capacities by claim name: a deleted claim lingers a little."""

    def difference():
        actual = {
            name: claim["status"].get("capacity", {}).get("storage")
            for name, claim in cluster.claims().items()
        }
        return None if actual == expected else f"the claims are {actual}, not {expected}"

    wait_until_none(difference, 120)


def room(cluster):
    """The bytes that every server has for data."""
    (total,) = cluster.reported("namespace/test", "data_total_bytes")
    return int(total)


def test_a_rack_revision_and_a_rack_replacement_lose_nothing(example):
    cluster = example("persistent")
    cluster.roll_out()
    ledger = Ledger(cluster).load()

    for rack, prefix, size in (
        ({"id": 1, "revision": "v2"}, "persistent-1-v2", "2Gi"),
        ({"id": 2}, "persistent-2", "3Gi"),
    ):
        with ledger.losing_nothing():
            cluster.spec["rackConfig"]["racks"] = [rack]
            resize(cluster.spec["storage"], "work", size)
            cluster.roll_out()
        pods = {f"{prefix}-{ordinal}" for ordinal in range(3)}
        assert set(cluster.pods()) == pods
        wait_for_claims(cluster, {f"work-{pod}": size for pod in pods})


@pytest.mark.usefixtures("expansion_support")
def test_claims_and_data_files_grow_in_place(example):
    cluster = example("persistent")
    cluster.spec["size"] = 2
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    claims = uids(cluster.claims())
    assert room(cluster) <= GIB // 2

    with ledger.losing_nothing():
        resize(cluster.spec["storage"], "work", "2Gi")
        cluster.spec["aerospikeConfig"]["namespaces"][0]["storage-engine"]["filesize"] = "1536M"
        cluster.roll_out()
    assert uids(cluster.claims()) == claims
    assert room(cluster) > GIB

    # The StatefulSet's claim template cannot be edited, yet a later pod gets the new size too.
    with ledger.losing_nothing():
        cluster.scale(3)
    wait_for_claims(cluster, {f"work-persistent-1-{ordinal}": "2Gi" for ordinal in range(3)})


@pytest.mark.usefixtures("block_support")
def test_a_rack_revision_on_block_volumes_loses_nothing(example):
    cluster = example("block-volumes")
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    assert set(cluster.pods()) == {"block-1-v1-0", "block-1-v1-1"}
    assert room(cluster) <= GIB

    with ledger.losing_nothing():
        (rack,) = cluster.spec["rackConfig"]["racks"]
        rack["revision"] = "v2"
        resize(rack["storage"], "raw", "2Gi")
        cluster.roll_out()
    pods = {"block-1-v2-0", "block-1-v2-1"}
    assert set(cluster.pods()) == pods
    assert room(cluster) > GIB
    sizes = {"work": "1Gi", "raw": "2Gi"}
    wait_for_claims(cluster, {f"{name}-{pod}": sizes[name] for name in sizes for pod in pods})


@pytest.mark.usefixtures("block_support", "expansion_support")
def test_block_volumes_grow_in_place_until_the_servers_see_the_room(example):
    cluster = example("block-volumes")
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    claims = uids(cluster.claims())
    assert room(cluster) <= GIB

    with ledger.losing_nothing():
        resize(cluster.spec["rackConfig"]["racks"][0]["storage"], "raw", "2Gi")
        cluster.roll_out()
    assert uids(cluster.claims()) == claims
    assert room(cluster) > GIB


def test_a_cluster_that_is_made_again_is_held_until_it_would_read_its_claims(example):
    cluster = example("persistent")
    cluster.spec["storage"]["filesystemVolumePolicy"]["cascadeDelete"] = False
    cluster.roll_out()
    ledger = Ledger(cluster).load()
    cluster.kubectl.run("delete", cluster.kind, cluster.name, "--cascade=foreground", seconds=300)

    [volume] = cluster.spec["storage"]["volumes"]
    volume["aerospike"]["subPath"] = "elsewhere"
    cluster.kubectl.apply(cluster.manifest)
    assert cluster.wait_until_said("would not read them")["reason"] == "DataLossHeld"
    assert not cluster.pods()

    del volume["aerospike"]["subPath"]
    cluster.roll_out()
    ledger.audit()
