"""A status as each API group has it. In asdb.aerospike.com one object has many routines."""

from collections.abc import Mapping

from msgspec import structs

from controller.api.manifest.backup_status import BackupStatus, RestoreStatus, RoutineStatus
from controller.model.clock import seconds_of
from controller.model.dialect import ACKO

_WORST_FIRST = ("Error", "Failed", "Pending", "Running", "Completed", "Scheduled", "Suspended")
_RESULT_KEYS = {"indexes": "index-count", "udfs": "udf-count"}


def routines_in(status: BackupStatus, group: str, name: str) -> dict[str, RoutineStatus]:
    if group != ACKO.group:
        return status.routines
    return {name: RoutineStatus(**{f: getattr(status, f) for f in RoutineStatus.__struct_fields__})}


def backup_status(routines: Mapping[str, RoutineStatus], group: str) -> BackupStatus:
    """Return the object's status. Of many routines, the headline is that of the worst off."""
    name, worst = min(routines.items(), key=lambda item: _WORST_FIRST.index(item[1].phase))
    if group == ACKO.group:
        return BackupStatus(**structs.asdict(worst))
    successes = [each.last_success for each in routines.values() if each.last_success]
    return BackupStatus(
        phase=worst.phase,
        reason=worst.reason,
        phase_reason=f"{name}: {worst.phase_reason}" if name else worst.phase_reason,
        last_success=max(successes, key=lambda backup: backup.time, default=None),
        next_run=min(filter(None, (each.next_run for each in routines.values())), default=""),
        backup_count=sum(each.backup_count for each in routines.values()),
        routines={name: each for name, each in routines.items() if name},
    )


def restore_status(status: RestoreStatus, group: str) -> RestoreStatus:
    if group == ACKO.group:
        return status
    counts = structs.asdict(status.records) if status.records else {}
    result = {_RESULT_KEYS.get(key, f"{key}-records"): count for key, count in counts.items()}
    if status.finished_at:
        failed = {"status": "Failed", "error": status.phase_reason}
        result |= failed if status.phase == "Failed" else {"status": "Done"}
    phases = {"Pending": "InProgress", "Running": "InProgress", "Error": "Failed"}
    return structs.replace(
        status,
        phase=phases.get(status.phase, status.phase),
        job_id=int(seconds_of(status.started_at)) if status.started_at else status.job_id,
        restore_result=result or status.restore_result,
    )
