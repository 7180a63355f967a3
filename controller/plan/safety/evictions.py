"""What drains and node autoscalers may do. It follows the state of the data."""

from controller.database.config.tree import factors_of
from controller.plan.holds import evictions as bars
from controller.plan.safety.batches import most_down
from controller.plan.safety.capacity import overflow_without
from controller.plan.safety.effects import lost_in_eviction, lost_in_restart
from controller.plan.safety.losses import left_in_pod
from controller.plan.safety.settlement import settled
from controller.plan.state.local_volumes import local_claims
from controller.plan.state.locate import template_store
from controller.plan.state.members import Member, template_settings
from controller.plan.state.quorum import quorum_without
from controller.plan.state.situation import Situation
from controller.plan.steps import Allowance, Wait


def allowance(situation: Situation, *, changing: bool, adding: int = 0) -> Allowance | None:
    """Return how many pods may be evicted, and why.

    Return None if the cluster looks whole but some servers have yet to answer, as at our start.
    """
    members, cluster = situation.members, situation.cluster
    heard = [member for member in members if member.reply is not None]
    looks_whole = all(m.pod and m.pod.ready for m in members) and all(
        m.facts and m.facts.stable_key and m.facts.cluster_size == len(members) for m in heard
    )
    if looks_whole and len(heard) < len(members) and not changing:
        return None
    sole, at_quorum = _sole_volatile_copy(situation), _volatile_at_quorum(situation)
    verdict = bars.CHANGING if changing else _evictable(situation, sole, at_quorum)
    if isinstance(verdict, int):
        return bars.allowing(members, verdict)
    # High enough to cover the pods that we are `adding`, and any that is created or woken.
    asleep = sum(max(s.replicas, s.hibernated_replicas) for s in situation.picture.sets.values())
    minimum = max(len(members) + adding, cluster.size, asleep)
    # An unready pod may be evicted while the budget's status, which lags, counts enough healthy
    # ones. So a last copy whose pod may turn unready needs a count that is never reached.
    return verdict.allowance(minimum + bool(sole or at_quorum or _yet_to_be_copied(situation)))


def _evictable(situation: Situation, sole: str, at_quorum: str) -> int | bars.Bar:
    """Return how many pods may go at once, or else why none may."""
    members, most = situation.members, situation.cluster.max_unavailable
    if isinstance(settled(situation, whole=True), Wait):
        return bars.UNSETTLED
    if _rests_on_quiesced(situation):
        return bars.QUIESCED
    if _is_between_factors(situation):
        return bars.BETWEEN_FACTORS
    if sole:
        return bars.only_copy(sole)
    if new := _unserved_volatile(situation):
        return bars.only_copy_to_be(new)
    if at_quorum:
        return bars.at_quorum(at_quorum)
    pods, _ = most_down(situation, members, quorum=quorum_without(situation, ()))
    if not (pods := pods if most is None else min(pods, most.of(len(members)))):
        return bars.NONE_UNAVAILABLE
    # Any may go. Unless most do, one of these two leaves the node with the least room.
    for evicted in (situation.sharing[:pods], situation.sharing[-pods:]):
        if overflow := overflow_without(situation, evicted, for_good=False):
            return bars.no_room(overflow)
    return pods


def _rests_on_quiesced(situation: Situation) -> bool:
    """Whether we have quiesced a node, or someone has quiesced so many that writes lack copies."""
    return bool(situation.ledger.quiesced) or any(
        sum(not facts.quiesced for facts in found) < situation.copies(name)
        for name, found in situation.served.items()
    )


def _is_between_factors(situation: Situation) -> bool:
    """Whether the servers have yet to apply the ledger's factor, as after a pause in mid change."""
    return any(
        situation.copies(name) != min(factor, len(found))
        or any(facts.replication_factor != factor for facts in found)
        for name, factor in situation.ledger.factors.items()
        if (found := [n for n in situation.served.get(name, ()) if not n.strong_consistency])
    )


def _sole_volatile_copy(situation: Situation) -> str:
    """Name a namespace whose single copy an eviction would destroy.

    An empty one counts too, as no last look comes between its first write and an eviction.
    """
    running = situation.running
    if not (single := [name for name in situation.served if situation.copies(name) < 2]):
        return ""
    # A node that may be rotated takes its disks along.
    local = (local_claims(member) for member in running if _may_rotate(member))
    given_up = {claim.metadata.name for claims in local for claim in claims.values()}
    lost = lost_in_eviction(situation, running), lost_in_restart(situation, running, given_up)
    at_stake = (n for n in single for each in lost if situation.in_use(n) & each.get(n, set()))
    return next(at_stake, "")


def _yet_to_be_copied(situation: Situation) -> bool:
    """Whether a running pod would take along records that were written with a single copy."""
    return any(
        store.dies_with != "claims"
        for name, held in situation.ledger.custody.items()
        for cohort in held.cohorts
        if cohort.copies < 2
        for store in cohort.stores & situation.in_use(name)
    )


def _unserved_volatile(situation: Situation) -> str:
    """Name a new namespace of which the next pod would have a single copy, and not on claims."""
    picture = situation.picture
    for member in (member for member in situation.running if not member.on_template):
        for name in factors_of(template_settings(picture, member.set_name)):
            if name not in situation.served and not template_store(picture, member, name):
                return name
    return ""


def _volatile_at_quorum(situation: Situation) -> str:
    """Name a namespace that evictions destroy, if the loss of one pod leaves the rest unready."""
    if not 1 < len(situation.members) <= quorum_without(situation, ()):
        return ""
    lost = lost_in_eviction(situation, situation.running)
    return next((name for name in sorted(lost) if situation.in_use(name) & lost[name]), "")


def _may_rotate(member: Member) -> bool:
    return member.target is not None and member.target.rack.storage.delete_local_on_restart


def free_to_go(situation: Situation, member: Member) -> bool:
    """Whether it may be evicted whatever the budget says, as it neither serves nor has a last copy.

    Its server may yet start and serve while no operator runs, so it is let go only once a drain
    is waiting for it.
    """
    if member.node and not member.node.draining:
        return False
    if member.stuck:
        return not left_in_pod(situation, member)
    return situation.stays_out(member) and not any(n.objects for n in member.namespaces)
