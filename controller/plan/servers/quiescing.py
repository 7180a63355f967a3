"""On Enterprise, a node hands its clients and partitions over before it stops."""

from collections.abc import Collection, Iterator, Sequence

from controller.plan.servers.access import any_secured
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import Quiesce, UndoQuiesce


def quiesce(situation: Situation, members: Sequence[Member]) -> Quiesce | None:
    """None if these members are quiesced already, or cannot be."""
    serving = any(not facts.quiesced for member in members for facts in member.namespaces)
    if serving and may_quiesce(situation) and _others_can_take_over(situation, members):
        return Quiesce(pods=tuple(member.name for member in members))
    return None


def still_quiesced(situation: Situation) -> tuple[str, ...]:
    """Of the pods that we quiesced. A node that the user quiesced is not ours to bring back."""
    members = {member.name: member for member in situation.running}
    return tuple(
        name
        for name in situation.ledger.quiesced
        if (member := members.get(name))
        if member.facts is None
        or not situation.picture.replies_current
        or any(facts.pending_quiesce or facts.quiesced for facts in member.namespaces)
    )


def undo_quiesce(situation: Situation, stopping: Collection[str]) -> Iterator[UndoQuiesce]:
    reprieved = tuple(
        member.name
        for member in situation.running
        if member.name in situation.ledger.quiesced and member.name not in stopping
        if member.facts and not member.departing
    )
    if reprieved:
        yield UndoQuiesce(pods=reprieved)


def may_quiesce(situation: Situation) -> bool:
    """Whether the servers will take a quiesce. A secured one needs the roles that a sync grants."""
    cluster = situation.cluster
    privileged = cluster.access_control is not None and situation.ledger.access != ""
    return cluster.edition.quiesce and (privileged or not any_secured(situation))


def _others_can_take_over(situation: Situation, members: Sequence[Member]) -> bool:
    """Quiescing moves partitions away, which takes other nodes that have the namespace."""
    stopping = {member.name for member in members}
    others = [n for m in situation.running if m.name not in stopping for n in m.namespaces]
    return all(
        any(other.name == facts.name for other in others)
        for member in members
        for facts in member.namespaces
    )
