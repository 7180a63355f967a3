"""Finds the cause behind the guard's plain "not settled"."""

from msgspec import structs

from controller.plan.state.situation import Situation
from controller.plan.steps import Unsettled, Wait
from controller.plan.waits.pods import down_wait, terminating_wait
from controller.plan.waits.servers import disagreement_wait, partitions_wait


def explained(situation: Situation, wait: Wait) -> Wait:
    """Return the wait as status is to show it. Any but `Unsettled` has its words already."""
    if not isinstance(wait, Unsettled):
        return wait
    if wait.stopping:
        cause = terminating_wait(situation.named(wait.stopping))
    elif wait.down:
        cause = down_wait(situation, situation.named(wait.down))
    else:
        cause = (situation.formed and partitions_wait(situation)) or disagreement_wait(situation)
    return structs.replace(cause, changing=wait.changing)
