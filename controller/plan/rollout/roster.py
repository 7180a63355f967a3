"""The roster of each strong-consistency namespace follows the settled cluster."""

from controller.database.client.facts import NamespaceFacts, node_of_entry
from controller.database.config.tree import is_secured
from controller.plan.holds.objection import Objection
from controller.plan.safety.guard import guard
from controller.plan.safety.settlement import excused_pods, settled
from controller.plan.servers.access import any_secured, unfit_for_users
from controller.plan.state.members import Member, node_id_of
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Decision, SafeCheck, SetRoster, Wait
from controller.resources.contract import node_id


def set_roster(situation: Situation) -> Decision | None:
    """A node comes off the roster only once its partitions have a copy on the nodes that stay."""
    consistent = [n for m in situation.running for n in m.namespaces if n.strong_consistency]
    if not consistent or not situation.formed:
        return None
    check = settled(situation)
    # Without a roster, or with a lost rack on it, the cluster cannot settle first.
    excused, forced = excused_pods(situation), _forced_ids(situation)
    all_there = all(m.joined or m.name in excused for m in situation.members)
    rosters, dropped = {}, {}
    for facts in consistent:
        wanted = _next_roster(situation, facts, forced)
        urgent = (
            not facts.roster
            or any(node_of_entry(entry) in forced for entry in facts.roster)
            or _awaits_removed_node(situation, facts)
        )
        differs = wanted != set(facts.roster) or wanted != set(facts.pending_roster)
        # Halfway through a roll the nodes disagree on the active rack, and report none.
        differs |= facts.active_rack_pending and all(m.current for m in situation.running)
        if not differs or not (isinstance(check, SafeCheck) or (urgent and all_there)):
            continue
        if objection := _too_short(facts, wanted):
            return Decision(outcome=objection.hold())
        if len(wanted) >= facts.replication_factor:  # a shorter one serves no partition
            rosters[facts.name] = tuple(sorted(wanted, reverse=True))
            dropped[facts.name] = _dropped_pods(situation, facts, wanted | forced)
    if not rosters:
        return None
    told = situation.running
    if _lacks_permission(situation):
        # With no roster, or one that awaits a removed node, no restart could bring the users.
        told = tuple(member for member in told if member.joined and not member.secured)
        found = (n for member in told for n in member.namespaces if n.name in rosters)
        if not (
            due := {n.name for n in found if not n.roster or _awaits_removed_node(situation, n)}
        ):
            return _await_permission(situation, min(rosters))
        rosters, dropped = (
            {name: each[name] for name in sorted(due)} for each in (rosters, dropped)
        )
    principal = max(situation.voters, key=lambda member: member.rank)
    act = SetRoster(
        rosters=rosters,
        dropped=dropped,
        urgent=isinstance(check, Wait),
        told=tuple(member.name for member in told),
        rejoins="" if principal in told else told[0].name,
    )
    return Decision(outcome=guard(situation, act))


def restarts_precede_roster(situation: Situation) -> bool:
    """Whether no roster can be set, and so no pod removed, until security is switched on or off."""
    consistent = any(n.strong_consistency for m in situation.running for n in m.namespaces)
    return consistent and _lacks_permission(situation) and bool(_switching(situation))


def retired_in_the_way(situation: Situation) -> Decision | None:
    """Hold for a pod that can neither be restarted nor, until it is, come off the roster."""
    if (retired := next((m for m in _switching(situation) if m.target is None), None)) is None:
        return None
    return _held(
        f"{retired.name} has left the manifest, so it cannot follow the change of security, and no "
        "roster can be set until it has. To go on, restore its rack, and remove that once the "
        "change is complete. Or revert the change of security."
    )


def _dropped_pods(situation: Situation, facts: NamespaceFacts, kept: set[str]) -> tuple[str, ...]:
    """Name the pods whose nodes come off the roster. An unknown node is any pod that has left.

    A roster that an outage has erased may have had any pod that has served.
    """
    members = {
        node_id_of(situation.cluster, member.set, member.ordinal): member.name
        for member in situation.members
        if member.set
    }
    served = (node for node, pod in members.items() if pod in situation.has_served)
    nodes = set(map(node_of_entry, facts.roster) if facts.roster else served)
    nodes -= set(map(node_of_entry, kept))
    has_unknown = not facts.roster or nodes - members.keys()
    left = situation.has_served - set(members.values()) if has_unknown else set()
    return tuple(sorted({*left, *(members[node] for node in nodes & members.keys())}))


def _awaits_removed_node(situation: Situation, facts: NamespaceFacts) -> bool:
    """Whether partitions are unavailable for want of a node that is no longer a pod."""
    return (
        facts.unavailable_partitions > 0
        and len(_serving(facts)) < len(facts.roster)
        and all(member.joined and not member.departing for member in situation.members)
    )


def _next_roster(situation: Situation, facts: NamespaceFacts, forced: set[str]) -> set[str]:
    """Blocked nodes that still serve come off one by one: together they may have every copy."""
    blocked = {*situation.cluster.roster_block_list, *forced}
    later = sorted(_serving(facts) & blocked - forced)[1:]
    return {
        entry for entry in facts.observed_nodes if node_of_entry(entry) not in blocked - set(later)
    }


def _too_short(facts: NamespaceFacts, wanted: set[str]) -> Objection | None:
    dropped = _serving(facts) - {node_of_entry(entry) for entry in wanted}
    if not dropped or len(wanted) >= facts.replication_factor:
        return None
    return Objection(
        f"without node {min(dropped)}, the roster of namespace {facts.name} would be shorter than "
        "its replication-factor",
        "Block fewer nodes, or raise the size",
        "NoRoomHeld",
    )


def _lacks_permission(situation: Situation) -> bool:
    """Until users are synced there is only the server's default account, which is no sys-admin."""
    return any_secured(situation) and not situation.ledger.access


def _await_permission(situation: Situation, namespace: str) -> Decision | None:
    if restarts_precede_roster(situation):
        return None
    remedy = "The condition ACLSynced says why the users are not there yet."
    if situation.cluster.access_control is None:
        remedy = "Add users in spec.aerospikeAccessControl, or set the roster yourself."
    return _held(
        f"The server's default account may not set the roster of namespace {namespace}. {remedy}"
    )


def _held(message: str) -> Decision:
    return Decision(outcome=Wait(reason="RosterPending", message=message, poll=PATIENT, held=True))


def _switching(situation: Situation) -> list[Member]:
    """List the servers that must restart before the users can be synced, or done without."""
    if not is_secured(situation.cluster.racks[0].config):
        return [member for member in situation.running if member.secured]
    return unfit_for_users(situation) if situation.cluster.access_control else []


def _serving(facts: NamespaceFacts) -> set[str]:
    return set(map(node_of_entry, facts.roster)) & set(map(node_of_entry, facts.observed_nodes))


def _forced_ids(situation: Situation) -> set[str]:
    return {
        node_id(rack.id, rack.revision, member.ordinal, rack.node_id_prefix)
        for member in situation.members
        if member.target and (rack := member.target.rack).blocked_from_roster
    }
