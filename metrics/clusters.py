"""The series of each cluster. They are plain numbers until a scrape, so a fleet costs little."""

import bisect
import itertools
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from prometheus_client import REGISTRY, Histogram, Metric
from prometheus_client.registry import Collector

from metrics.text import printable

INFO_LATENCY = Histogram(
    "acko_info_request_duration_seconds",
    "Time to ask one Aerospike node about itself, timeouts included.",
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5),
)

PHASES = (
    "InProgress",
    "Completed",
    "Error",
    "ScalingUp",
    "ScalingDown",
    "WaitingForMigration",
    "RollingRestart",
    "ACLSync",
    "Paused",
    "Deleting",  # never set, as there is no finalizer; dashboards made for ACKO know its number
    "Held",
    "Hibernated",
)

GAUGES = {
    "acko_cluster_phase": "The phase: "
    + ", ".join(f"{number} {phase}" for number, phase in enumerate(PHASES, 1))
    + ".",
    "acko_cluster_ready_pods": "Pods that are ready.",
    "acko_cluster_desired_pods": "Pods that the cluster should have.",
    "acko_cluster_as_size": "The cluster's size as its servers report it.",
    "acko_cluster_migrating_partitions": "Partitions left to migrate, summed over the nodes.",
    "acko_cluster_unschedulable_pods": "Pods that no Kubernetes node fits.",
    "acko_cluster_degraded": "1 while a pod has been unschedulable for longer than the timeout.",
    "acko_cluster_records_may_be_lost": "1 from a possible loss of records until it is checked.",
    "acko_cluster_deleted_records_may_be_back": "1 from a possible revival until it is checked.",
    "acko_cluster_disruptions_allowed": "Pods that may be evicted now.",
    "acko_cluster_held_seconds": "How long a change has been held or refused; 0 if none is.",
    "acko_cluster_paused_timestamp_seconds": "When the cluster was paused; 0 if it is not.",
    "acko_last_reconcile_timestamp_seconds": "When it was last looked at without an error.",
    "acko_circuit_breaker_active": "1 once 10 passes in a row have failed.",
}

# Labelled `aerospike_namespace` as well.
NAMESPACE_GAUGES = {
    "acko_cluster_data_used_ratio": "Used share of the namespace's room on its fullest node.",
    "acko_cluster_stop_writes_used_ratio": "The used share at which the namespace refuses writes.",
    "acko_cluster_room_used_ratio": "Used share of the first limit that would stop writes.",
    "acko_cluster_stop_writes": "Nodes on which the namespace refuses writes.",
}

# Help, the name of an extra label, and the values that are exported from 0.
COUNTERS: Mapping[str, tuple[str, str, tuple[str, ...]]] = {
    "acko_warm_restarts_total": ("Servers restarted inside their pods.", "", ("",)),
    "acko_cold_restarts_total": ("Pods deleted in order to restart them.", "", ("",)),
    "acko_dynamic_config_updates_total": ("Config changes made on a running node.", "", ("",)),
    "acko_scaledown_deferrals_total": ("Times that a shrink had to wait.", "", ("",)),
    "acko_acl_sync_total": ("Attempts to sync users and roles.", "result", ()),
    "acko_reconcile_errors_total": ("Failed passes, by what was being done.", "reason", ()),
}

HISTOGRAMS = {
    "acko_reconcile_duration_seconds": ("Time per pass.", tuple(0.1 * 2**n for n in range(10))),
    "acko_cluster_paused_duration_seconds": ("Length of each pause.", (60.0, 3600.0, 86400.0)),
}

_PHASE = "aerospike_ako_aerospikecluster_phase"
_PHASE_HELP = "1 for the present phase of an asdb.aerospike.com cluster, 0 for the others."


class ClusterName(NamedTuple):
    group: str
    namespace: str
    name: str


@dataclass(slots=True)
class ClusterSeries:
    gauges: Mapping[str, float] = field(default_factory=dict)
    by_namespace: Mapping[tuple[str, str], float] = field(default_factory=dict)
    held_since: float = 0
    phase_label: str = ""  # for the series that asdb.aerospike.com users know
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    observations: dict[str, list[float]] = field(default_factory=dict)  # buckets, then the sum

    def count(self, name: str, label: str = "", amount: int = 1) -> None:
        self.counts[name, label] += amount

    def observe(self, name: str, value: float) -> None:
        bounds = HISTOGRAMS[name][1]
        cells = self.observations.setdefault(name, [0] * (len(bounds) + 2))
        cells[bisect.bisect_left(bounds, value)] += 1
        cells[-1] += value


