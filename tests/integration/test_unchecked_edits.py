"""A bad edit that is stored while the webhook does not answer reaches no pod."""

import pytest

from controller.model.dialect import ASDB
from tests.integration.conftest import OWN_OPERATOR
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest

pytestmark = pytest.mark.slow


def specs(cluster):
    return [each["spec"] for each in cluster.stateful_sets()]


def test_an_edit_that_asks_for_another_clusters_stateful_set(clusters):
    racks = {"racks": [{"id": 1, "revision": "2"}]}
    holder = clusters.create(cluster_manifest("twin", size=2, rackConfig=racks))
    cluster = clusters.create(cluster_manifest("twin-1", size=2, rackConfig={"racks": [{"id": 1}]}))
    for each in (holder, cluster):
        each.wait_completed()
    before = specs(holder), specs(cluster)

    racks = {"racks": [{"id": 1}, {"id": 2}]}
    cluster.edit({"spec": {"size": 3, "rackConfig": racks, "image": "aerospike:ce-8.1.1.2"}})
    cluster.wait_for(lambda found: "twin-1-2" in found["status"]["phaseReason"], timeout=20)
    cluster.holds(lambda: (specs(holder), specs(cluster)) == before)
    assert "cluster 'twin' also has a StatefulSet 'twin-1-2'" in cluster.status()["phaseReason"]

    holder.delete()
    cluster.wait_completed(timeout=120)


def test_a_namesake_of_a_cluster_that_another_release_serves(sandbox, namespace, start_operator):
    """Neither operator sees the other's cluster."""
    for share in ("east", "west"):
        start_operator(f"--selector={OWN_OPERATOR}={share}")
    first = Clusters(sandbox, namespace, {OWN_OPERATOR: "east"}).create(cluster_manifest(size=2))
    first.wait_completed()
    pods = first.pod_uids()

    twin = cluster_manifest(size=2, persistent=True, rackConfig={"racks": [{"id": 5}]})
    second = Clusters(sandbox, namespace, {OWN_OPERATOR: "west"}).create(
        twin | {"apiVersion": ASDB.api_version}
    )
    second.wait_for(lambda found: "is not this cluster's" in found["status"]["phaseReason"], 20)
    second.holds(lambda: len(sandbox.api.list("StatefulSet", namespace)) == 1)
    assert first.pod_uids() == pods
