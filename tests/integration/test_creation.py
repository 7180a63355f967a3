"""From a manifest to a formed cluster, and the objects that stay in line with it."""

import pytest

from tests.integration.loaded import (
    NEW_IMAGE,
    event_reasons,
    loaded,
    quick_manifest,
    racks,
    stays_untouched,
)
from tests.sandbox.manifests import cluster_manifest

GATE = "acko.io/aerospike-ready"
GATED = {"readinessGateEnabled": True}


def gates(cluster):
    return {
        pod["metadata"]["name"]: any(
            c["type"] == GATE and c["status"] == "True" for c in pod["status"].get("conditions", [])
        )
        for pod in cluster.pods()
    }


def test_gated_pods_start_one_at_a_time_and_spread_over_racks(clusters):
    manifest = cluster_manifest(podSpec=GATED, rackConfig=racks(2, 1))
    cluster = clusters.create(manifest)
    found = cluster.wait_completed()

    assert cluster.pod_names() == ["db-1-0", "db-2-0", "db-2-1"]
    starts = [(h.what, h.pod) for h in cluster.history() if h.what in ("created", "serving")]
    assert [what for what, _ in starts] == ["created", "serving"] * 3
    assert all(s["spec"]["podManagementPolicy"] == "Parallel" for s in cluster.stateful_sets())
    assert all(gates(cluster).values())

    status = found["status"]
    assert (status["health"], status["aerospikeClusterSize"]) == ("3/3", 3)
    for name, pod in status["pods"].items():
        server = cluster.pod(name).server
        assert (pod["nodeID"], pod["clusterName"]) == (server.node_id.upper(), "db")
        assert pod["accessEndpoints"] == [f"{server.address}:3000"]
    # GitOps sees no drift.
    assert (found["spec"], found["metadata"]["generation"]) == (manifest["spec"], 1)


def test_a_gate_waits_for_migrations_and_then_ignores_them(clusters):
    cluster = loaded(clusters, podSpec=GATED)
    cluster.data.hold_migrations()
    cluster.scale(4)
    cluster.wait_reason("Migrating")
    expected = {"db-0-0": True, "db-0-1": True, "db-0-2": True, "db-0-3": False}
    cluster.holds(lambda: gates(cluster) == expected)
    assert cluster.status()["migrationStatus"]["remainingPartitions"] > 0

    cluster.pod("db-0-0").kill()
    cluster.wait_until(lambda: not gates(cluster)["db-0-0"])
    cluster.data.release_migrations()
    cluster.wait_until(lambda: all(gates(cluster).values()))


def test_drift_is_repaired_and_foreign_labels_are_kept(clusters, sandbox, namespace):
    cluster, api = loaded(clusters, size=2), sandbox.api
    edit = {"metadata": {"labels": {"team": "a"}}, "spec": {"minAvailable": 0}}
    api.patch("PodDisruptionBudget", "db-pdb", edit, namespace)
    api.delete("Service", "db", namespace)
    config = api.get("ConfigMap", "db-0-config", namespace)["data"]
    api.patch("ConfigMap", "db-0-config", {"data": dict.fromkeys(config, "x")}, namespace)

    def budget():
        return api.get("PodDisruptionBudget", "db-pdb", namespace)

    cluster.wait_until(lambda: budget()["spec"]["minAvailable"] == 1)
    cluster.wait_until(lambda: api.find("Service", "db", namespace))
    cluster.wait_until(lambda: api.get("ConfigMap", "db-0-config", namespace)["data"] == config)
    assert budget()["metadata"]["labels"]["team"] == "a"
    cluster.wait_completed()
    stays_untouched(cluster)
    assert cluster.deletions() == []


