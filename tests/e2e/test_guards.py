"""The chart's admission policies keep the records, with no operator running."""

import pytest

from tests.e2e import servers
from tests.e2e.kubectl import KubectlError, uids
from tests.e2e.records import Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = [pytest.mark.timeout(1200), pytest.mark.usefixtures("chart")]

# It is never pulled, so its container cannot start.
ABSENT = {"name": "absent", "image": "no-such-image:1", "imagePullPolicy": "Never"}


def why_not_serving(cluster):
    addresses = cluster.addresses()
    if len(addresses) < cluster.spec["size"]:
        return f"only {sorted(addresses)} have an address"
    for name, pod in cluster.pods().items():
        if not any(each["ready"] for each in pod["status"].get("containerStatuses", [])):
            return f"the server of {name} is not ready"
    return servers.why_unsettled(addresses)


def drain(kubectl, node):
    selector = f"--pod-selector=e2e-run={kubectl.namespace}"
    try:
        kubectl.run("drain", node, selector, "--force", "--delete-emptydir-data", "--timeout=90s")
    finally:
        kubectl.run("uncordon", node)


def test_a_drain_spares_pending_pods_whose_servers_run(example, kubectl, stopped_operator):
    labels = {"e2e-run": kubectl.namespace}
    cluster = example("plain")
    cluster.spec["podSpec"] = {
        "sidecars": [ABSENT],
        "podManagementPolicy": "Parallel",
        "metadata": {"labels": labels},
    }
    kubectl.apply(cluster.manifest)
    wait_until_none(lambda: why_not_serving(cluster), 300)
    ledger, pods = Ledger(cluster).load(), cluster.pods()
    assert {pod["status"]["phase"] for pod in pods.values()} == {"Pending"}
    metadata = {"name": "bystander", "labels": labels}
    spec = {"nodeName": min(cluster.hosts()), "containers": [ABSENT]}
    kubectl.apply({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})

    with stopped_operator():
        for node in sorted(cluster.hosts()):
            with pytest.raises(KubectlError, match="waits for these containers to start: absent"):
                drain(kubectl, node)
        assert uids(kubectl.by_name("pods")) == uids(pods)
        ledger.audit()

    del cluster.spec["podSpec"]["sidecars"]
    cluster.roll_out()
    ledger.audit()


def test_a_stateful_set_is_not_scaled_or_deleted_by_mistake(example, kubectl, stopped_operator):
    cluster = example("gated")
    cluster.roll_out()
    ledger, pods = Ledger(cluster).load(), uids(cluster.pods())
    [name] = kubectl.by_name("statefulsets")

    def advice(verb):
        return f"kubectl -n {kubectl.namespace} {verb} {cluster.kind}/{cluster.name}"

    def why_autoscaler_not_refused():
        status = kubectl.get("hpa", name)["status"]
        return None if advice("scale") in str(status.get("conditions")) else f"it has {status}"

    with stopped_operator():
        with pytest.raises(KubectlError, match=advice("scale")):
            kubectl.run("scale", f"statefulset/{name}", "--replicas=1")
        with pytest.raises(KubectlError, match=advice("delete")):
            kubectl.run("delete", f"statefulset/{name}")
        kubectl.run("autoscale", f"statefulset/{name}", "--max=1")
        wait_until_none(why_autoscaler_not_refused, 120)
        assert uids(cluster.pods()) == pods
    kubectl.run("delete", "hpa", name)

    cluster.scale(2)
    ledger.audit()
    kubectl.run("delete", cluster.kind, cluster.name, "--cascade=foreground")
    wait_until_none(lambda: ", ".join(kubectl.by_name("statefulsets")) or None, 300)


def test_a_namespace_with_a_cluster_can_be_deleted(example, kubectl):
    example("plain").roll_out()
    kubectl.run("delete", "namespace", kubectl.namespace, seconds=300)
    assert kubectl.namespace not in kubectl.by_name("namespaces")
