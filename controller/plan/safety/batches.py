"""How many pods may be down together, so that a copy always stays up."""

from collections.abc import Sequence

from controller.database.client.facts import node_of_entry
from controller.plan.state.members import Member
from controller.plan.state.quorum import quorum_without
from controller.plan.state.situation import Situation, names


def safe_batch(situation: Situation, wanted: Sequence[Member], *, leaving: bool) -> tuple[int, str]:
    """Return how many of these may be stopped together, and why not all."""
    if leaving and _is_consistent(wanted):
        limit, cause = 1, "strong consistency takes one node off the roster at a time"
    else:
        limit, cause = most_down(situation, wanted, quorum=quorum_without(situation, wanted))
    if len(wanted) <= limit:
        return len(wanted), ""
    return limit, f"The batch is cut from {len(wanted)} to {limit}, as {cause}."


def most_down(situation: Situation, among: Sequence[Member], *, quorum: int) -> tuple[int, str]:
    """Return the limit for our own stops and for evictions alike, and what sets it."""
    served = {facts.name for member in among for facts in member.namespaces}
    copies = min((situation.copies(name) for name in served), default=1)
    running, spare = len(situation.running), max(1, copies - 1)
    voters = min([running, *(len(n.roster) for m in among for n in m.namespaces if n.roster)])
    if _is_consistent(among) and 2 * len(among) >= voters:
        limit = min(spare, max(1, (voters - 1) // 2))
        cause = "strong consistency needs most nodes up"
    elif served and copies_are_on_other_racks(situation, among, served):
        limit, cause = len(among), ""
    else:
        limit, cause = spare, f"each partition has {copies} cop{'y' if copies == 1 else 'ies'}"
    if (above_quorum := max(1, running - quorum)) < limit:
        return above_quorum, "the rest must reach min-cluster-size"
    return limit, cause


def cannot_serve_without(situation: Situation, leaving: Sequence[Member]) -> tuple[str, str] | None:
    """Return the cause and the remedy if the rest could not serve once these have left."""
    missed = f"Bring {names(situation.away)} back first" if situation.away else ""
    if len(situation.running) - len(leaving) < quorum_without(situation, leaving):
        cause = "the rest would be fewer than their min-cluster-size, and form no cluster"
        return cause, missed or "Lower that first, in an edit of its own"
    gone = {member.name for member in leaving}
    rest = {m.facts.node_id for m in situation.running if m.facts and m.name not in gone}
    for facts in (facts for member in leaving for facts in member.namespaces):
        # Only nodes on the roster count: a blocked one runs, but holds nothing.
        serving = rest.intersection(map(node_of_entry, facts.roster))
        if facts.strong_consistency and len(serving) < facts.replication_factor:
            cause = f"namespace {facts.name} would have fewer nodes than its replication-factor"
            return f"{cause}, and be unavailable", missed or "Raise the size"
    return None


def _is_consistent(members: Sequence[Member]) -> bool:
    return any(facts.strong_consistency for member in members for facts in member.namespaces)


def copies_are_on_other_racks(
    situation: Situation, members: Sequence[Member], namespaces: set[str]
) -> bool:
    """Whether other racks have a copy of all that these have, by the rack ids that nodes report."""
    if not situation.cluster.edition.rack_aware:
        return False
    holding = [n for m in situation.running if m.facts for n in m.facts.with_partitions]
    for name in namespaces:
        theirs = {n.rack_id for m in members for n in m.namespaces if n.name == name}
        others = {n.rack_id for n in holding if n.name == name and not n.quiesced} - theirs
        if len(theirs) != 1 or not others or situation.copies(name) < 2:
            return False
    return True
