"""A claim that only has the name of one of ours is left alone."""

import pytest

from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1200)

CLAIM = "work-persistent-1-0"


def test_a_foreign_claim_is_untouched_until_it_is_handed_over(example, kubectl, storage_class):
    spec = {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": storage_class["metadata"]["name"],
        "resources": {"requests": {"storage": "1Gi"}},
    }
    metadata = {"name": CLAIM, "labels": {"app": "postgres"}}
    kubectl.apply(
        {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": metadata, "spec": spec}
    )
    cluster = example("persistent")
    cluster.spec["size"] = 2
    kubectl.apply(cluster.manifest)

    def why_not(reason):
        return None if cluster.status().get("reason") == reason else str(cluster.status())

    wait_until_none(lambda: why_not("NameConflict"), 60)
    found = kubectl.get("persistentvolumeclaim", CLAIM)["metadata"]
    assert (found["labels"], found.get("ownerReferences")) == (metadata["labels"], None)
    assert (cluster.pods(), list(cluster.claims())) == ({}, [CLAIM])

    command = cluster.status()["phaseReason"].split("`")[1].split()
    kubectl.run(*command[1:])
    wait_until_none(lambda: why_not("Settled"), 600)
    assert cluster.claims()[CLAIM]["metadata"]["uid"] == found["uid"]
