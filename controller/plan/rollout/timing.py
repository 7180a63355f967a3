"""Putting off the restarts and removals that we choose. Repairs and drains never wait."""

from controller.model.annotations import MAINTENANCE_UNTIL
from controller.model.clock import timestamp
from controller.model.cluster import Cluster
from controller.plan.safety.settlement import settled
from controller.plan.state.local_volumes import must_leave_node
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Decision, SafeCheck, Wait

_LONGEST_POLL = 60.0


def put_off(situation: Situation, decision: Decision | None) -> Decision | None:
    """Return a wait in place of the decision, if that would stop members at a bad time."""
    members = situation.named(decision.stopping) if decision else []
    if not members or (wait := _reason_to_wait(situation, names(members))) is None:
        return None
    begun = any(member.name in situation.ledger.quiesced for member in members)
    drained = any(must_leave_node(situation, member) for member in members)
    # While the cluster is unsettled, the decision's own wait says more.
    if begun or drained or not isinstance(settled(situation), SafeCheck):
        return None
    return Decision(outcome=wait)


def next_opening(cluster: Cluster, now: float) -> float | None:
    return min((window.schedule.after(now) for window in cluster.windows), default=None)


def is_open(cluster: Cluster, now: float) -> bool:
    """Whether restarts and removals may start."""
    opened = (window.schedule.after(now - window.seconds) <= now for window in cluster.windows)
    return not cluster.windows or now < cluster.open_until or any(opened)


def _reason_to_wait(situation: Situation, pods: str) -> Wait | None:
    cluster, now = situation.cluster, situation.picture.now
    if not is_open(cluster, now) and (opening := next_opening(cluster, now)):
        message = (
            f"Waiting to stop {pods} until a maintenance window opens, at {timestamp(opening)}. To "
            f"go ahead now, run `kubectl aerospike maintain {cluster.name}`, or set the annotation "
            f"{MAINTENANCE_UNTIL} to a time."
        )
        poll = max(0.1, min(_LONGEST_POLL, (opening - now) / 2))
        return Wait(reason="OutsideMaintenanceWindow", message=message, poll=poll)
    return backup_wait(situation, pods)


def backup_wait(situation: Situation, pods: str) -> Wait | None:
    if backup := situation.picture.backup:
        message = (
            f"Waiting to stop {pods} until the {backup.name} has ended, or until "
            f"{timestamp(backup.until)} at the latest."
        )
        return Wait(reason="BackupRunning", message=message, poll=1)
    return None
