"""The order of the measurements, so that one fleet serves them all."""

import sys
import time
from collections.abc import Collection, Iterator

from tests.bench import idle, latency, one_cluster
from tests.bench.figure import Figure
from tests.bench.fleet import Fleet
from tests.bench.restart import restart_operator
from tests.bench.rolling import beside_a_script, settled_to_delete
from tests.bench.sweep import info_sweep
from tests.bench.updates import cpu_per_update
from tests.sandbox.clusters import Clusters

_SINGLE = {
    "plan": one_cluster.plan_of_a_roll,
    "writes": one_cluster.writes_to_create,
    "sweep": info_sweep,
    "rolling": settled_to_delete,
    "script": beside_a_script,
    "migrating": one_cluster.cpu_while_migrating,
}
_OF_A_TENTH = {"updates", "scaling"}
_OF_ALL = {"restart", "idle", "scaling", "memory", "latency", "frozen", "stall"}
FIGURES = sorted({*_SINGLE, *_OF_A_TENTH, *_OF_ALL})
NEED_KOPF = {"updates", "memory"}

# The operator looks at each settled cluster once in this time, so no window should be shorter.
PERIOD = 60.0


def measure(
    fleet: Fleet, wanted: Collection[str], clusters: int, idle_seconds: float
) -> Iterator[Figure]:
    sandbox, subject, window = fleet.sandbox, fleet.subject, min(PERIOD, idle_seconds)
    subject.start()
    for name, figure in _SINGLE.items():
        if name in wanted:
            namespace = sandbox.create_namespace()
            yield figure(Clusters(sandbox, namespace), subject)
            sandbox.delete_namespace(namespace)

    if _OF_A_TENTH.intersection(wanted):
        _grow(fleet, clusters // 10)
        small = idle.watch_idle(fleet, window)
        if "updates" in wanted:
            yield cpu_per_update(fleet, small, window)

    if not _OF_ALL.intersection(wanted):
        return
    _grow(fleet, clusters)
    if "restart" in wanted:
        yield restart_operator(fleet, window)
    if "idle" in wanted or "scaling" in wanted:
        large = idle.watch_idle(fleet, idle_seconds if "idle" in wanted else window)
        if "idle" in wanted:
            yield idle.idle_cost(large)
        if "scaling" in wanted:
            yield idle.scaling(small, large)
    if "memory" in wanted:
        yield idle.memory_beside_kopf(fleet)
    if "latency" in wanted or "frozen" in wanted:
        calm = latency.of_operator(fleet, window)
        if "frozen" in wanted:
            yield latency.beside_frozen_nodes(fleet, calm, window)
        if "latency" in wanted:
            yield latency.beside_bare_watch(fleet, calm, window)
    if "stall" in wanted:
        yield subject.longest_stall()


def _grow(fleet: Fleet, size: int) -> None:
    print(f"Growing the fleet to {size:,} clusters...", file=sys.stderr, flush=True)
    began = time.monotonic()
    fleet.grow_to(size)
    took = time.monotonic() - began
    print(f"That took {took:.0f} s. A pod is {fleet.pod_bytes():,} bytes.", file=sys.stderr)
