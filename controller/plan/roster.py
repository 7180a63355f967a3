"""The roster of each strong-consistency namespace follows the settled cluster."""

from controller.database.facts import NamespaceFacts
from controller.plan.access import all_secured, any_secured
from controller.plan.holds import data_loss_hold, no_room_hold
from controller.plan.settlement import excused_pods, settled
from controller.plan.situation import Situation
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
    rosters = {}
    for facts in consistent:
        wanted = _next_roster(situation, facts, forced)
        urgent = (
            not facts.roster
            or any(node_of_entry(entry) in forced for entry in facts.roster)
            or _awaits_removed_node(situation, facts)
        )
        differs = wanted != set(facts.roster) or wanted != set(facts.pending_roster)
        if not differs or not (isinstance(check, SafeCheck) or (urgent and all_there)):
            continue
        if hold := _block_hold(situation, facts, wanted):
            return Decision(outcome=hold)
        if len(wanted) >= facts.replication_factor:  # a shorter one serves no partition
            rosters[facts.name] = tuple(sorted(wanted, reverse=True))
    if not rosters:
        return None
    if _lacks_permission(situation):
        return _await_permission(situation, min(rosters))
    step = SetRoster(rosters=rosters, check=check if isinstance(check, SafeCheck) else None)
    return Decision(outcome=step)


def _awaits_removed_node(situation: Situation, facts: NamespaceFacts) -> bool:
    """The rest have a copy of what it held, or it was removed as empty or by the user's leave."""
    missing, factor = len(facts.roster) - len(_serving(facts)), facts.replication_factor
    return (
        facts.unavailable_partitions > 0
        and (missing < factor or factor < 2 or situation.cluster.allow_data_loss)
        and all(member.joined and not member.departing for member in situation.members)
        and missing > 0
    )


def _next_roster(situation: Situation, facts: NamespaceFacts, forced: set[str]) -> set[str]:
    """Blocked nodes that still serve come off one by one: together they may have every copy."""
    blocked = {*situation.cluster.roster_block_list, *forced}
    later = sorted(_serving(facts) & blocked - forced)[1:]
    return {
        entry for entry in facts.observed_nodes if node_of_entry(entry) not in blocked - set(later)
    }


def _block_hold(situation: Situation, facts: NamespaceFacts, wanted: set[str]) -> Wait | None:
    dropped = _serving(facts) - {node_of_entry(entry) for entry in wanted}
    if not dropped:
        return None
    if len(wanted) < facts.replication_factor:
        return no_room_hold(
            f"without node {min(dropped)}, the roster of namespace {facts.name} would be shorter "
            "than its replication-factor",
            "Block fewer nodes, or raise the size",
        )
    only_copy = facts.replication_factor < 2 and situation.records(facts.name)
    if only_copy and not situation.cluster.allow_data_loss:
        cause = f"node {min(dropped)} has the only copy of its records in namespace {facts.name}"
        return data_loss_hold(cause, "Leave it on the roster")
    return None


def _lacks_permission(situation: Situation) -> bool:
    """Until users are synced there is only the server's default account, which is no sys-admin."""
    return any_secured(situation) and not situation.ledger.access


def _await_permission(situation: Situation, namespace: str) -> Decision | None:
    if situation.cluster.access_control is None:
        remedy = "Add users in spec.aerospikeAccessControl, or set the roster yourself."
    elif all_secured(situation):
        remedy = "The condition ACLSynced says why the users are not there yet."
    elif any(member.surplus for member in situation.members):
        remedy = "Switch security on in an edit of its own, before or after pods are removed."
    else:
        return None  # the restarts that switch security on come first, and then the users
    message = f"The server's default account may not set the roster of namespace {namespace}."
    return Decision(
        outcome=Wait(reason="RosterPending", message=f"{message} {remedy}", poll=PATIENT, held=True)
    )


def _serving(facts: NamespaceFacts) -> set[str]:
    return set(map(node_of_entry, facts.roster)) & set(map(node_of_entry, facts.observed_nodes))


def node_of_entry(entry: str) -> str:
    return entry.partition("@")[0].upper()


def _forced_ids(situation: Situation) -> set[str]:
    return {
        node_id(member.target.rack.id, member.target.rack.revision, member.ordinal)
        for member in situation.members
        if member.target and member.target.rack.blocked_from_roster
    }
