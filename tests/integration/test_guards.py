"""The chart's admission policies on a real API server. No operator has to run for them."""

import json

import pytest

from controller.model.dialect import ACKO, ASDB
from controller.resources.contract import BUDGETED, CLUSTER, GROUP, SERVER_CONTAINER
from tests.integration.conftest import OWN_OPERATOR
from tests.integration.release import Release
from tests.sandbox.api import ApiError
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.waiting import wait_until

pytestmark = pytest.mark.slow

RUNS = {"state": {"running": {}}}
ENDED = {"state": {"terminated": {"exitCode": 1}}}
WAITS = {"state": {"waiting": {"reason": "ImagePullBackOff"}}}
BACKS_OFF = WAITS | {"lastState": ENDED["state"]}
OURS = {CLUSTER: "db", GROUP: ACKO.group, BUDGETED: "true"}
RACKS = {"racks": [{"id": 1}, {"id": 2}]}


@pytest.fixture(scope="module")
def release(sandbox, crds):
    """It serves every namespace, so it sees other people's requests too."""
    with Release(sandbox, {"webhook": {"enabled": False}}) as release:
        put_pod(sandbox, release.namespace, "probe", OURS, "Pending", RUNS)
        wait_until(lambda: eviction(sandbox, release.namespace, "probe") != "admitted")
        yield release


def put_pod(sandbox, namespace, name, labels, phase, server):
    """No kubelet sees it, so its status stays as given."""
    states = {SERVER_CONTAINER: server, "side": WAITS}
    spec = {
        "schedulerName": "none",
        "containers": [{"name": container, "image": "any"} for container in states],
    }
    metadata = {"name": name, "labels": labels}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}
    sandbox.api.create(pod, namespace)
    statuses = [{"name": container, **state} for container, state in states.items() if server]
    status = {"phase": phase, "containerStatuses": statuses}
    sandbox.api.patch("Pod", name, {"status": status}, namespace, "status")


def eviction(sandbox, namespace, name):
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = sandbox.api.path("Pod", namespace, name, "eviction")
    try:
        sandbox.api.request("POST", f"{path}?dryRun=All", body)
    except ApiError as error:
        return error.message
    return "admitted"


def without(label):
    return {key: value for key, value in OURS.items() if key != label}


EVICTIONS = {
    "its server runs": (OURS, "Pending", RUNS, True),
    "its server has just crashed": (OURS, "Pending", ENDED, True),
    "its server waits to start again": (OURS, "Pending", BACKS_OFF, True),
    "its server has never started": (OURS, "Pending", WAITS, False),
    "it has no node yet": (OURS, "Pending", None, False),
    "the operator has taken it out of the budget": (without(BUDGETED), "Pending", ENDED, False),
    "it is Running, so the budget decides": (OURS, "Running", RUNS, False),
    "it has failed": (OURS, "Failed", ENDED, False),
    "it is someone else's": ({}, "Pending", RUNS, False),
}


@pytest.mark.parametrize(("labels", "phase", "server", "held"), EVICTIONS.values(), ids=EVICTIONS)
def test_evicting_a_pod_when(sandbox, release, namespace, labels, phase, server, held):
    put_pod(sandbox, namespace, "pod", labels, phase, server)
    # The API server's cache is in order, so it has the first pod once it has this one.
    put_pod(sandbox, namespace, "neighbour", OURS, "Pending", RUNS)
    wait_until(lambda: eviction(sandbox, namespace, "neighbour") != "admitted")

    answer = eviction(sandbox, namespace, "pod")
    if held:
        assert "waits for these containers to start: " in answer
        assert f"side. See why with `kubectl -n {namespace} describe pod pod`" in answer
        assert "aerospikeclusters.acko.io/db" in answer
    else:
        assert answer == "admitted"


def test_a_pod_that_is_being_deleted_does_not_fail_a_drain(sandbox, release, namespace):
    def finalize(*finalizers):
        sandbox.api.patch("Pod", "pod", {"metadata": {"finalizers": finalizers}}, namespace)

    put_pod(sandbox, namespace, "pod", OURS, "Pending", RUNS)
    finalize("example.com/hold")
    wait_until(lambda: eviction(sandbox, namespace, "pod") != "admitted")
    sandbox.api.delete("Pod", "pod", namespace)
    wait_until(lambda: eviction(sandbox, namespace, "pod") == "admitted")
    finalize()


def test_the_eviction_guard_sees_new_pods_after_a_reinstall(sandbox, release, namespace):
    """The API server stops the cache of a policy's parameters along with the last such policy."""
    release.uninstall()
    wait_until(lambda: eviction(sandbox, release.namespace, "probe") == "admitted")
    release.deploy("install")
    wait_until(lambda: eviction(sandbox, release.namespace, "probe") != "admitted")
    put_pod(sandbox, namespace, "pod", OURS, "Pending", RUNS)
    wait_until(lambda: eviction(sandbox, namespace, "pod") != "admitted")


