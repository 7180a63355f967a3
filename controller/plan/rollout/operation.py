"""One-off restarts from `spec.operations`, each run once."""

from msgspec import structs

from controller.plan.ledger.entries import Ledger, RunningOperation
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation

REMEMBERED_OPERATIONS = 64


def track_operation(situation: Situation, ledger: Ledger) -> Ledger:
    """Note which server instances an operation must replace, and when none is left."""
    wanted, running = situation.cluster.operation, ledger.operation
    if wanted is None or wanted.id in ledger.finished_operations:
        return structs.replace(ledger, operation=None)
    if running is None or running.id != wanted.id:
        targets = {
            member.name: member.pod.instance
            for member in situation.members
            if member.pod and member.pod.spec.node_name  # a Pending pod has nothing to restart
            if not wanted.pods or member.name in wanted.pods
        }
        return structs.replace(ledger, operation=RunningOperation(id=wanted.id, targets=targets))
    restarted = [m for m in situation.members if m.name in running.targets and not m.surplus]
    back = situation.agreement is not None and all(m.running or m.stuck for m in restarted)
    if back and not any(operation_due(situation, member) for member in restarted):
        finished = (*ledger.finished_operations, wanted.id)[-REMEMBERED_OPERATIONS:]
        return structs.replace(ledger, operation=None, finished_operations=finished)
    return ledger


def operation_due(situation: Situation, member: Member) -> str:
    """The kind of operation that this pod still awaits, if any."""
    wanted, running = situation.cluster.operation, situation.ledger.operation
    if wanted is None or running is None or running.id != wanted.id or member.pod is None:
        return ""
    instance = running.targets.get(member.name, "")
    if wanted.kind == "WarmRestart":
        return wanted.kind if instance == member.pod.instance else ""
    return wanted.kind if instance.partition("/")[0] == member.pod.metadata.uid else ""
