"""An object that is nested too deep to decode harms nothing but itself."""

import json

import pytest

from tests.e2e.cluster import Cluster
from tests.e2e.kubectl import KubectlError, uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1800)

# As text, since Python's JSON encoder gives up long before the API server does.
DEPTH = 1200
DEEP_VALUE = '{"a":' * DEPTH + "1" + "}" * DEPTH
DEEP_FIELDS = '{"f:a":' * DEPTH + "{}" + "}" * DEPTH


def patch(kubectl, kind, name, text, style="merge"):
    kubectl.run("patch", kind, name, f"--type={style}", f"--patch={text}")


def add_deep_manager(kubectl, kind, name, api_version):
    """The webhook is not called for an edit that leaves the spec alone."""
    entry = {
        "manager": "odd",
        "operation": "Update",
        "apiVersion": api_version,
        "fieldsType": "FieldsV1",
        "fieldsV1": "DEEP",
    }
    addition = json.dumps([{"op": "add", "path": "/metadata/managedFields/-", "value": entry}])
    patch(kubectl, kind, name, addition.replace('"DEEP"', DEEP_FIELDS), "json")


def wait_for_status(cluster, phase, words=""):
    def obstacle():
        status = cluster.status()  # kubectl leaves the managed fields out
        said = f"{status.get('phase')}: {status.get('phaseReason')}"
        return None if said.startswith(phase) and words in said else said

    wait_until_none(obstacle, 120)


def why_not_editable(cluster):
    """The webhook's Service takes a moment to find new replicas."""
    try:
        subject = f"{cluster.kind}/{cluster.name}"
        cluster.kubectl.run("scale", subject, "--replicas=3", "--dry-run=server")
    except KubectlError as error:
        return str(error)
    return None


@pytest.mark.alone
def test_a_deep_cluster_is_refused_alone_and_recovers_when_mended(example, kubectl, operator):
    odd, manifest = example("plain"), example("plain").manifest
    manifest["metadata"]["name"] = "neighbour"
    manifest["spec"]["size"] = 1
    neighbour = Cluster(kubectl, manifest)
    for cluster in (odd, neighbour):
        cluster.spec["podSpec"] = {"multiPodPerHost": True}
        cluster.roll_out()
    ledger, pods, processes = Ledger(odd).load(), uids(odd.pods()), odd.processes()

    with ledger.losing_nothing():
        add_deep_manager(kubectl, "pod", min(neighbour.pods()), "v1")
        add_deep_manager(kubectl, odd.kind, odd.name, odd.manifest["apiVersion"])
        wait_for_status(odd, "Error", "metadata.managedFields: is nested more than")
        neighbour.scale(2)

        operator.stop()
        operator.start()
        wait_until_none(lambda: why_not_editable(neighbour), 60)
        neighbour.scale(3)
        wait_for_status(odd, "Error", "metadata.managedFields: is nested more than")

        patch(kubectl, odd.kind, odd.name, '{"metadata":{"managedFields":[{}]}}')
        wait_for_status(odd, "Completed")
    assert (uids(odd.pods()), odd.processes()) == (pods, processes)


def test_the_webhook_names_the_field_that_is_too_deep(example, kubectl, admin):
    if "aerospike" not in admin.run("get", "validatingwebhookconfigurations", "--output=name"):
        pytest.skip("needs the chart's webhook")
    cluster = example("plain")
    cluster.spec["aerospikeConfig"]["service"] = "DEEP"
    text = json.dumps(cluster.manifest).replace('"DEEP"', DEEP_VALUE)
    with pytest.raises(KubectlError, match=r"spec\.aerospikeConfig: is nested more than"):
        kubectl.run("create", "--filename=-", stdin=text)
