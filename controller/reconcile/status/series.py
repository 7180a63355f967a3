"""One cluster's gauges, from its status and its picture."""

from collections import defaultdict

from controller.api.spelling import spelling_of
from controller.model.clock import seconds_of
from controller.plan.state.situation import Situation
from controller.plan.steps import Plan
from controller.reconcile.observe.memory import Memory
from controller.reconcile.status.build import Status, condition_of
from controller.reconcile.status.room import on_node, stop_writes_share
from metrics.clusters import PHASES, ClusterSeries

_LAST_SUCCESS = "acko_last_reconcile_timestamp_seconds"


def record_series(
    series: ClusterSeries,
    status: Status,
    situation: Situation | None,
    plan: Plan | None,
    memory: Memory,
    now: float,
) -> None:
    def since(kind: str) -> float:
        condition = condition_of(status, kind)
        return (
            seconds_of(condition["lastTransitionTime"]) if condition.get("status") == "True" else 0
        )

    phase = status.get("phase")
    last_success = series.gauges.get(_LAST_SUCCESS, now)
    gauges: dict[str, float] = {
        "acko_cluster_phase": PHASES.index(phase) + 1 if phase in PHASES else 0,
        "acko_cluster_degraded": bool(since("Degraded")),
        "acko_cluster_records_may_be_lost": bool(since("RecordsMayBeLost")),
        "acko_cluster_deleted_records_may_be_back": bool(since("DeletedRecordsMayBeBack")),
        "acko_cluster_paused_timestamp_seconds": since("ReconciliationPaused"),
        "acko_circuit_breaker_active": memory.failure is not None and memory.failure.count >= 10,
        _LAST_SUCCESS: last_success if memory.failure else now,
    }
    series.held_since = since("Held")
    if situation and plan:
        pods = [member.pod for member in situation.members if member.pod]
        allowed = series.gauges.get("acko_cluster_disruptions_allowed", 0)
        gauges |= {
            "acko_cluster_ready_pods": sum(pod.ready for pod in pods),
            "acko_cluster_desired_pods": 0
            if phase == "Hibernated"
            else plan.size or situation.cluster.size,
            "acko_cluster_unschedulable_pods": sum(pod.unschedulable is not None for pod in pods),
            "acko_cluster_as_size": status.get("aerospikeClusterSize", 0),
            "acko_cluster_migrating_partitions": status.get("migrationStatus", {}).get(
                "remainingPartitions", 0
            ),
            "acko_cluster_disruptions_allowed": plan.allowance.pods if plan.allowance else allowed,
        }
        series.by_namespace = _namespace_series(situation)
        if spelling_of(situation.cluster.dialect).phases:
            series.phase_label = {"Held": "InProgress", "Hibernated": "Completed"}.get(
                str(phase), str(phase)
            )
    series.gauges = gauges


def _namespace_series(situation: Situation) -> dict[tuple[str, str], float]:
    found: dict[tuple[str, str], float] = defaultdict(float)
    for member in situation.running:
        for facts in member.namespaces:
            fullest, name = on_node(member, facts), facts.name
            for metric, share in (
                (
                    "acko_cluster_data_used_ratio",
                    facts.data_used_bytes / (facts.data_total_bytes or 1),
                ),
                ("acko_cluster_stop_writes_used_ratio", facts.stop_writes_used_pct / 100),
                ("acko_cluster_room_used_ratio", stop_writes_share(member, facts)),
            ):
                found[metric, name] = max(found[metric, name], share)
            found["acko_cluster_stop_writes", name] += fullest.state == "Full"
    return found
