"""On Enterprise, a node hands its clients and partitions over before it stops."""

import math
from collections.abc import Iterator, Sequence

from msgspec import structs

from controller.database.client.facts import NamespaceFacts
from controller.plan.ledger.entries import Clients
from controller.plan.servers.access import any_secured
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.plan.steps import Decision, Quiesce, SafeCheck, UndoQuiesce, Wait

QUIET_SECONDS = 2  # clients ask for the partition map once a second
MOST_CLIENT_SECONDS = 30


def quiesce(situation: Situation, members: Sequence[Member], *, keep_data: bool) -> Quiesce | None:
    """Quiesce these members, unless they are so already or cannot be."""
    held = _with_partitions(members)
    if keep_data and any(situation.copies(facts.name) < 2 for facts in held):
        return None  # no other node could take the clients, short of a copy of every partition
    serving = any(not facts.quiesced for facts in held)
    if serving and may_quiesce(situation) and _others_can_take_over(situation, members):
        return Quiesce(pods=tuple(member.name for member in members))
    return None


def check_before_fills(situation: Situation, members: Sequence[Member]) -> SafeCheck | None:
    """Return the check that lets quiesced members stop, though the rest have yet to be filled.

    They were quiesced in a settled cluster, which is unsettled since by the delayed fills. One
    that has nothing to send has no partition that the rest lack, whatever has happened meanwhile.
    """
    ours = any(member.name in situation.ledger.quiesced for member in members)
    if not (ours and situation.formed and _has_handed_over(members)):
        return None
    if any(facts.lead_migrations for member in situation.voters for facts in member.namespaces):
        return None
    stopping, facts = {member.name for member in members}, situation.voters[0].facts
    assert facts is not None
    pods = tuple(member.name for member in situation.voters)
    rest = tuple(name for name in pods if name not in stopping)
    return SafeCheck(pods=pods, key=facts.cluster_key, migrating=rest)


def track_clients(situation: Situation) -> Clients | None:
    """Count the requests to the nodes that we quiesced, once those have handed everything over."""
    members = [member for member in situation.running if member.name in situation.ledger.quiesced]
    requests, now = _requests(members), situation.picture.now
    if not (requests and _has_handed_over(members)):
        return None
    last, at = situation.ledger.clients, math.ceil(now)
    if last is None:
        return Clients(since=at, requests=requests, counted_at=at)
    watching = last.counted_at + 1 <= now < last.since + MOST_CLIENT_SECONDS
    if watching and requests != last.requests:
        return structs.replace(last, requests=requests, counted_at=at)
    return last


def clients_wait(situation: Situation, members: Sequence[Member]) -> Wait | None:
    """Wait until no request reaches the quiesced members. A client may never leave, so it ends."""
    last, now = situation.ledger.clients, situation.picture.now
    if last is None or now >= min(
        last.counted_at + QUIET_SECONDS, last.since + MOST_CLIENT_SECONDS
    ):
        return None
    return Wait(
        reason="ClientsLeaving",
        message=f"Waiting for clients to leave the quiesced {names(members)}, for at most "
        f"{MOST_CLIENT_SECONDS} s.",
        changing=True,
    )


def still_quiesced(situation: Situation) -> tuple[str, ...]:
    """Name the pods that we quiesced, and that still are so. With the ledger lost, any may be.

    A node that the user quiesced is not ours to bring back.
    """
    members, ours = {member.name: member for member in situation.running}, situation.ledger.quiesced
    if not situation.ledger.factors and situation.cluster.edition.quiesce:
        ours = tuple(member.name for member in situation.running if not member.inherited)
    return tuple(
        name
        for name in ours
        if (member := members.get(name))
        if member.facts is None
        or not situation.picture.replies_current
        or any(facts.pending_quiesce or facts.quiesced for facts in member.namespaces)
    )


def undo_quiesce(situation: Situation, decision: Decision) -> Iterator[UndoQuiesce]:
    """Bring back the nodes that stay after all, or whose share must now be judged for room."""
    stopping = decision.stopping
    if situation.ledger.quiesced_to_return and not decision.keep_data:
        stopping = ()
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


def _with_partitions(members: Sequence[Member]) -> list[NamespaceFacts]:
    """Leave out the rosters that a node is not on, for which it may never report a quiesce."""
    return [facts for member in members if member.facts for facts in member.facts.with_partitions]


def _has_handed_over(members: Sequence[Member]) -> bool:
    idle = all(member.facts and member.facts.stable_key for member in members)
    return idle and all(facts.quiesced for facts in _with_partitions(members))


def _requests(members: Sequence[Member]) -> int:
    return sum(facts.requests for member in members for facts in member.namespaces)


def _others_can_take_over(situation: Situation, members: Sequence[Member]) -> bool:
    """Quiescing moves partitions away, which takes other nodes that have the namespace."""
    stopping = {member.name for member in members}
    others = [n for m in situation.running if m.name not in stopping for n in m.namespaces]
    return all(
        any(other.name == facts.name for other in others)
        for member in members
        for facts in member.namespaces
    )
