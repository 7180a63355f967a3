"""What one cluster costs: its creation, a long migration at the largest size, and `plan`."""

import resource
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

import yaml

from tests.bench.figure import Figure
from tests.bench.fleet import PARALLEL
from tests.bench.subject import Subject
from tests.bench.usage import cpu_seconds
from tests.sandbox.asd.examples import ENTERPRISE_IMAGE
from tests.sandbox.clusters import Clusters
from tests.sandbox.manifests import cluster_manifest
from tests.sandbox.sandbox import OPERATOR_COMMAND, REPOSITORY

LARGE = 250
WATCHED_SECONDS = 30


def writes_to_create(clusters: Clusters, subject: Subject) -> Figure:
    began = time.time()
    clusters.create(cluster_manifest("created", 3, podSpec=PARALLEL)).wait_completed()
    time.sleep(2)  # for its events, and the notes on its pods
    writes = Counter(write.resource for write in subject.writes_since(began))
    return Figure(
        name="API writes to create a cluster of 3",
        measured=f"{writes.total()}: " + ", ".join(f"{n} {kind}" for kind, n in writes.items()),
        target="at most 15",
        met=writes.total() <= 15,
    )


def cpu_while_migrating(clusters: Clusters, subject: Subject) -> Figure:
    manifest = cluster_manifest("large", LARGE, image=ENTERPRISE_IMAGE, podSpec=PARALLEL)
    cluster = clusters.create(manifest)
    cluster.wait_completed(timeout=600)
    cluster.data.write("test", 100_000)
    cluster.data.migration_seconds = 100_000
    # The simulator has fewer partitions than this has pods, so a new pod might get none.
    names = cluster.pod_names()
    cluster.delete_pod(next(n for n in names if any(cluster.pod(n).server.stores["test"].records)))
    cluster.wait_reason("Migrating", timeout=60)
    time.sleep(10)  # for every pod's hint to autoscalers
    before = cpu_seconds(subject.pid)
    time.sleep(WATCHED_SECONDS)
    share = (cpu_seconds(subject.pid) - before) / WATCHED_SECONDS
    assert cluster.status()["reason"] == "Migrating", cluster.describe()
    return Figure(
        name=f"One cluster of {LARGE} pods that is migrating",
        measured=f"{share * 1000:.0f}m of CPU",
        target="within the chart's request of 100m",
        met=share <= 0.1,
    )


def plan_of_a_roll(*_: object) -> Figure:
    half, whole = _plan_seconds(LARGE // 2), _plan_seconds(LARGE)
    return Figure(
        name=f"`plan` for a roll of {LARGE} pods",
        measured=f"{whole:.1f} s of CPU ({whole / half:.1f}x)",
        baseline=f"{LARGE // 2} pods: {half:.1f} s",
        target="at most 5 s, and 2.5x",
        met=whole <= min(5, 2.5 * half),
    )


def _plan_seconds(size: int) -> float:
    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "old.yaml"), Path(folder, "new.yaml")
        for path, image in zip(paths, (ENTERPRISE_IMAGE, f"{ENTERPRISE_IMAGE}_2"), strict=True):
            manifest = cluster_manifest(size=size, image=image, persistent=True)
            path.write_text(yaml.safe_dump(manifest))
        before, command = used(), [*OPERATOR_COMMAND, "plan", *paths]
        done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.stdout.count(". restart ") == size, done
    return used() - before
