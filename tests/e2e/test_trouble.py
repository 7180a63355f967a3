"""Trouble that status must see coming, and name."""

import pytest
from aerospike.exception import AerospikeError

from tests.e2e.kubectl import KubectlError, is_true
from tests.e2e.plugin import run_plugin
from tests.e2e.power import do_to
from tests.e2e.records import NAMESPACE, Ledger
from tests.e2e.waiting import wait_until_none

pytestmark = pytest.mark.timeout(1200)

MIB = 2**20
BLOB = bytes(MIB // 8)


def write_mebibytes(client, first, count):
    """Return whether the server took them all."""
    try:
        for number in range(8 * first, 8 * (first + count)):
            client.put((NAMESPACE, "blobs", number), {"blob": BLOB})
    except AerospikeError:
        return False
    return True


def look_now(cluster):
    """A settled cluster is looked at once a minute, and after any edit."""
    cluster.spec["rollingUpdateBatchSize"] = cluster.spec.get("rollingUpdateBatchSize", 1) % 2 + 1
    cluster.roll_out()
    return cluster.kubectl.get(cluster.kind, cluster.name)


@pytest.mark.parametrize(
    ("name", "room", "limit"),
    [
        ("plain", {"data-size": "512M"}, "stop-writes-used-pct"),
        ("persistent", {"filesize": "160M"}, "free write blocks"),
    ],
)
def test_a_cluster_that_fills_up_warns_first_and_then_names_the_limit(example, name, room, limit):
    cluster = example(name)
    cluster.spec["size"] = 1
    cluster.spec["aerospikeConfig"]["namespaces"][0]["storage-engine"] |= room
    cluster.roll_out()
    step = 4 if limit == "free write blocks" else 32
    written, warned_at = 0, None
    with Ledger(cluster).connect() as client:
        while write_mebibytes(client, written, step):
            written += step
            assert written < 512, "no write was refused"
            if not warned_at and is_true(look_now(cluster), "RoomLow"):
                warned_at = written
    assert warned_at and warned_at < written

    stored = look_now(cluster)
    status, room = stored["status"], stored["status"]["room"][NAMESPACE]
    assert is_true(stored, "WritesRefused") and not is_true(stored, "RoomLow")
    assert (status["reason"], room["state"], room["usedPercent"]) == ("WritesRefused", "Full", 100)
    assert f"limit of {limit}" in status["phaseReason"]
    assert "Add pods" in status["phaseReason"]
    assert "100%" in cluster.kubectl.run("get", cluster.kind)
    assert limit in run_plugin(cluster.kubectl, "status", cluster.name).stdout
    print(f"{name}: warned at {warned_at} MiB, refused after {written}: {status['phaseReason']}")


def test_a_server_that_is_killed_for_its_memory_is_named(example):
    cluster = example("plain")
    cluster.spec["size"] = 1
    cluster.spec["podSpec"] = {"aerospikeContainer": {"resources": {"limits": {"memory": "1Gi"}}}}
    cluster.roll_out()
    # The kernel kills the largest process, so this one says that it is the server that should go.
    hog = "echo 1000 > /proc/1/oom_score_adj; for p in $(pidof asd); do "
    hog += "echo 1000 > /proc/$p/oom_score_adj; done; "
    hog += "for n in $(seq 40); do (x=$(head -c 30M /dev/zero | tr '\\0' x); sleep 20) & done; wait"
    command = f"({hog}) > /dev/null 2>&1 &"
    cluster.kubectl.run("exec", "plain-0-0", "--", "bash", "-c", command)
    cluster.wait_until_said("plain-0-0 was killed (OOMKilled), as it reached its memory limit")


def test_a_claim_that_is_being_deleted_is_named(example):
    cluster = example("persistent")
    cluster.spec["size"] = 1
    cluster.roll_out()
    [claim] = cluster.claims()
    cluster.kubectl.run("delete", "pvc", claim, "--wait=false")
    cluster.wait_until_said(f"The claim {claim} is being deleted")


def test_a_held_edit_and_size_0_say_what_to_do(example):
    cluster = example("plain")
    cluster.spec["size"] = 1
    cluster.roll_out()
    Ledger(cluster).load(1000)
    cluster.spec["hibernated"] = True
    cluster.kubectl.apply(cluster.manifest)
    assert cluster.wait_until_said("hibernating loses the records")["phase"] == "Held"
    try:
        cluster.kubectl.run("scale", f"{cluster.kind}/{cluster.name}", "--replicas=0")
    except KubectlError as refusal:
        assert "spec.hibernated" in str(refusal)
    else:
        cluster.wait_until_said("set spec.hibernated to true")


@pytest.mark.alone
def test_a_cordoned_node_and_a_dead_node_are_named(example, settings):
    if not (settings.stop_node and settings.start_node):
        pytest.skip("set E2E_STOP_NODE and E2E_START_NODE")
    cluster = example("persistent")
    cluster.spec["size"] = 1
    cluster.roll_out()
    [node], [pod], kubectl = cluster.hosts(), cluster.pods(), cluster.kubectl
    kubectl.run("cordon", node)
    try:
        cluster.wait_until_said(f"{pod} is on the Kubernetes node {node}, which is cordoned")
        kubectl.run("delete", "pod", pod)
        cluster.wait_until_said(f"last on the node {node}, which is cordoned")
    finally:
        kubectl.run("uncordon", node)
    cluster.wait_for_recovery()

    do_to(node, settings.stop_node)
    try:
        cluster.wait_until_said(f"{node}, which is down", 300)
    finally:
        do_to(node, settings.start_node)
    wait_until_none(lambda: None if node in kubectl.workers() else f"{node} is not back", 300)
