"""Removing pods for good: shrinking racks in list order, then old revisions, then removed racks."""

from collections.abc import Sequence
from itertools import takewhile

from msgspec import structs

from controller.model.cluster import Amount
from controller.plan.pods.sidecars import broken_by_rollout
from controller.plan.rollout.batching import next_batch
from controller.plan.rollout.growth import add_pods, next_place, retired_revisions, room_for_nodes
from controller.plan.safety.consent import hold_for
from controller.plan.safety.cut_off import is_cut_off
from controller.plan.safety.guard import guard, objection_to
from controller.plan.safety.settlement import settled
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target
from controller.plan.steps import Cleared, Decision, Shrink, Wait, ref_of


def remove(situation: Situation) -> Decision | None:
    """Remove the next batch of the pods that the manifest has no place for."""
    idle = _drop_idle_pod(situation)
    if decision := (None if idle and idle.held else idle) or _drop_cut_off_pod(situation):
        return decision
    decision = _next_in_order(situation)
    # Show the hold on a stopped pod first: its removal may free the place of one that is needed.
    return (idle or decision) if decision and decision.held else decision


def _next_in_order(situation: Situation) -> Decision | None:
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
    """List a StatefulSet's surplus pods in the only order in which it lets them go."""
    replicas = live.replicas if (live := situation.picture.sets.get(set_name)) else 0
    return [m for m in reversed(situation.of_set(set_name)) if m.surplus and m.ordinal < replicas]


def _take(surplus: Sequence[Member], amount: Amount, total: int) -> Sequence[Member]:
    return surplus[: max(1, amount.of(total))]


def _drop_idle_pod(situation: Situation) -> Decision | None:
    """Remove a rack's last pods if they do not run, all or one. They need not wait their turn.

    If none may go, return the first hold that is met, if any.
    """
    held = None
    for name in sorted(situation.picture.sets):
        idle = list(takewhile(lambda member: not member.running, _surplus(situation, name)))
        for batch in (idle, idle[:1]) if idle else ():
            if isinstance(verdict := guard(situation, _removal(batch)), Cleared):
                return Decision(outcome=verdict)
            if isinstance(verdict, Wait) and verdict.held and len(batch) == 1:
                held = held or Decision(outcome=verdict)
    return held


def _drop_cut_off_pod(situation: Situation) -> Decision | None:
    """Remove a rack's last pod if an edit has cut it off, as the cluster never settles with it."""
    for name in sorted(situation.picture.sets):
        for last in _surplus(situation, name)[:1]:
            if is_cut_off(situation, last):
                return Decision(outcome=guard(situation, _removal([last])))
    return None


def _revise(situation: Situation, target: Target, old: Sequence[Member]) -> Decision:
    """Replace a rack's old revision. Where it is safe, remove first, which needs no spare host."""
    ahead = situation.replicas(target.rack.name) + len(old) - target.rack.size
    batch = _take(old, situation.cluster.restart_batch, target.rack.size)
    if ahead > 0:
        batch = batch[:ahead]
    if isinstance(settled(situation), Wait) or not batch[0].running:
        return _shrink(situation, batch)
    if wait := broken_by_rollout(situation, [m for m in situation.members if m.target is None]):
        return Decision(outcome=wait)
    leaving, _ = _next_leaving(situation, batch)
    objection = objection_to(situation, _removal(leaving))
    # An empty namespace may get records meanwhile, but holds nothing up if there is no room.
    single = any(situation.copies(n.name) < 2 for member in leaving for n in member.namespaces)
    if not (objection or single) or situation.replicas(target.rack.name) >= target.rack.size:
        return _shrink(situation, batch)
    if room_for_nodes(situation) > 0:
        return add_pods(situation, [next_place(situation, target)])
    decision, edition = _shrink(situation, batch), situation.cluster.edition
    if objection and decision.held:
        cause = f"{objection.cause}; and no pod can be added first, as {edition.name} allows "
        cause += f"{edition.max_nodes} nodes"
        remedy = "Revert the revision, expand the volumes in place"
        objection = structs.replace(objection, cause=cause, remedy=remedy, reason="NoRoomHeld")
        return Decision(outcome=hold_for(situation, objection))
    return decision


def _shrink(situation: Situation, wanted: Sequence[Member]) -> Decision:
    if not wanted[0].running:
        return Decision(outcome=guard(situation, _removal(wanted[:1])))
    batch, note = _next_leaving(situation, wanted)
    verdict = guard(situation, _removal(batch, note))
    held = isinstance(verdict, Wait) and verdict.held
    return Decision(outcome=verdict, stopping=() if held else tuple(m.name for m in batch))


def _next_leaving(situation: Situation, wanted: Sequence[Member]) -> tuple[Sequence[Member], str]:
    running = list(takewhile(lambda member: member.running, wanted))
    return next_batch(situation, running, leaving=True)


def _removal(batch: Sequence[Member], note: str = "") -> Shrink:
    live = batch[0].set
    assert live is not None
    return Shrink(
        set=ref_of(live),
        resource_version=live.metadata.resource_version,
        replicas=batch[-1].ordinal,
        pods=tuple(member.name for member in batch),
        note=note,
    )
