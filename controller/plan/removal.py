"""Removing pods for good: shrinking racks in list order, then old revisions, then removed racks."""

from collections.abc import Sequence

from msgspec import structs

from controller.api.model import Amount
from controller.database.config import namespaces_of
from controller.plan.batches import next_batch, quorum_without
from controller.plan.capacity import overflow_without
from controller.plan.growth import add_pods, next_place, retired_revisions, room_for_nodes
from controller.plan.holders import dispensable, may_hold_last_copy
from controller.plan.holds import data_loss_hold, no_room_hold
from controller.plan.members import Member
from controller.plan.objects import ref_of
from controller.plan.roster import node_of_entry
from controller.plan.settlement import settled
from controller.plan.sidecars import broken_by_rollout
from controller.plan.situation import Situation, names
from controller.plan.steps import Decision, SafeCheck, Shrink, Wait
from controller.plan.stopping import clear_to_stop
from controller.plan.targets import Target


def remove(situation: Situation) -> Decision | None:
    if decision := _drop_dead_weight(situation):
        return decision
    cluster = situation.cluster
    for target in situation.targets.values():
        if surplus := _surplus(situation, target.rack.name):
            total = len(surplus) + (0 if cluster.shrink_batch_of_remaining else target.rack.size)
            return _shrink(situation, _take(surplus, cluster.shrink_batch, total))
    for target in situation.targets.values():
        for name in retired_revisions(situation, target):
            if surplus := _surplus(situation, name):
                return _revise(situation, target, surplus)
    for name in sorted(situation.picture.sets):
        if surplus := _surplus(situation, name):
            return _shrink(situation, _take(surplus, cluster.shrink_batch, len(surplus)))
    return None


def _surplus(situation: Situation, set_name: str) -> list[Member]:
    """Highest ordinal first, the only order in which a StatefulSet lets pods go."""
    replicas = live.replicas if (live := situation.picture.sets.get(set_name)) else 0
    return [m for m in reversed(situation.of_set(set_name)) if m.surplus and m.ordinal < replicas]


def _take(surplus: Sequence[Member], amount: Amount, total: int) -> Sequence[Member]:
    return surplus[: max(1, amount.of(total))]


def _drop_dead_weight(situation: Situation) -> Decision | None:
    """A pod that does not run, and holds nothing of value, need not wait for its turn."""
    for name in sorted(situation.picture.sets):
        dead = []
        for member in _surplus(situation, name):
            # A pod with no node cannot have joined since the nodes last settled.
            never_held = not may_hold_last_copy(situation, member.name) and not (
                member.pod and member.pod.spec.node_name and not member.stuck
            )
            spare = (
                never_held or dispensable(situation, member.name) or _written_off(situation, member)
            )
            if member.running or not spare:
                break
            dead.append(member)
        if dead:
            return Decision(outcome=_lower_replicas(dead, None))
    return None


def _written_off(situation: Situation, member: Member) -> bool:
    """With no server left, nothing will ever settle to show that the pod is spare."""
    scheduled = member.pod is not None and not member.pod.unschedulable
    in_shared_memory = situation.cluster.edition.warm_restart and scheduled
    on_disk = any(n.files or n.devices for n in namespaces_of(member.next_settings))
    has_data = bool(member.claims) or on_disk or in_shared_memory
    given_up = situation.cluster.allow_data_loss or not has_data
    return not situation.running and member.stuck and given_up


def _revise(situation: Situation, target: Target, old: Sequence[Member]) -> Decision:
    """Remove first, as that needs no spare host. Where it would be unsafe, add first."""
    ahead = situation.replicas(target.rack.name) + len(old) - target.rack.size
    batch = _take(old, situation.cluster.restart_batch, target.rack.size)
    if ahead > 0:
        batch = batch[:ahead]
    if isinstance(settled(situation), Wait):
        return _shrink(situation, batch)
    if wait := broken_by_rollout(situation, [m for m in situation.members if m.target is None]):
        return Decision(outcome=wait)
    running, _ = next_batch(situation, [m for m in batch if m.running], leaving=True)
    cause = _too_few_without(situation, running) or overflow_without(situation, running)
    # An empty namespace may get records meanwhile, but holds nothing up if there is no room.
    single = any(situation.copies(n.name) < 2 for member in running for n in member.namespaces)
    if not (cause or single) or situation.replicas(target.rack.name) >= target.rack.size:
        return _shrink(situation, batch)
    if room_for_nodes(situation) > 0:
        return add_pods(situation, [next_place(situation, target)])
    if situation.cluster.allow_data_loss or not cause:
        return _shrink(situation, batch)
    edition = situation.cluster.edition
    return Decision(
        outcome=data_loss_hold(
            f"without {names(running)}, {cause}; and no pod can be added first, as "
            f"{edition.name} allows {edition.max_nodes} nodes",
            "Revert the revision, expand the volumes in place",
            "NoRoomHeld",
        )
    )


