"""Which pods count as members of the cluster, and so may be stopped only once it has settled."""

from controller.plan.safety.cut_off import is_cut_off
from controller.plan.state.arrivals import is_returning
from controller.plan.state.members import Member
from controller.plan.state.situation import JOIN_GRACE_SECONDS, Situation


def is_member(situation: Situation, member: Member, *, pod_stays: bool = False) -> bool:
    """Whether its server runs, and is neither outside any cluster nor cut off by an edit.

    Any other silent server is a member, since it may hold the only copy. So is one outside any
    cluster that has records which its pod would take along, unless only the server is to stop. One
    that can serve no client, and that nobody may order to mend that, is none.
    """
    if not member.running or is_cut_off(situation, member):
        return False
    if _is_locked_out(situation, member) or (
        pod_stays and _is_jammed_without_users(situation, member)
    ):
        return False
    if member.facts is None or member.joined:
        return True
    stores, kept = situation.stores_of(member), ("claims", "pod") if pod_stays else ("claims",)
    return any(n.objects and stores[n.name].dies_with not in kept for n in member.namespaces)


def _is_locked_out(situation: Situation, member: Member) -> bool:
    """Whether it has no roster, and no server has or is to get a user who may set one."""
    if situation.cluster.access_control or not any(n.lacks_roster for n in member.namespaces):
        return False
    return all(m.facts and m.facts.lacks_users and not m.departing for m in situation.members)


def _is_jammed_without_users(situation: Situation, member: Member) -> bool:
    """Whether its server can serve no client, and take no order that would end the jam.

    None counts while another pod stops or starts, so they go one at a time.
    """
    facts, ledger = member.facts, situation.ledger
    if facts is None or not facts.lacks_users or facts.migrate_allowed:
        return False
    odd = any(n.replication_factor != ledger.factors.get(n.name) for n in facts.namespaces)
    return (odd or ledger.jam is not None) and not any(
        is_returning(situation, m) or (m.running and not m.facts and situation.just_started(m))
        for m in situation.members
    )


def is_about_to_join(situation: Situation, member: Member, *, for_good: bool) -> bool:
    """Whether a new server could join while its pod terminates, and take records along.

    Such a pod is left to join, and is then stopped as a member. A server starts a moment before
    Kubernetes says so. One that is removed for good may even have joined and left unseen.
    """
    pod = member.pod
    if pod is None or not pod.spec.node_name or member.stuck:
        return False
    if member.joined or is_cut_off(situation, member):
        return False  # it stays apart from the rest
    if for_good:
        return pod.running or situation.agreement is None
    if member.facts and _awaits_quorum(situation, member):
        return True
    since = situation.up_since(member) if pod.running else pod.created
    if pod.awaits_orders or situation.picture.now - since > JOIN_GRACE_SECONDS:
        return False
    stores = situation.stores_of(member).items()
    volatile = any(s.dies_with != "claims" and situation.serving(name) for name, s in stores)
    return volatile or member.facts is not None


def _awaits_quorum(situation: Situation, member: Member) -> bool:
    """Whether `min-cluster-size` keeps it out, only until pods that are on their way are there."""
    coming = {
        m.name
        for m in situation.members
        if m is not member and not m.surplus
        if is_returning(situation, m) or (m.running and not m.joined and not situation.stays_out(m))
    }
    there = [m for m in situation.running if m.name not in coming]
    return bool(coming) and len(there) < member.min_cluster_size
