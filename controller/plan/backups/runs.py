"""What backups and restores share: how a run begins, and what a plan is."""

from typing import Generic, TypeVar

from msgspec import Struct, structs

from controller.api.manifest.backup_status import KeptBackup, Run, RunProgress, RunStatus
from controller.model.backup import Means
from controller.model.clock import timestamp
from controller.model.orders import Progress, Result, Summary
from controller.observed.runs import Job
from controller.plan.backups.clusters import Obstacle, Way
from controller.plan.backups.jobs import Jobs, Underway, follow
from controller.resources.job import job_name

# Progress and a cluster's state send no event that we watch for.
POLL = 2.0

S = TypeVar("S", bound=RunStatus)


class Seen(Struct, frozen=True, kw_only=True):
    name: str  # of the object
    series: str
    created: float
    now: float
    way: Way | Obstacle
    jobs: Jobs = Jobs()
    progress: Progress | None = None
    refusal: str = ""  # why Kubernetes would not take the run's Job


class RunPlan(Struct, Generic[S], frozen=True):
    """Status is stored first. Then the spent Jobs are deleted, and the run's is created."""

    status: S
    create: bool = False
    spent: tuple[Job, ...] = ()
    ended: Result | None = None
    again_in: float | None = None


def obstacle_of(seen: Seen) -> Obstacle | None:
    """Return why no run may start now."""
    if obstacle := seen.way if isinstance(seen.way, Obstacle) else seen.way.obstacle:
        return obstacle
    if lingering := seen.jobs.lingering(seen.now):
        return Obstacle("EarlierRunStopping", f"Waiting for {lingering} to stop.")
    return None


def new_run(seen: Seen, kind: str, means: Means, after: Run | None = None) -> Run:
    run_id = str(max(int(seen.now) * 1000, int(after.id) + 1000 if after else 0))
    return Run(
        id=run_id,
        kind=kind,
        job=job_name(seen.name, seen.series, run_id),
        started_at=timestamp(seen.now),
        cluster=str(means.database),
        delays_restarts_until=timestamp(seen.now + means.delays_restarts_for),
    )


def carry_on(status: S, run: Run, seen: Seen) -> RunPlan[S] | Result:
    """Plan for a run that is recorded, or return how it has ended."""
    state = follow(run, seen.jobs, seen.now)
    if isinstance(state, Result):
        return state
    if state is None and seen.refusal:
        return Result(failure="JobRefused", message=f"Kubernetes refused its Job: {seen.refusal}")
    if state is None and isinstance(seen.way, Obstacle):
        return Result(failure=seen.way.reason, message=seen.way.message)
    told, before = seen.progress, status.progress
    status = structs.replace(
        status,
        phase="Running",
        reason="Running" if state and state.address else "Starting",
        phase_reason=(state or Underway(f"Creating the Job {run.job}.")).message,
        run=structs.replace(run, job_created=state is not None),
        progress=RunProgress(step=told.step, percent=told.percent) if told else before,
    )
    return RunPlan(status, state is None, tuple(seen.jobs.spent(run, "")), again_in=POLL)


def waiting(status: S, obstacle: Obstacle) -> S:
    return structs.replace(
        status, phase=obstacle.phase, reason=obstacle.reason, phase_reason=obstacle.message
    )


def kept(summary: Summary) -> KeptBackup:
    return KeptBackup(
        id=summary.id,
        kind=summary.kind,
        time=timestamp(summary.finished),
        records=summary.records,
        bytes=summary.bytes,
    )
