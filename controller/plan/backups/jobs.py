"""What has become of a run, by its Job and its pod."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from controller.api.manifest.backup_status import Run
from controller.model.orders import Result
from controller.observed.pods import Halted
from controller.observed.runs import Job, RunPod
from controller.resources.job import CONTAINER

# Long enough for an autoscaler to bring a node. After it, a stuck pod would block the schedule.
START_SECONDS = 900
_LONGEST_CAUSE = 500


class Underway(Struct, frozen=True):
    message: str
    address: str = ""  # of the pod, once it runs


class Jobs(Struct, frozen=True):
    """All that one routine or restore has."""

    jobs: Sequence[Job] = ()
    pods: Sequence[RunPod] = ()

    def named(self, name: str) -> Job | None:
        return next((job for job in self.jobs if job.metadata.name == name), None)

    def pods_of(self, job: str) -> list[RunPod]:
        return [p for p in self.pods if (owner := p.metadata.controller) and owner.name == job]

    def spent(self, current: Run | None, last: str) -> list[Job]:
        """Return those to delete. The last one stays for its log, unless it could still act."""
        return [
            job
            for job in self.jobs
            if (current is None or job.metadata.name != current.job)
            if current or job.metadata.name != last or not self._is_over(job)
            if not job.metadata.deletion_timestamp
        ]

    def lingering(self, now: float) -> str:
        """Name the Job or pod of an earlier run that may still be at work."""
        jobs = [job.metadata.name for job in self.jobs if not self._is_over(job)]
        pods = [p.metadata.name for p in self.pods if not _halt(p) and not _is_given_up(p, now)]
        return min(jobs + pods, default="")

    def _is_over(self, job: Job) -> bool:
        return bool(job.end) or any(map(_halt, self.pods_of(job.metadata.name)))


def follow(run: Run, found: Jobs, now: float) -> Result | Underway | None:
    """Return how a run has ended, or how it stands. None means that its Job is yet to be made."""
    job, pods = found.named(run.job), found.pods_of(run.job)
    timed_out = job is not None and job.end is not None and job.end.reason == "DeadlineExceeded"
    for halt in filter(None, map(_halt, pods)):
        result = _result_of(halt)
        if not (timed_out and result.failure):
            return result
    alive = [pod for pod in pods if not _halt(pod) and not _is_given_up(pod, now)]
    if running := [pod for pod in alive if _runs(pod)]:
        return Underway(f"The Job {run.job} is running.", running[0].status.pod_ip)
    if job is None:
        gone = Result(failure="Interrupted", message=f"The Job {run.job} was deleted.")
        return gone if run.job_created else None
    if timed_out:
        return Result(failure="TimedOut", message="It did not finish within its `timeout`.")
    if job.end and job.end.type == "Complete" and not alive:
        return Result(message="It has succeeded. Its pod is gone, and with it the counts.")
    if (job.end or pods) and not alive:
        return Result(failure="Interrupted", message="Its pod was deleted, or its node was lost.")
    cause = (
        _why_not_started(alive[0])
        if alive
        else (f"It has no pod yet. If that lasts, see `kubectl describe job {run.job}`.")
    )
    created = job.metadata.creation_timestamp
    if created and now - created.timestamp() > START_SECONDS:
        message = f"Its Job did not start within {START_SECONDS // 60} minutes. {cause}"
        return Result(failure="PodNotStarted", message=message)
    return Underway(f"Waiting for the Job {run.job} to start. {cause}")


def _halt(pod: RunPod) -> Halted | None:
    """Return how the pod's work has ended. A service mesh's sidecar may outlive it."""
    status = pod.status
    for container in status.init_container_statuses:
        if container.name == "absctl" and (end := container.state.terminated) and end.exit_code:
            return Halted(reason="NoAbsctl", message=end.message, exit_code=end.exit_code)
    for container in status.container_statuses:
        if container.name == CONTAINER and (end := container.state.terminated):
            return msgspec.structs.replace(end, message=end.message or status.message)
    return Halted(message=status.message, exit_code=1) if status.phase == "Failed" else None


def _result_of(halt: Halted) -> Result:
    try:
        return msgspec.json.decode(halt.message, type=Result)
    except (ValueError, RecursionError):
        said = " ".join(halt.message[-_LONGEST_CAUSE:].split())
    if halt.reason == "NoAbsctl":
        message = f"absctl could not be copied from `image`, which needs that and sh: {said}"
        return Result(failure="AbsctlFailed", message=message)
    if halt.reason == "OOMKilled":
        message = "Its pod ran out of memory. Raise podSpec.resources, or lower `parallel`."
        return Result(failure="Interrupted", message=message)
    how = "was killed" if halt.exit_code == 137 else f"ended with exit code {halt.exit_code}"
    last = f" It last said: {said}" if said else ""
    return Result(failure="Interrupted", message=f"Its pod {how} before it had finished.{last}")


def _runs(pod: RunPod) -> bool:
    return any(c.name == CONTAINER and c.state.running for c in pod.status.container_statuses)


def _is_given_up(pod: RunPod, now: float) -> bool:
    """Whether it has outlasted its grace period, as one on a dead node does for ever."""
    deadline = pod.metadata.deletion_timestamp
    return deadline is not None and deadline.timestamp() < now


def _why_not_started(pod: RunPod) -> str:
    status = pod.status
    for container in (*status.init_container_statuses, *status.container_statuses):
        if container.failure and (waiting := container.state.waiting):
            return f"{waiting.reason}: {waiting.message[:_LONGEST_CAUSE]}"
    for condition in status.conditions:
        if condition.type == "PodScheduled" and condition.status == "False":
            return f"It is not scheduled: {condition.message[:_LONGEST_CAUSE]}"
    return f"If that lasts, see `kubectl describe pod {pod.metadata.name}`."
