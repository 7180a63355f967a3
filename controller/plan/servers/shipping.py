"""XDR, whose queue of writes to ship is in each node's memory."""

from collections.abc import Collection, Sequence

from controller.database.config.tree import shipments_of
from controller.plan.state.members import Member
from controller.plan.steps import Wait


def shipping_wait(members: Sequence[Member], namespaces: Collection[str]) -> Wait | None:
    """Wait for the writes that these members have yet to ship from namespaces that they lose.

    A node that keeps its records ships them after its restart. One that serves clients always has
    a few in flight, so it is waited for only while it lags.
    """
    for member in members:
        for backlog in member.facts.backlogs if member.facts else ():
            ships = (backlog.datacenter, backlog.namespace) in shipments_of(member.next_settings)
            if ships and backlog.namespace in namespaces and (member.quiesced or backlog.lagging):
                return Wait(
                    reason="XdrShipping",
                    message=f"Waiting for {member.name} to ship its writes in namespace "
                    f"{backlog.namespace} to the datacenter {backlog.datacenter}, as it is about "
                    "to lose its records. If that cannot be reached any more, take it out of "
                    "aerospikeConfig.xdr.",
                    poll=1,
                    changing=True,
                )
    return None
