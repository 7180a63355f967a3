"""Drains that move one test's pods, and nobody else's."""

from tests.e2e.cluster import ROLLOUT_SECONDS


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
