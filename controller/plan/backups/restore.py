"""Plans a restore, which runs at most once."""

from msgspec import structs

from controller.api.manifest.backup_status import RecordCounts, RestoreStatus
from controller.model.clock import timestamp
from controller.model.orders import Result
from controller.plan.backups.clusters import Obstacle, Way
from controller.plan.backups.runs import (
    POLL,
    RunPlan,
    Seen,
    carry_on,
    kept,
    new_run,
    obstacle_of,
    waiting,
)

_OF_ANOTHER = Obstacle(
    "BegunByAnotherOperator",
    "Another operator began it, so it is not known how it ended. Check the cluster's records.",
    "Failed",
)


def plan_restore(status: RestoreStatus, seen: Seen) -> RunPlan[RestoreStatus]:
    if status.run is None and (status.started_at or status.job_id):
        if not status.started_at and status.phase not in ("Completed", "Failed"):
            status = waiting(status, _OF_ANOTHER)
        return RunPlan(status, spent=tuple(seen.jobs.spent(None, status.job)))
    run = status.run
    if run is None:
        if obstacle := obstacle_of(seen):
            return RunPlan(waiting(status, obstacle), again_in=POLL)
        assert isinstance(seen.way, Way)
        run = new_run(seen, "Restore", seen.way.means)
        status = structs.replace(status, started_at=run.started_at, job=run.job)
    result = carry_on(status, run, seen)
    if not isinstance(result, Result):
        return result
    phase = "Failed" if result.failure else "Completed"
    status = structs.replace(
        waiting(status, Obstacle(result.failure or phase, result.message, phase)),
        run=None,
        progress=None,
        finished_at=timestamp(seen.now),
        backup=kept(result.backup) if result.backup else None,
        records=RecordCounts(**structs.asdict(result.counts)) if result.counts else None,
    )
    return RunPlan(status, spent=tuple(seen.jobs.spent(None, status.job)), ended=result)
