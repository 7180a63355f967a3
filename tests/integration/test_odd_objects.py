"""An object that is hard to decode, on a real API server, harms nothing but its own cluster."""

import json

import pytest

from tests.e2e.test_odd_objects import DEEP_FIELDS, DEEP_VALUE
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.loaded import NEW_IMAGE, assert_intact, loaded, stays_untouched
from tests.integration.release import Release
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest

pytestmark = pytest.mark.slow

CLUSTER = "aerospikeclusters.acko.io"
SHOW_ALL = "--show-managed-fields"


def deep_manager(api_version):
    entry = {"manager": "odd", "operation": "Update", "apiVersion": api_version}
    entry |= {"fieldsType": "FieldsV1", "fieldsV1": "DEEP"}
    addition = json.dumps([{"op": "add", "path": "/metadata/managedFields/-", "value": entry}])
    return "--type=json", "-p", addition.replace('"DEEP"', DEEP_FIELDS)


def merge(text, *flags):
    return "--type=merge", "-p", text.replace("DEEP", DEEP_VALUE), *flags


# The field that status names, the patch that breaks it and the one that mends it.
BREAKAGES = {
    "spec.odd": (merge('{"spec":{"odd":DEEP}}'), merge('{"spec":{"odd":null}}')),
    "status.appliedSpec": (
        merge('{"status":{"appliedSpec":{"odd":DEEP}}}', "--subresource=status"),
        merge('{"status":{"appliedSpec":{"odd":null}}}', "--subresource=status"),
    ),
    "metadata.managedFields": (
        deep_manager("acko.io/v1alpha1"),
        merge('{"metadata":{"managedFields":[{}]}}'),
    ),
}


@pytest.mark.timeout(300)
def test_a_deep_cluster_is_refused_alone_until_it_is_mended(
    start_operator, clusters, sandbox, namespace
):
    def patch(kind, name, arguments):
        sandbox.kubectl("patch", "-n", namespace, kind, name, *arguments)

    def says(words):
        shown = "-o=jsonpath={.status.phase}: {.status.phaseReason}"
        return words in sandbox.kubectl("get", "-n", namespace, CLUSTER, "odd", shown).stdout

    operator = start_operator("--resync-period", "1h")
    odd, neighbour = loaded(clusters, name="odd", size=2), loaded(clusters, size=2)
    pods = odd.pod_uids()
    for size, (field, (breaking, mending)) in enumerate(BREAKAGES.items(), 3):
        patch(CLUSTER, "odd", breaking)
        neighbour.wait_until(lambda field=field: says(f"left alone: {field}: is nested more"), 20)
        operator.restart()
        neighbour.scale(size)
        neighbour.wait_completed()
        assert says("Error: ")
        patch(CLUSTER, "odd", mending)
        neighbour.wait_until(lambda: says("Completed: "), 20)
    assert odd.pod_uids() == pods
    assert_intact(odd)
    assert "Traceback" not in operator.log()


def test_the_webhook_refuses_a_deep_spec_and_lets_a_stored_fault_be_mended(
    sandbox, crds, namespace
):
    def patch(arguments):
        return sandbox.kubectl("patch", "-n", namespace, CLUSTER, "db", *arguments, check=False)

    deep_config = merge('{"spec":{"aerospikeConfig":{"service":DEEP}}}')
    (breaking, mending), grow = BREAKAGES["metadata.managedFields"], merge('{"spec":{"size":3}}')
    with Release(sandbox, {"watch": {"namespaces": [namespace]}}) as release:
        release.route_to(release.start_replica(), namespace)
        Clusters(sandbox, namespace, {OWN_OPERATOR: "true"}).create(cluster_manifest(size=2))
        assert "spec.aerospikeConfig: is nested more than 100" in patch(deep_config).stderr
        assert patch(breaking).returncode == 0  # it leaves the spec alone, so nothing checks it
        assert "metadata.managedFields: is nested more than 100" in patch(grow).stderr
        assert (patch(mending).returncode, patch(grow).returncode) == (0, 0)


def test_deep_managed_fields_on_owned_objects_stop_nothing(
    start_operator, clusters, sandbox, namespace
):
    operator = start_operator()
    cluster = loaded(clusters, size=2)
    # The simulated kubelets, which read pods and ConfigMaps, could not decode these.
    for kind, name, version in (("statefulset", "db-0", "apps/v1"), ("pdb", "db-pdb", "policy/v1")):
        sandbox.kubectl("patch", "-n", namespace, kind, name, *deep_manager(version))
        stored = sandbox.kubectl("get", "-n", namespace, kind, name, "-o=json", SHOW_ALL).stdout
        assert stored.count('"f:a"') >= 1200
    operator.restart()
    cluster.scale(3)
    cluster.wait_completed()
    # Nor could the sandbox, as it clears the namespace.
    for subject in ("statefulset/db-0", "pdb/db-pdb"):
        sandbox.kubectl("patch", "-n", namespace, subject, *BREAKAGES["metadata.managedFields"][1])


def test_an_unreadable_claim_holds_its_cluster_and_shuts_its_budget(
    start_operator, clusters, sandbox, namespace
):
    def set_conditions(conditions):
        status = {"status": {"conditions": conditions}}
        sandbox.api.patch("PersistentVolumeClaim", "data-db-0-1", status, namespace, "status")

    def required():
        return sandbox.api.list("PodDisruptionBudget", namespace)[0]["spec"]["minAvailable"]

    operator = start_operator("--resync-period", "1h")
    cluster = loaded(clusters, size=2, persistent=True)
    # Go has a year 0, and Python has none.
    set_conditions(
        [{"type": "Odd", "status": "True", "lastTransitionTime": "0000-06-01T00:00:00Z"}]
    )
    held = cluster.wait_reason("InvalidSpec", 20)
    assert "the PersistentVolumeClaim data-db-0-1 cannot be read" in held["status"]["phaseReason"]
    assert required() == "100%"

    operator.restart()
    generation = cluster.edit({"spec": {"image": NEW_IMAGE}})["metadata"]["generation"]
    held = cluster.wait_for(lambda found: found["status"]["observedGeneration"] == generation)
    assert held["status"]["reason"] == "InvalidSpec"
    stays_untouched(cluster)

    set_conditions(None)
    cluster.wait_completed()
    assert_intact(cluster)
    cluster.wait_until(lambda: required() == 1)
