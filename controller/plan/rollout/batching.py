"""Choosing the pods that are stopped together. The guard judges the choice."""

from collections.abc import Sequence

from controller.plan.safety.batches import safe_batch
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation


def next_batch(
    situation: Situation, wanted: Sequence[Member], *, leaving: bool
) -> tuple[Sequence[Member], str]:
    """Return those of `wanted` that are stopped next, and a note if safety makes them fewer."""
    if situation.agreement is None:
        # A batch that is quiesced stays the batch, whatever the nodes report while they rebalance.
        batch = [member for member in wanted if member.name in situation.ledger.quiesced]
        note = (
            safe_batch(situation, wanted, leaving=leaving)[1] if batch and situation.formed else ""
        )
        return batch or wanted[:1], note
    count, note = safe_batch(situation, wanted, leaving=leaving)
    # Those that stay after all may have a higher min-cluster-size.
    while (fewer := safe_batch(situation, wanted[:count], leaving=leaving)[0]) < count:
        count = fewer
    return wanted[:count], note
