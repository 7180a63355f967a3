"""What Enterprise members do before they stop, once the guard has no objection."""

from collections.abc import Sequence

from msgspec import structs

from controller.plan.servers.fill_delay import fill_delay_wait
from controller.plan.servers.quiescing import clients_wait, quiesce
from controller.plan.servers.shipping import shipping_wait
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import Quiesce, Wait


def before_stop(
    situation: Situation,
    members: Sequence[Member],
    emptied: set[str],
    *,
    keep_data: bool,
    spare_rest: bool,
) -> Quiesce | Wait | None:
    """Return what is left to do before these have handed over their partitions and clients.

    They will not have the `emptied` namespaces afterwards, so XDR must have shipped those.
    """
    if spare_rest and (wait := fill_delay_wait(situation, members)):
        return structs.replace(wait, changing=True)
    step = quiesce(situation, members, keep_data=keep_data)
    # The quiesce of a node that loses its data copies its whole share to the rest.
    if step and (keep_data or not spare_rest):
        return step
    return clients_wait(situation, members) or shipping_wait(members, emptied)
