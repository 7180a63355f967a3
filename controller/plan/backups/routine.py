"""Plans one series of backups."""

from msgspec import structs

from controller.api.manifest.backup_status import KeptBackup, RoutineStatus, Run, RunFailure
from controller.model.backup import Routine
from controller.model.clock import seconds_of, timestamp
from controller.model.orders import Kind, Result
from controller.plan.backups.clusters import Obstacle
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

# A longer timer would not notice a changed clock, or a cluster that has come or gone.
_LONGEST_SLEEP = 60.0
_REQUESTED = "Requested"  # in `scheduledUntil`: when a request with a delay was first seen


def plan_routine(
    routine: Routine | None, status: RoutineStatus, seen: Seen
) -> RunPlan[RoutineStatus]:
    """With no routine, `seen.way` says why. A run that is under way still goes on to its end."""
    ended = None
    if status.run:
        going = carry_on(status, status.run, seen)
        if not isinstance(going, Result):
            return going
        status, ended = _after(status, status.run, going, seen.now), going
    spent = tuple(seen.jobs.spent(None, status.last_run.job if status.last_run else ""))
    if routine is None:
        assert isinstance(seen.way, Obstacle)
        return RunPlan(structs.replace(waiting(status, seen.way), next_run=""), False, spent, ended)

    status = _noting_request(routine, status, seen.now)
    due = _due_times(routine, status, seen.created)
    soonest = min(due.values(), default=None)
    scheduled = [at for (cause, _), at in due.items() if cause == "schedule"]
    status = structs.replace(status, next_run=timestamp(min(scheduled)) if scheduled else "")
    # The end of one run is stored before the next begins, so that whoever waits for it sees it.
    if soonest is None or soonest > seen.now or ended:
        pause = None if soonest is None else max(0, min(soonest - seen.now, _LONGEST_SLEEP))
        return RunPlan(_at_rest(routine, status, seen, ended), False, spent, ended, pause)
    if obstacle := obstacle_of(seen):
        return RunPlan(waiting(status, obstacle), False, spent, again_in=POLL)
    return _start(routine, status, seen, [what for what, at in due.items() if at <= seen.now])


def overdue_at(routine: Routine, status: RoutineStatus, created: float) -> float | None:
    """Return when the last success is too old: once a second run is due, with none to show."""
    if routine.suspended or not routine.schedules:
        return None
    moment = seconds_of(status.last_success.time) if status.last_success else created
    for _ in range(2):
        moment = min(schedule.after(moment) for schedule in routine.schedules.values())
    return moment


def _noting_request(routine: Routine, status: RoutineStatus, now: float) -> RoutineStatus:
    request, served = routine.request, dict(status.scheduled_until)
    if request and request.delay and request.id != status.last_request:
        served.setdefault(_REQUESTED, timestamp(now))
    else:
        served.pop(_REQUESTED, None)
    return structs.replace(status, scheduled_until=served)


def _due_times(
    routine: Routine, status: RoutineStatus, created: float
) -> dict[tuple[str, Kind], float]:
    """Return when each cause asks for a run. However many were missed, one makes up for them."""
    served = {key: seconds_of(at) for key, at in status.scheduled_until.items()}
    due: dict[tuple[str, Kind], float] = {}
    if not routine.suspended:
        for kind, schedule in routine.schedules.items():
            due["schedule", kind] = schedule.after(served.get(kind, created))
        if not routine.schedules and status.last_run is None:
            due["once", "Full"] = created
    if (request := routine.request) and request.id != status.last_request:
        due["request", request.kind] = served.get(_REQUESTED, created) + request.delay
    return due


def _start(
    routine: Routine, status: RoutineStatus, seen: Seen, causes: list[tuple[str, Kind]]
) -> RunPlan[RoutineStatus]:
    """Start one run that serves all that is due. A full backup serves for an incremental."""
    kind = min(kind for _, kind in causes)
    served = {kind: timestamp(seen.now) for cause, kind in causes if cause == "schedule"}
    asked = routine.request if any(cause == "request" for cause, _ in causes) else None
    status = structs.replace(
        status,
        scheduled_until={**status.scheduled_until, **served},
        last_request=asked.id if asked else status.last_request,
    )
    upcoming = [] if routine.suspended else [s.after(seen.now) for s in routine.schedules.values()]
    status = structs.replace(status, next_run=timestamp(min(upcoming)) if upcoming else "")
    plan = carry_on(status, new_run(seen, kind, routine.means, status.last_run), seen)
    assert isinstance(plan, RunPlan)
    return plan


def _after(status: RoutineStatus, run: Run, result: Result, now: float) -> RoutineStatus:
    status = structs.replace(
        status, run=None, progress=None, last_run=run, last_outcome=result.message
    )
    if result.failure:
        failure = RunFailure(
            time=timestamp(now), reason=result.failure, message=result.message, job=run.job
        )
        return structs.replace(status, last_failure=failure)
    if result.backup is None:
        return structs.replace(status, last_success=KeptBackup(id=run.id, time=timestamp(now)))
    return structs.replace(
        status,
        last_success=kept(result.backup),
        backups=[kept(summary) for summary in result.kept],
        backup_count=result.kept_count,
    )


def _at_rest(
    routine: Routine, status: RoutineStatus, seen: Seen, ended: Result | None
) -> RoutineStatus:
    last, failure = status.last_run, status.last_failure
    is_planned = bool(routine.schedules) and not routine.suspended
    if is_planned and isinstance(seen.way, Obstacle) and not ended:
        return waiting(status, seen.way)  # the user should not learn it only when a run is due
    if last and failure and failure.job == last.job:
        return waiting(status, Obstacle(failure.reason, failure.message, "Failed"))
    if routine.suspended:
        return waiting(status, Obstacle("Suspended", "No run starts by itself.", "Suspended"))
    if last:
        return waiting(status, Obstacle("Completed", status.last_outcome, "Completed"))
    message = f"The first run is at {status.next_run}."
    return waiting(status, Obstacle("Scheduled", message, "Scheduled"))