def test_an_orphaned_stateful_set_is_replaced_without_a_restart(clusters, sandbox, namespace):
    cluster = loaded(clusters, persistent=True)
    pods, [before] = cluster.pod_uids(), cluster.stateful_sets()
    sandbox.kubectl("delete", "statefulset", "db-0", "--cascade=orphan", "-n", namespace)
    cluster.wait_until(
        lambda: cluster.stateful_sets()[0]["metadata"]["uid"] != before["metadata"]["uid"]
    )
    cluster.wait_completed()
    assert cluster.pod_uids() == pods


def test_someone_elses_service_of_the_same_name_is_left_alone(clusters, sandbox, namespace):
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "db"}}
    theirs = sandbox.api.create(service | {"spec": {"ports": [{"port": 80}]}}, namespace)
    cluster = clusters.create(quick_manifest(size=1))
    assert "Service db" in cluster.wait_reason("NameConflict")["status"]["phaseReason"]
    assert sandbox.api.get("Service", "db", namespace) == theirs

    sandbox.api.delete("Service", "db", namespace)
    cluster.wait_completed()


def test_a_bad_edit_leaves_the_pods_alone_and_their_status_live(clusters):
    cluster = loaded(clusters, podSpec=GATED)
    templates = [s["spec"] for s in cluster.stateful_sets()]
    cluster.edit({"spec": {"size": 2, "aerospikeConfig": {"service": {"proto-fd-maxx": 9000}}}})
    status = cluster.wait_reason("InvalidSpec")["status"]
    assert status["phase"] == "Error"
    assert "proto-fd-max?" in status["phaseReason"].replace("'", "").replace("`", "")
    cluster.wait_until(lambda: "InvalidSpec" in event_reasons(cluster))

    neighbour = clusters.create(quick_manifest(name="other", size=1))
    cluster.pod("db-0-1").kill()
    cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "False")
    cluster.wait_until(lambda: cluster.condition("Ready")["status"] == "True")
    neighbour.wait_completed()
    assert cluster.deletions() == []
    assert [s["spec"] for s in cluster.stateful_sets()] == templates


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["hold_init", "hold_loading", "crashing"])
def test_a_slow_or_crashing_start_is_never_cut_short(clusters, fault):
    cluster = clusters.handle("db")
    cluster.pod("db-0-0").set(**{fault: True})
    clusters.create(quick_manifest(size=2, persistent=True, unschedulableTimeout="1s"))
    cluster.wait_until(lambda: len(cluster.pods()) == 2)
    stays_untouched(cluster, seconds=2)
    assert "db-0-0" in cluster.status()["phaseReason"]
    assert all("livenessProbe" not in c for c in cluster.pods()[0]["spec"]["containers"])

    cluster.pod("db-0-0").set(**{fault: False})
    cluster.wait_completed()
    assert cluster.deletions() == []


@pytest.mark.slow
def test_a_cluster_forms_anew_when_every_address_changes(clusters, sandbox, namespace):
    cluster = loaded(clusters, persistent=True, podSpec=GATED)
    before = {pod["status"]["podIP"] for pod in cluster.pods()}
    sandbox.api.delete("Pod", "", namespace)

    def reached():
        pods = cluster.status()["pods"].values()
        return len(pods) == 3 and all(p["podIP"] not in before and p["nodeID"] for p in pods)

    cluster.wait_until(reached)
    cluster.wait_completed()
    assert cluster.data.lost_partitions() == set()


def test_a_refused_side_object_is_reported_and_stops_no_restart(clusters, sandbox, namespace):
    cluster = loaded(clusters, size=2)
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "db-lb"}}
    sandbox.api.create(service | {"spec": {"ports": [{"port": 80}]}}, namespace)
    cluster.edit({"spec": {"image": NEW_IMAGE, "seedsFinderServices": {"loadBalancer": {}}}})
    cluster.wait_until(lambda: cluster.deletions() == ["db-0-1", "db-0-0"])
    assert "db-lb exists and is not this" in cluster.wait_completed()["status"]["phaseReason"]
    assert cluster.condition("OptionalObjectsApplied")["status"] == "False"