_Labels = dict[str, str]
_Labelled = list[tuple[_Labels, ClusterSeries]]
_Sample = tuple[str, _Labels, float]


class ClusterCollector(Collector):
    """Only a process that reconciles a cluster has series for it, so a standby exports none.

    A scrape runs in a thread beside the passes, so each dict that they add to is copied first.
    """

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._series: dict[ClusterName, ClusterSeries] = {}

    def of(self, cluster: ClusterName) -> ClusterSeries:
        if cluster not in self._series:
            self._series[cluster] = ClusterSeries()
        return self._series[cluster]

    def drop(self, cluster: ClusterName) -> None:
        self._series.pop(cluster, None)

    def collect(self) -> Iterator[Metric]:
        # One name in both API groups would repeat a label set. The one that runs has more gauges.
        ranked = sorted(self._series.copy().items(), key=lambda item: len(item[1].gauges))
        by_name = {(cluster.namespace, cluster.name): series for cluster, series in ranked}
        every = [({"namespace": ns, "name": name}, s) for (ns, name), s in by_name.items()]
        if not every:
            return
        for name, text in GAUGES.items():
            yield _family(name, "gauge", text, self._gauge(name, every))
        for name, text in NAMESPACE_GAUGES.items():
            yield _family(name, "gauge", text, _namespace_gauge(name, every))
        yield _family(_PHASE, "gauge", _PHASE_HELP, _phases(ranked))
        for name, (text, _, _) in COUNTERS.items():
            yield _family(name.removesuffix("_total"), "counter", text, _counter(name, every))
        for name, (text, _) in HISTOGRAMS.items():
            yield _family(name, "histogram", text, _histogram(name, every))

    def _gauge(self, name: str, every: _Labelled) -> Iterator[_Sample]:
        now = self._clock()
        for labels, series in every:
            if name == "acko_cluster_held_seconds":
                # An earlier leader's clock may have been ahead of ours.
                yield name, labels, max(0, now - (series.held_since or now))
            elif (value := series.gauges.get(name)) is not None:
                yield name, labels, value


CLUSTERS = ClusterCollector(time.time)
REGISTRY.register(CLUSTERS)


def _namespace_gauge(name: str, every: _Labelled) -> Iterator[_Sample]:
    for labels, series in every:
        for (metric, namespace), value in series.by_namespace.items():
            if metric == name:
                yield name, labels | {"aerospike_namespace": printable(namespace)}, value


def _phases(ranked: Iterable[tuple[ClusterName, ClusterSeries]]) -> Iterator[_Sample]:
    for cluster, series in ranked:
        if present := series.phase_label:
            labels = {"cluster_namespace": cluster.namespace, "cluster_name": cluster.name}
            for phase in PHASES[:3]:
                yield _PHASE, labels | {"phase": phase}, phase == present


def _counter(name: str, every: _Labelled) -> Iterator[_Sample]:
    _, label, always = COUNTERS[name]
    for labels, series in every:
        seen = (value for metric, value in list(series.counts) if metric == name)
        for value in dict.fromkeys((*always, *seen)):
            yield name, labels | {label: value} if label else labels, series.counts[name, value]


def _histogram(name: str, every: _Labelled) -> Iterator[_Sample]:
    limits = [*map(str, HISTOGRAMS[name][1]), "+Inf"]
    for labels, series in every:
        if cells := series.observations.get(name):
            *counts, total = cells
            for limit, count in zip(limits, itertools.accumulate(counts), strict=True):
                yield f"{name}_bucket", labels | {"le": limit}, count
            yield f"{name}_count", labels, sum(counts)
            yield f"{name}_sum", labels, total


def _family(name: str, kind: str, text: str, samples: Iterable[_Sample]) -> Metric:
    family = Metric(name, text, kind)
    for sample in samples:
        family.add_sample(*sample)
    return family
