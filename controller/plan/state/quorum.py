"""How the running servers stand to their `min-cluster-size`, below which they form no cluster."""

from collections.abc import Sequence

from controller.plan.state.members import Member
from controller.plan.state.situation import Situation


def quorum_without(situation: Situation, members: Sequence[Member]) -> int:
    """Return the min-cluster-size that the others run with, which may not be the manifest's."""
    stopping = {member.name for member in members}
    others = (member for member in situation.running if member.name not in stopping)
    return max((member.min_cluster_size for member in others), default=0)


def below_quorum(situation: Situation) -> bool:
    """Whether the running servers are too few to form a cluster."""
    return len(situation.running) < quorum_without(situation, ())


def all_await_quorum(situation: Situation) -> bool:
    """Whether the running servers are too few, and all say so. Their records then stand still."""
    outside = all(m.facts and not (m.joined or m.departing) for m in situation.running)
    return outside and below_quorum(situation)
