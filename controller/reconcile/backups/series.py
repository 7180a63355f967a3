"""The metrics that follow from the status of a backup or a restore."""

from controller.api.manifest.backup_status import RestoreStatus, RoutineStatus
from controller.model.backup import Routine
from controller.model.clock import seconds_of
from controller.plan.backups.routine import overdue_at
from controller.reconcile.observe.backups import RunKey
from metrics.backups import Samples

_MISSING = ("ObjectMissing", "ClusterNotFound")


def routine_samples(
    key: RunKey, name: str, routine: Routine | None, status: RoutineStatus, created: float
) -> Samples:
    overdue = overdue_at(routine, status, created) if routine else None
    success, failure = status.last_success, status.last_failure
    has_failed = failure and status.last_run and failure.job == status.last_run.job
    values: dict[str, float | None] = {
        "last_success_timestamp_seconds": seconds_of(success.time) if success else 0,
        "last_failure_timestamp_seconds": seconds_of(failure.time) if failure else 0,
        "overdue_timestamp_seconds": overdue,
        "failing": bool(has_failed) or status.phase == "Error" or status.reason in _MISSING,
        "running": status.run is not None,
        "kept": status.backup_count,
    }
    if success:
        values["last_duration_seconds"] = max(0, seconds_of(success.time) - int(success.id) / 1000)
        values |= {"last_size_bytes": success.bytes, "last_records": success.records}
    labels = {"namespace": key.namespace, "name": key.name, "routine": name or key.name}
    labels["cluster_name"] = routine.means.database.name if routine else ""
    return labels, {f"acko_backup_{what}": v for what, v in values.items() if v is not None}


def restore_samples(key: RunKey, status: RestoreStatus) -> Samples:
    return {"namespace": key.namespace, "name": key.name}, {
        "acko_restore_running": status.run is not None,
        "acko_restore_failed": status.phase in ("Failed", "Error"),
    }
