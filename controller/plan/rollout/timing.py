"""Putting off the restarts and removals that we choose. Repairs and drains never wait."""

from controller.model.clock import timestamp
from controller.plan.safety.settlement import settled
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Decision, SafeCheck, Wait


def in_good_time(situation: Situation, decision: Decision | None) -> Decision | None:
    """Return the decision, or a wait in its place if it would stop members at a bad time."""
    members = situation.named(decision.stopping) if decision else []
    if not members or (wait := _reason_to_wait(situation, names(members))) is None:
        return decision
    begun = any(member.name in situation.ledger.quiesced for member in members)
    drained = any(member.node and member.node.draining for member in members)
    # While the cluster is unsettled, the decision's own wait says more.
    if begun or drained or not isinstance(settled(situation), SafeCheck):
        return decision
    return Decision(outcome=wait)


def _reason_to_wait(situation: Situation, pods: str) -> Wait | None:
    if backup := situation.picture.backup:
        message = (
            f"Waiting to stop {pods} until the {backup.name} has ended, or until "
            f"{timestamp(backup.until)} at the latest."
        )
        return Wait(reason="BackupRunning", message=message, poll=1)
    return None
