"""What the operator costs while nothing happens, and how that grows with the fleet."""

import time
from typing import NamedTuple

from tests.bench.figure import MIB, Figure, mib
from tests.bench.fleet import PODS_EACH, Fleet
from tests.bench.kopf_baseline import synced_kopf
from tests.bench.usage import cpu_seconds, resident_bytes


class Idle(NamedTuple):
    clusters: int
    seconds: float
    writes: int
    cpu_share: float
    memory: int
    growth: int


def watch_idle(fleet: Fleet, seconds: float) -> Idle:
    pid, began = fleet.subject.pid, time.time()
    cpu, memory = cpu_seconds(pid), resident_bytes(pid)
    time.sleep(seconds)
    fleet.subject.check()
    return Idle(
        clusters=len(fleet),
        seconds=seconds,
        cpu_share=(cpu_seconds(pid) - cpu) / (time.time() - began),
        writes=len(fleet.subject.writes_since(began)),
        memory=resident_bytes(pid),
        growth=resident_bytes(pid) - memory,
    )


def idle_cost(idle: Idle) -> Figure:
    return Figure(
        name=f"Idle for {idle.seconds / 60:g} minutes with {idle.clusters:,} clusters",
        measured=f"{idle.writes} writes, {idle.cpu_share:.1%} of a core, "
        f"memory {idle.growth / MIB:+.1f} MiB",
        target="no write but the Lease, under 10% of a core, flat memory (within 2%)",
        met=not idle.writes and idle.cpu_share < 0.1 and idle.growth <= 0.02 * idle.memory,
    )


def scaling(small: Idle, large: Idle) -> Figure:
    factor = large.clusters / small.clusters
    cpu = large.cpu_share / small.cpu_share if small.cpu_share else float("inf")
    memory = large.memory / small.memory
    each = (large.memory - small.memory) / (large.clusters - small.clusters)
    return Figure(
        name=f"Idle CPU and memory from {small.clusters} to {large.clusters:,} clusters",
        measured=f"{large.cpu_share:.2%} of a core ({cpu:.1f}x), {mib(large.memory)} "
        f"({memory:.1f}x, {each / 1024:.0f} KiB for each further cluster)",
        baseline=f"with {small.clusters}: {small.cpu_share:.2%} of a core, {mib(small.memory)}",
        target=f"no worse than linear: at most {factor:g}x",
        met=max(cpu, memory) <= factor,
    )


def memory_beside_kopf(fleet: Fleet) -> Figure:
    """Judged by the most that the operator ever held, and shown beside kopf once synced."""
    now, peak = resident_bytes(fleet.subject.pid), fleet.subject.peak_memory()
    with synced_kopf(fleet, "--cache") as kopf:
        theirs = resident_bytes(kopf.pid)
    return Figure(
        name=f"Memory with {len(fleet):,} clusters of {PODS_EACH} pods",
        measured=f"{mib(peak)} at its peak ({peak / theirs:.2f}x), {mib(now)} when idle",
        baseline=f"kopf caching the same pods: {mib(theirs)}",
        target="under 175 MiB",
        met=peak < 175 * MIB,
    )