@pytest.fixture
def fleet(sandbox, release, namespace, start_operator):
    start_operator()
    return Clusters(sandbox, namespace, {OWN_OPERATOR: "true"})


def patch(**spec):
    return ("patch", "--type=merge", f"--patch={json.dumps({'spec': spec})}")


MISTAKES = {
    "scale": (("scale", "--replicas=1"), ("scale", "--replicas=0"), patch(replicas=3)),
    "edit": (
        patch(ordinals={"start": 1}),
        patch(updateStrategy={"type": "RollingUpdate"}),
        patch(persistentVolumeClaimRetentionPolicy={"whenScaled": "Delete"}),
        patch(template={"spec": {"nodeSelector": {"no": "where"}}}),
        ("rollout", "restart"),
    ),
    "delete": (("delete",), ("delete", "--cascade=foreground")),
}


@pytest.mark.parametrize("dialect", [ACKO, ASDB], ids=lambda dialect: dialect.group)
def test_mistakes_with_a_stateful_set_are_refused_and_redirected(
    sandbox, fleet, namespace, dialect
):
    document = cluster_manifest(size=2, persistent=True) | {"apiVersion": dialect.api_version}
    cluster = fleet.create(document)
    cluster.wait_completed()
    pods = cluster.pod_uids()
    for instead, commands in MISTAKES.items():
        advice = f"`kubectl -n {namespace} {instead} aerospikeclusters.{dialect.group}/db"
        for command in commands:
            result = sandbox.kubectl("-n", namespace, *command, "statefulset/db-0", check=False)
            assert advice in result.stderr, command
    with pytest.raises(ApiError, match="Deleting this StatefulSet"):
        sandbox.api.delete("StatefulSet", "", namespace)

    sandbox.kubectl("-n", namespace, "scale", "statefulset/db-0", "--replicas=2")
    sandbox.kubectl("-n", namespace, "annotate", "statefulset/db-0", "example.com/note=1")
    [before] = cluster.stateful_sets()
    sandbox.kubectl("-n", namespace, "delete", "statefulset/db-0", "--cascade=orphan")
    [after] = cluster.wait_until(cluster.stateful_sets)
    assert after["metadata"]["uid"] != before["metadata"]["uid"]
    assert cluster.pod_uids() == pods


def test_other_stateful_sets_are_left_alone(sandbox, release, namespace):
    for name, selector in {
        "by-labels": {"matchLabels": {"app": "other"}},
        "by-expression": {"matchExpressions": [{"key": "app", "operator": "Exists"}]},
    }.items():
        template = {
            "metadata": {"labels": {"app": "other"}},
            "spec": {"schedulerName": "none", "containers": [{"name": "any", "image": "any"}]},
        }
        spec = {"replicas": 0, "selector": selector, "template": template}
        other = {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": name}}
        sandbox.api.create(other | {"spec": spec}, namespace)
        for command in (*MISTAKES["scale"], *MISTAKES["edit"], ("delete",)):
            sandbox.kubectl("-n", namespace, *command, f"statefulset/{name}")


def test_the_operator_still_grows_shrinks_and_removes_a_rack(fleet):
    cluster = fleet.create(cluster_manifest(size=2, rackConfig=RACKS))
    cluster.wait_completed()
    cluster.edit({"spec": {"rackConfig": {"racks": [{"id": 1}]}}})
    cluster.wait_completed()
    cluster.wait_until(lambda: len(cluster.stateful_sets()) == 1)
    assert cluster.pod_names() == ["db-1-0", "db-1-1"]


@pytest.mark.parametrize("cascade", ["background", "foreground", "orphan"])
def test_a_cluster_can_be_deleted(sandbox, fleet, namespace, cascade):
    cluster = fleet.create(cluster_manifest(size=2))
    cluster.wait_completed()
    delete = ("-n", namespace, "delete", "--timeout=60s")
    sandbox.kubectl(*delete, "aerospikeclusters.acko.io/db", f"--cascade={cascade}")
    if cascade == "orphan":
        sandbox.kubectl(*delete, "statefulset/db-0")
    wait_until(lambda: not sandbox.api.list("StatefulSet", namespace) and not cluster.pods())


def test_a_namespace_can_be_deleted(sandbox, fleet, namespace):
    cluster = fleet.create(cluster_manifest(size=2))
    cluster.wait_completed()
    # The cluster outlasts its StatefulSet, so the garbage collector is not what deletes that.
    cluster.edit({"metadata": {"finalizers": ["example.com/hold"]}})
    sandbox.api.delete("Namespace", namespace)
    wait_until(lambda: not sandbox.api.list("StatefulSet", namespace), timeout=60)
    cluster.edit({"metadata": {"finalizers": None}})
    wait_until(lambda: sandbox.api.find("Namespace", namespace) is None, timeout=60)
