"""Enterprise's `migrate-fill-delay`, which is lifted while the operator waits for copies."""

from collections.abc import Iterator

from controller.database.config.tree import fill_delay_of
from controller.plan.state.situation import Situation
from controller.plan.steps import SetFillDelay


def fill_delays(situation: Situation, *, awaiting_copies: bool) -> Iterator[SetFillDelay]:
    """The delay spares a cluster from copying while a pod restarts, but would stall our waits.

    So it is 0 while a change waits for copies, and the user's while a pod is on its way back.
    """
    returning = any(
        (member.departing or not member.joined) and not (member.surplus or member.stuck)
        for member in situation.members
    )
    for member in situation.running:
        configured = fill_delay_of(member.next_settings)
        wanted = 0 if awaiting_copies and not returning else configured
        may_have_one = configured or member.settings is None
        if may_have_one and member.facts and member.facts.migrate_fill_delay != wanted:
            yield SetFillDelay(pod=member.name, seconds=wanted)
