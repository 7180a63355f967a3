"""A cluster's status in one shape for both API groups. It is what `status -o json` prints."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from controller.api.spelling import spelling_of
from controller.model.annotations import MAINTENANCE_UNTIL, RESYNC_TEMPLATE
from controller.model.dialect import Dialect
from metrics.text import printable

Json = Mapping[str, Any]

# The conditions that the headline does not cover, each with the status that needs attention.
_BAD_NEWS = {
    "ACLSynced": "False",
    "AutoscalerConflict": "True",
    "Degraded": "True",
    "DeletedRecordsMayBeBack": "True",
    "DynamicConfigDegraded": "True",
    "PlacementSatisfied": "False",
    "ReconcileHealthy": "False",
    "RecordsMayBeLost": "True",
    "RoomLow": "True",
    "WaitingForCapacity": "True",
    "WritesRefused": "True",
}


class Part(Struct, frozen=True, kw_only=True, rename="camel"):
    pass


class PodOverview(Part, frozen=True, kw_only=True):
    name: str
    ready: bool
    node: str
    address: str
    node_id: str
    image: str
    migrating_partitions: int
    activity: str


class RackOverview(Part, frozen=True, kw_only=True):
    id: int
    pods: tuple[PodOverview, ...]


class Migration(Part, frozen=True, kw_only=True):
    remaining: int
    peak: int  # 0 if unknown


class Problem(Part, frozen=True, kw_only=True):
    condition: str  # empty if no condition reports it
    reason: str
    message: str


class OperationOverview(Part, frozen=True, kw_only=True):
    id: str
    kind: str
    phase: str  # Pending until the operator takes it up
    completed_pods: tuple[str, ...] = ()
    failed_pods: tuple[str, ...] = ()


class Overview(Part, frozen=True, kw_only=True):
    api_group: str
    namespace: str
    name: str
    current: bool  # status describes the latest spec
    paused: bool
    held: bool
    phase: str
    reason: str
    message: str
    ready_pods: int
    desired_pods: int
    cluster_size: int
    migration: Migration | None
    operation: OperationOverview | None
    problems: tuple[Problem, ...]
    racks: tuple[RackOverview, ...]
    version: str = ""
    room: Mapping[str, Json] = {}  # as in the status, and so is `rollout`
    rollout: Json | None = None
    next_maintenance_window: str = ""
    maintenance_until: str = ""  # as the annotation has it, which may be past


def overview_of(document: Json, dialect: Dialect, earlier: Overview | None = None) -> Overview:
    """`earlier` is the last overview of a watch, which may have seen more partitions remain."""
    meta, spec, status = document["metadata"], document.get("spec", {}), document.get("status", {})
    conditions = status.get("conditions", ())
    racks, size = _racks(status, dialect), status.get("acceptedSize") or spec.get("size", 0)
    return Overview(
        api_group=dialect.group,
        namespace=meta["namespace"],
        name=meta["name"],
        current=status.get("observedGeneration") == meta["generation"],
        paused=bool(spec.get("paused")),
        held=any((c.get("type"), c.get("status")) == ("Held", "True") for c in conditions),
        phase=status.get("phase", ""),
        reason=status.get("reason", ""),
        message=status.get("phaseReason", ""),
        ready_pods=sum(pod.ready for rack in racks for pod in rack.pods),
        desired_pods=0 if status.get("phase") == "Hibernated" else size,
        cluster_size=status.get("aerospikeClusterSize", 0),
        migration=_migration(status.get("migrationStatus", {}), earlier),
        operation=_operation(spec, status),
        problems=tuple(_problems(status)),
        racks=racks,
        version=status.get("version", ""),
        room=status.get("room", {}),
        rollout=status.get("rollout"),
        next_maintenance_window=status.get("nextMaintenanceWindow", ""),
        maintenance_until=meta.get("annotations", {}).get(MAINTENANCE_UNTIL, ""),
    )


def pod_field(pod: Json, dialect: Dialect, name: str, default: Any = "") -> Any:
    """A field of an entry in `status.pods`, by its acko.io name."""
    section, _, leaf = (spelling_of(dialect).pod_fields.get(name, name) or "").rpartition(".")
    return (pod.get(section, {}) if section else pod).get(leaf, default)


def pods_in_order(status: Json) -> list[tuple[str, Json]]:
    pods: Json = status.get("pods", {})
    return sorted(pods.items(), key=lambda item: in_number_order(item[0]))


def in_number_order(name: str) -> str:
    """Return a key by which db-0-9 comes before db-0-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), name)


def _problems(status: Json) -> Iterator[Problem]:
    for c in status.get("conditions", ()):
        if (c.get("type"), c.get("status")) in _BAD_NEWS.items():
            yield Problem(
                condition=c["type"], reason=c.get("reason", ""), message=c.get("message", "")
            )
    if (snapshot := status.get("templateSnapshot", {})).get("synced") is False:
        message = (
            f"The template {snapshot.get('name')} has changed. To follow it, set the annotation "
            f'{RESYNC_TEMPLATE}: "true".'
        )
        yield Problem(condition="", reason="TemplateDrifted", message=message)


def _racks(status: Json, dialect: Dialect) -> tuple[RackOverview, ...]:
    racks: dict[int, list[PodOverview]] = {}
    for name, pod in pods_in_order(status):
        racks.setdefault(pod_field(pod, dialect, "rack", 0), []).append(
            PodOverview(
                name=name,
                ready=pod.get("isRunningAndReady", False),
                node=pod.get("nodeName", ""),
                address=pod.get("podIP", ""),
                node_id=pod_field(pod, dialect, "nodeID"),
                image=pod.get("image", ""),
                migrating_partitions=pod.get("migratingPartitions", 0),
                activity=_activity(name, pod, status),
            )
        )
    return tuple(RackOverview(id=rack, pods=tuple(racks[rack])) for rack in sorted(racks))


def _activity(name: str, pod: Json, status: Json) -> str:
    if not pod.get("nodeName"):
        return "unscheduled"
    if name in status.get("rollout", {}).get("pods", ()):
        return "in progress"
    if name in status.get("pendingRestartPods", ()):
        return "awaits restart"
    return "inherited" if pod.get("inherited") else ""


def _migration(reported: Json, earlier: Overview | None) -> Migration | None:
    remaining = reported.get("remainingPartitions", 0)
    if not remaining:
        return None
    seen = earlier and earlier.migration
    peak = max(reported.get("peakPartitions", 0), max(seen.peak, seen.remaining) if seen else 0)
    return Migration(remaining=remaining, peak=peak and max(peak, remaining))


def _operation(spec: Json, status: Json) -> OperationOverview | None:
    if not spec.get("operations"):
        return None
    wanted, reported = spec["operations"][0], status.get("operationStatus", {})
    if reported.get("id") != printable(wanted["id"]):
        # A manifest that is applied again may bring back an id that ran before the last one.
        ran = wanted["id"] in status.get("progress", {}).get("finishedOperations", ())
        reported = {"phase": "Completed" if ran else "Pending"}
    return OperationOverview(
        id=wanted["id"],
        kind=wanted["kind"],
        phase=reported.get("phase", ""),
        completed_pods=tuple(reported.get("completedPods", ())),
        failed_pods=tuple(reported.get("failedPods", ())),
    )
