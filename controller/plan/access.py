"""Users and roles: when they are synced, and what the operator may do until then."""

from controller.database.config import is_secured
from controller.plan.situation import Situation
from controller.plan.steps import Decision, SyncAccess


def sync_access(situation: Situation) -> Decision | None:
    if situation.picture.access in ("", situation.ledger.access) or not situation.formed:
        return None
    if not all_secured(situation):
        return None  # security is still being rolled out
    return Decision(outcome=SyncAccess(pod=next(m.name for m in situation.running if m.joined)))


def track_access(situation: Situation) -> str:
    """The ledger's `access`. Users live in the work directory, which may not outlive an outage."""
    joined = [member.facts for member in situation.running if member.facts and member.joined]
    forgotten = not situation.running or (joined and all(facts.lacks_users for facts in joined))
    return "" if forgotten else situation.ledger.access


def any_secured(situation: Situation) -> bool:
    return any(is_secured(member.next_settings) for member in situation.running)


def all_secured(situation: Situation) -> bool:
    return all(is_secured(member.next_settings) for member in situation.running)
