"""`status.rollout`: how long a change has taken, and how long it will take."""

from collections.abc import Mapping
from typing import Any

from controller.model.clock import seconds_of, timestamp
from controller.reconcile.status.progress import Progress

# Time spent on these says nothing of how long a pod takes.
_STANDSTILLS = ("OutsideMaintenanceWindow", "BackupRunning", "ScaleDownDelayed", "Paused")


def rollout_status(
    before: Mapping[str, Any], progress: Progress, remaining: int, now: float
) -> dict[str, Any] | None:
    """Return it, with times that change only when a pod is done."""
    wait = progress.wait
    if wait.phase in ("Completed", "Hibernated"):
        return None
    rollout = {"startedAt": timestamp(now), **before, "pods": list(progress.pods)}
    rollout["podsRemaining"] = remaining
    done = before.get("podsRemaining", remaining) - remaining
    if wait.held or wait.reason in _STANDSTILLS or done < 0:
        return {k: v for k, v in rollout.items() if k not in ("estimatedEnd", "lastStepAt")}
    if done:
        if "lastStepAt" in before:
            latest = (now - seconds_of(before["lastStepAt"])) / done
            rollout["secondsPerPod"] = pace = round(
                (latest + before.get("secondsPerPod", latest)) / 2
            )
            # A pod counts as done when it is replaced, and it then has yet to catch up.
            rollout["estimatedEnd"] = timestamp(now + pace * (remaining + 1))
        rollout["lastStepAt"] = timestamp(now)
    return rollout
