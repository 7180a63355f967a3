"""How long a settled cluster waits for the next step of its rolling restart."""

import random
import statistics
import time

from tests.bench.figure import Figure, ms
from tests.bench.fleet import PARALLEL
from tests.sandbox.clusters import ClusterHandle, Clusters
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.tools import SandboxError

SIZE = 6
ROLLS = 3
STEP_DEADLINE = 120


def settled_to_delete(clusters: Clusters, _: object) -> Figure:
    cluster = clusters.create(cluster_manifest("rolled", SIZE, podSpec=PARALLEL))
    cluster.wait_completed(timeout=120)
    cluster.data.write("test", 20_000)
    gaps = [gap for number in range(ROLLS) for gap in _roll(cluster, number)]
    lost = cluster.data.lost_records()
    return Figure(
        name="Settled to next delete in a rolling restart",
        measured=f"median {ms(statistics.median(gaps))}, longest {ms(max(gaps))}, "
        f"of {len(gaps)} deletes; {lost} records lost",
        target="at most 500 ms at the median",
        met=statistics.median(gaps) <= 0.5 and not lost,
    )


def beside_a_script(clusters: Clusters, _: object) -> Figure:
    cluster = clusters.create(cluster_manifest("raced", SIZE, podSpec=PARALLEL))
    cluster.wait_completed(timeout=120)
    cluster.data.write("test", 20_000)
    cluster.data.migration_seconds = 5
    began = time.monotonic()
    _ask_for_a_roll(cluster, 0)
    _when_settled_again(cluster, SIZE)
    ours = time.monotonic() - began

    cluster.wait_completed()
    cluster.forget_history()
    began = time.monotonic()
    for deleted, pod in enumerate(reversed(cluster.pod_names()), 1):
        cluster.delete_pod(pod)
        _when_settled_again(cluster, deleted, pause=0.25)
    bare, lost = time.monotonic() - began, cluster.data.lost_records()
    return Figure(
        name=f"A rolling restart of {SIZE} pods in memory",
        measured=f"{ours:.1f} s ({ours / bare:.2f}x); {lost} records lost",
        baseline=f"a script that deletes and polls: {bare:.1f} s",
        target="at most 1.1x",
        met=ours <= 1.1 * bare and not lost,
    )


def _ask_for_a_roll(cluster: ClusterHandle, number: int) -> None:
    cluster.forget_history()
    cluster.edit({"spec": {"operations": [{"id": f"roll-{number}", "kind": "PodRestart"}]}})


def _roll(cluster: ClusterHandle, number: int) -> list[float]:
    """The first delete follows the edit, and not a settling, so it is not counted."""
    _ask_for_a_roll(cluster, number)
    gaps = []
    for deleted in range(1, SIZE):
        # Of a random length, so that the end falls anywhere between two of the operator's polls.
        cluster.data.migration_seconds = random.uniform(0.5, 1.5)
        settled = _when_settled_again(cluster, deleted)
        cluster.wait_until(lambda deleted=deleted: len(cluster.deletions()) > deleted)
        deletes = [event.time for event in cluster.history() if event.what == "deleting"]
        gaps.append(deletes[deleted] - settled)
    cluster.wait_completed()
    return gaps


def _when_settled_again(cluster: ClusterHandle, restarts: int, pause: float = 0.003) -> float:
    """By the simulator's own knowledge, to within a few milliseconds."""
    deadline = time.time() + STEP_DEADLINE
    while (now := time.time()) < deadline:
        started = sum(event.what == "started" for event in cluster.history())
        if started >= restarts and cluster.data.settled:
            return now
        time.sleep(pause)
    raise SandboxError(f"the rolling restart is stuck:\n{cluster.describe()}")
