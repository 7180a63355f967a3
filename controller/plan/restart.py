"""Rolling restarts: rack by rack, highest ordinal first."""

from collections.abc import Mapping, Sequence

from msgspec import structs

from controller.plan.batches import next_batch
from controller.plan.durability import only_copies_lost
from controller.plan.holds import only_copy_hold
from controller.plan.members import Member
from controller.plan.needs import Need, NeedsRestart
from controller.plan.objects import ref_of
from controller.plan.settlement import settled
from controller.plan.sidecars import broken_by_rollout
from controller.plan.situation import Situation
from controller.plan.steps import Decision, Restart, SafeCheck, Wait
from controller.plan.stopping import clear_to_stop
from controller.plan.templates import needs_initialising, template_wait
from controller.resources import contract

BY_OPERATION = ("ManualRestart", "WarmRestart")


def restart_queue(situation: Situation, needs: Mapping[str, Need]) -> list[Member]:
    """Pods on nodes that are about to go come first: their deadline is not ours to set."""
    rank = {name: index for index, name in enumerate(situation.targets)}
    due = [m for m in situation.members if isinstance(needs.get(m.name), NeedsRestart)]
    return sorted(
        due, key=lambda m: (not (m.node and m.node.draining), rank[m.set_name], -m.ordinal)
    )


def restart(situation: Situation, all_needs: Mapping[str, Need]) -> Decision | None:
    needs = {name: need for name, need in all_needs.items() if isinstance(need, NeedsRestart)}
    queue = [member for member in restart_queue(situation, needs) if member.running]
    if not queue:
        return None
    batch, note = _head_of(situation, queue, needs)
    need, target = needs[batch[0].name], batch[0].target
    assert target is not None
    # Not sooner: while a pod is on its way back, the rest have fewer copies than they will have.
    is_settled = isinstance(settled(situation), SafeCheck)
    if is_settled and (hold := _loses_only_copy(situation, batch, needs)):
        return Decision(outcome=hold)
    if is_settled and need.edited and (wait := broken_by_rollout(situation, queue)):
        return Decision(outcome=wait)

    unprepared = tuple(m.name for m in batch if needs_initialising(m, needs[m.name].replaced))
    check = template_wait(situation, batch, unprepared) or clear_to_stop(situation, batch)
    stopping = tuple(member.name for member in batch)
    if not isinstance(check, SafeCheck):
        return Decision(outcome=check, stopping=stopping, unprepared=unprepared)

    warm = None
    if need.warm:
        # It names the processes that are to stop, so that none is taken for its successor.
        token = " ".join(member.pod.instance for member in batch if member.pod)
        warm = {contract.CONFIG_HASH: target.config_hash, contract.WARM_RESTART: token}
    step = Restart(
        pods=tuple(member.ref for member in batch),
        reason=need.reason,
        check=check,
        claims=tuple(ref_of(m.claims[v]) for m in batch for v in needs[m.name].replaced),
        warm=warm,
        note=note or _outage_note(situation, batch, needs),
    )
    tried = {**situation.ledger.tried, target.rack.name: target.fingerprint}
    ledger = structs.replace(situation.ledger, tried=tried)
    return Decision(outcome=step, stopping=stopping, unprepared=unprepared, ledger=ledger)


def _head_of(
    situation: Situation, queue: Sequence[Member], needs: Mapping[str, NeedsRestart]
) -> tuple[Sequence[Member], str]:
    quiesced = situation.ledger.quiesced
    # An only copy goes last: the others may return with its namespace, and so give it a second.
    spare = [m for m in queue if m.name in quiesced or not _lost(situation, m, needs[m.name])]
    queue = sorted(spare or queue, key=lambda member: member.name not in quiesced)
    first, cluster = queue[0], situation.cluster
    assert first.target is not None
    need = needs[first.name]
    amount = cluster.operation_batch if need.reason in BY_OPERATION else cluster.restart_batch
    alike = [m for m in queue if m.set_name == first.set_name and needs[m.name].warm == need.warm]
    wanted = alike[: max(1, amount.of(first.target.rack.size))]
    return next_batch(situation, wanted, leaving=False)


def _loses_only_copy(
    situation: Situation, batch: Sequence[Member], needs: Mapping[str, NeedsRestart]
) -> Wait | None:
    """By the copies that exist now, which are fewer than the manifest's while pods are away."""
    if situation.cluster.allow_data_loss:
        return None
    for member in batch:
        need = needs[member.name]
        if lost := _lost(situation, member, need):
            return only_copy_hold(member, lost[0], edited=need.edited)
    return None


def _outage_note(
    situation: Situation, batch: Sequence[Member], needs: Mapping[str, NeedsRestart]
) -> str:
    for member in batch:
        if only := situation.only_copies(member):
            lost = _lost(situation, member, needs[member.name])
            name, fate = (lost[0], "lost") if lost else (only[0], "unavailable meanwhile")
            return f"Namespace {name} has one copy, so some of its records are {fate}."
    return ""


def _lost(situation: Situation, member: Member, need: NeedsRestart) -> list[str]:
    return [] if need.warm else only_copies_lost(situation, member, need.replaced)
