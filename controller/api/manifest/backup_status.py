"""The status of backups and restores. The operator reads it back, as the record of their runs."""
# ruff: noqa: RUF012 (msgspec gives each instance its own copy of an empty default)

from typing import Annotated

from msgspec import field

from controller.api.manifest.fields import FreeMap, Section, reported
from controller.model.dialect import ASDB


class _Reported(Section, frozen=True, kw_only=True, omit_defaults=True):
    pass


class Run(_Reported, frozen=True, kw_only=True):
    id: Annotated[str, reported("Its start, in milliseconds since 1970.")] = ""
    kind: Annotated[str, reported("Full, Incremental or Restore.")] = ""
    job: Annotated[str, reported("Its Job.")] = ""
    job_created: Annotated[bool, reported("Whether that has been seen.")] = False
    started_at: Annotated[str, reported("When it began.")] = ""
    cluster: Annotated[str, reported("As namespace/name.")] = ""
    delays_restarts_until: Annotated[str, reported("The cluster's restarts wait until then.")] = ""


class RunProgress(_Reported, frozen=True, kw_only=True):
    step: Annotated[str, reported("What the Job is doing.")] = ""
    percent: Annotated[int, reported("Of that step.")] = 0


class KeptBackup(_Reported, frozen=True, kw_only=True):
    id: Annotated[str, reported("For a restore's backupID.")] = ""
    kind: Annotated[str, reported("Full or Incremental.")] = ""
    time: Annotated[str, reported("When it was finished.")] = ""
    records: Annotated[int | None, reported("How many it has.")] = None
    bytes: Annotated[int | None, reported("The size of its files.")] = None


class RunFailure(_Reported, frozen=True, kw_only=True):
    time: Annotated[str, reported("When it failed.")] = ""
    reason: Annotated[str, reported("The cause, as a code.")] = ""
    message: Annotated[str, reported("The cause, in words.")] = ""
    job: Annotated[str, reported("Its Job, whose log stays until the next run.")] = ""


class RunStatus(_Reported, frozen=True, kw_only=True):
    phase: Annotated[
        str, reported("Pending, Running, Completed, Failed, Scheduled, Suspended or Error.")
    ] = ""
    reason: Annotated[str, reported("The cause of the phase, as a code.")] = ""
    phase_reason: Annotated[str, reported("The same in words.")] = ""
    observed_generation: Annotated[int, reported("The generation that it describes.")] = 0
    run: Annotated[Run | None, reported("The run that is under way.")] = None
    progress: Annotated[RunProgress | None, reported("How far it has come.")] = None


class RoutineStatus(RunStatus, frozen=True, kw_only=True):
    last_success: Annotated[KeptBackup | None, reported("The newest backup.")] = None
    last_failure: Annotated[RunFailure | None, reported("The last run that failed.")] = None
    last_run: Annotated[Run | None, reported("The last run that ended.")] = None
    last_outcome: Annotated[str, reported("How it ended, in words.")] = ""
    next_run: Annotated[str, reported("When the schedule next starts one.")] = ""
    backups: Annotated[list[KeptBackup], reported("The newest 25, as of the last success.")] = []
    backup_count: Annotated[int, reported("How many there were in all.")] = 0
    scheduled_until: Annotated[
        dict[str, str], reported("By kind, the time up to which the schedule has been served.")
    ] = {}
    last_request: Annotated[str, reported("The last request for a run that was taken up.")] = ""


class BackupStatus(RoutineStatus, frozen=True, kw_only=True):
    routines: Annotated[dict[str, RoutineStatus], reported("Each routine's status.", ASDB)] = {}


class RecordCounts(_Reported, frozen=True, kw_only=True):
    read: Annotated[int, reported("In the files.")] = 0
    inserted: Annotated[int, reported("Written.")] = 0
    existed: Annotated[int, reported("Left alone, as the cluster had them.")] = 0
    fresher: Annotated[int, reported("Left alone, as the cluster had a later generation.")] = 0
    expired: Annotated[int, reported("Left out, as their TTL had run out.")] = 0
    skipped: Annotated[int, reported("Left out, as they were not asked for.")] = 0
    ignored: Annotated[int, reported("Refused by the cluster.")] = 0
    indexes: Annotated[int, reported("Secondary indexes.")] = 0
    udfs: Annotated[int, reported("UDF modules.")] = 0


class RestoreStatus(RunStatus, frozen=True, kw_only=True):
    started_at: Annotated[str, reported("When it began. The spec is fixed from then on.")] = ""
    finished_at: Annotated[str, reported("When it ended.")] = ""
    job: Annotated[str, reported("Its Job.")] = ""
    backup: Annotated[KeptBackup | None, reported("The backup that was restored.")] = None
    records: Annotated[RecordCounts | None, reported("What became of its records.")] = None
    job_id: Annotated[int, reported("The run's id.", ASDB)] = field(name="job-id", default=0)
    restore_result: Annotated[FreeMap, reported("`records`, as AKO spells them.", ASDB)] = {}


class ServiceStatus(_Reported, frozen=True, kw_only=True):
    phase: Annotated[str, reported("Completed, or Error if it is invalid.")] = ""
    phase_reason: Annotated[str, reported("The same in words.")] = ""
    observed_generation: Annotated[int, reported("The generation that it describes.")] = 0
