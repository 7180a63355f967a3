"""Drains that move one test's pods, and nobody else's."""

from tests.e2e.cluster import ROLLOUT_SECONDS
from tests.e2e.kubectl import is_true
from tests.e2e.waiting import wait_until_none


def mark_for_drains(cluster):
    labels = {"e2e-run": cluster.kubectl.namespace}
    cluster.spec.setdefault("podSpec", {})["metadata"] = {"labels": labels}


def drain(kubectl, node):
    """Drain a node, and uncordon it."""
    try:
        kubectl.run(
            "drain",
            node,
            "--delete-emptydir-data",
            f"--pod-selector=e2e-run={kubectl.namespace}",
            f"--timeout={ROLLOUT_SECONDS}s",
            seconds=ROLLOUT_SECONDS + 30,
        )
    finally:
        kubectl.run("uncordon", node)


def drain_in_turn(cluster):
    """Drain every node that has one of the pods, with no pause in between."""
    for node in sorted(cluster.hosts()):
        drain(cluster.kubectl, node)


def restart_one_and_drain_another(cluster):
    """The drain begins once Kubernetes counts the restarted server as ready."""
    kubectl = cluster.kubectl
    restarted, other, _ = sorted(cluster.pods())
    kubectl.run("exec", restarted, "-c", "aerospike-server", "--", "bash", "-c", "kill 1")

    def why_not_back():
        pod = kubectl.get("pod", restarted)
        [server] = pod["status"]["containerStatuses"]
        return None if server["restartCount"] and is_true(pod, "Ready") else "it is not back"

    wait_until_none(why_not_back, 600)
    drain(kubectl, cluster.pods()[other]["spec"]["nodeName"])