def _too_few_without(situation: Situation, leaving: Sequence[Member]) -> str:
    remaining = len(situation.running) - len(leaving)
    if remaining < quorum_without(situation, leaving):
        return "the rest would be fewer than their min-cluster-size"
    for member in leaving:
        if only := situation.only_copies(member):
            return f"namespace {only[0]} would lose its only copy of some partitions"
    return _short_roster(situation, leaving)


def _short_roster(situation: Situation, leaving: Sequence[Member]) -> str:
    """Only nodes on the roster count: a blocked one runs, but holds nothing."""
    gone = {member.name for member in leaving}
    rest = {m.facts.node_id for m in situation.running if m.facts and m.name not in gone}
    for facts in (facts for member in leaving for facts in member.namespaces):
        serving = rest.intersection(map(node_of_entry, facts.roster))
        if facts.strong_consistency and len(serving) < facts.replication_factor:
            return f"namespace {facts.name} would have fewer nodes than its replication-factor"
    return ""


def _shrink(situation: Situation, wanted: Sequence[Member]) -> Decision:
    if not wanted[0].running:
        return Decision(outcome=_await_return(situation, wanted[0]))
    if beyond_repair := _beyond_repair(situation):
        return Decision(outcome=_await_return(situation, beyond_repair))
    wanted = wanted[: next((i for i, m in enumerate(wanted) if not m.running), len(wanted))]
    batch, note = next_batch(situation, wanted, leaving=True)
    if isinstance(settled(situation), SafeCheck) and (hold := _hold(situation, batch)):
        return Decision(outcome=hold)

    stopping = tuple(member.name for member in batch)
    check = clear_to_stop(situation, batch)
    if not isinstance(check, SafeCheck):
        return Decision(outcome=check, stopping=stopping)
    # With one copy, getting here means that there is nothing to lose, or that the user accepts it.
    holders = situation.ledger.holders
    if situation.ledger.copies < 2:
        holders = {name: held for name, held in holders.items() if name not in stopping}
    return Decision(
        outcome=_lower_replicas(batch, check, note),
        stopping=stopping,
        ledger=structs.replace(situation.ledger, holders=holders),
    )


def _beyond_repair(situation: Situation) -> Member | None:
    """A broken pod that no edit reaches any more, and that the rest cannot do without."""
    if situation.agreement is None:
        return None
    retired = (m for m in situation.members if m.target is None and m.stuck and not m.departing)
    return next((m for m in retired if not dispensable(situation, m.name)), None)


def _await_return(situation: Situation, member: Member) -> Wait:
    if member.stuck and (situation.agreement is not None or not situation.running):
        return data_loss_hold(
            f"{member.name} is to be removed, but the running nodes may not have all the records, "
            "so its volume may hold the only copy of some",
            # A retired StatefulSet keeps the template that it had, however broken.
            "Bring it back first" if member.target else "Restore its rack, so that it is repaired",
        )
    wait = settled(situation, whole=True)
    assert isinstance(wait, Wait)
    return structs.replace(wait, changing=True)


def _hold(situation: Situation, batch: Sequence[Member]) -> Wait | None:
    """By what the nodes report now, which the edit as a whole could not be judged by."""
    remaining = len(situation.running) - len(batch)
    missed = f"Bring {names(situation.away)} back first" if situation.away else ""
    if remaining < quorum_without(situation, batch):
        return no_room_hold(
            f"without {names(batch)}, the rest would be fewer than their min-cluster-size, and "
            "form no cluster",
            missed or "Lower that first, in an edit of its own",
        )
    if cause := _short_roster(situation, batch):
        cause = f"without {names(batch)}, {cause}, and be unavailable"
        return no_room_hold(cause, missed or "Raise the size")
    if situation.cluster.allow_data_loss:
        return None
    for member in batch:
        if only := situation.only_copies(member):
            return data_loss_hold(
                f"{member.name} has the only copy of its records in namespace {only[0]}",
                "Revert the edit, give the namespace a second copy first",
            )
    if overflow := overflow_without(situation, batch):
        cause = f"without {names(batch)}, {overflow}"
        return data_loss_hold(cause, "Revert the edit, add room first", "StopWritesHeld")
    return None


def _lower_replicas(batch: Sequence[Member], check: SafeCheck | None, note: str = "") -> Shrink:
    live = batch[0].set
    assert live is not None
    return Shrink(
        set=ref_of(live),
        resource_version=live.metadata.resource_version,
        replicas=batch[-1].ordinal,
        pods=tuple(member.name for member in batch),
        check=check,
        note=note,
    )
