"""Rolling restarts: rack by rack, highest ordinal first."""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec import structs

from controller.plan.pods.sidecars import broken_by_rollout
from controller.plan.rollout.batching import next_batch
from controller.plan.rollout.needs import Need, NeedsRestart
from controller.plan.rollout.templates import needs_initialising, template_wait
from controller.plan.rollout.trials import begin_trials
from controller.plan.safety.effects import effect_of
from controller.plan.safety.guard import guard, spares_the_rest
from controller.plan.safety.settlement import excused_pods, settled
from controller.plan.state.local_volumes import must_leave_node
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import Cleared, Decision, Restart, SafeCheck, Wait, ref_of
from controller.resources import contract

BY_OPERATION = ("ManualRestart", "WarmRestart")


def restart_queue(situation: Situation, needs: Mapping[str, Need]) -> list[Member]:
    """List the pods to restart. Those on draining nodes come first, as their deadline is set."""
    rank = {name: index for index, name in enumerate(situation.targets)}
    due = [m for m in situation.members if isinstance(needs.get(m.name), NeedsRestart)]
    return sorted(
        due,
        key=lambda m: (
            not must_leave_node(situation, m),
            not (m.node and m.node.draining),
            rank[m.set_name],
            -m.ordinal,
        ),
    )


def restart(situation: Situation, all_needs: Mapping[str, Need]) -> Decision | None:
    """Restart the next batch of running pods. `repair` has those that are no members."""
    needs = {name: need for name, need in all_needs.items() if isinstance(need, NeedsRestart)}
    queue = [member for member in restart_queue(situation, needs) if member.running]
    if not queue:
        return None
    batch, note = _head_of(situation, queue, needs)
    target, check = batch[0].target, settled(situation)
    assert target is not None
    note = note or _outage_note(situation, batch, needs)
    act = structs.replace(restart_of(batch, needs), note=note)
    verdict, effect = guard(situation, act), effect_of(situation, act)
    if isinstance(check, Wait) and len(effect.members) < len(batch):
        verdict = structs.replace(check, changing=True)
    if isinstance(verdict, Wait) and verdict.held:
        return Decision(outcome=verdict)
    rolling_out = isinstance(check, SafeCheck) and needs[batch[0].name].edited
    if rolling_out and (wait := broken_by_rollout(situation, queue)):
        return Decision(outcome=wait)

    unprepared = tuple(m.name for m in batch if needs_initialising(m, needs[m.name].replaced))
    outcome = template_wait(situation, batch, unprepared) or verdict
    keep_data = effect.keeps_data
    # If another pod has failed since they were quiesced, the cluster needs them back.
    failed = keep_data and {member.name for member in situation.away} - excused_pods(situation)
    return Decision(
        outcome=outcome,
        stopping=() if failed else tuple(member.name for member in batch),
        keep_data=keep_data,
        spare_rest=keep_data
        or (situation.cluster.edition.warm_restart and spares_the_rest(situation, effect)),
        unprepared=unprepared,
        ledger=begin_trials(situation.ledger, {target.rack.name: target.fingerprint})
        if isinstance(outcome, Cleared)
        else None,
    )


def spread_namespaces(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    """Restart the pods that stay first, if a new namespace has too few copies without the others.

    A roll starts at the highest ordinal, so a shrink may take the only pods that have it so far.
    """
    surplus = (member for member in situation.running if member.surplus)
    at_stake = {facts.name for member in surplus for facts in member.namespaces}
    staying = [member for member in situation.running if not member.surplus]
    having = Counter(facts.name for member in staying for facts in member.namespaces)
    scarce = {name for name in at_stake if having[name] < min(2, situation.copies(name))}
    lacking = {
        member.name: needs[member.name]
        for member in staying
        if member.name in needs and member.target
        if scarce.intersection(n.name for n in member.target.namespaces).difference(
            facts.name for facts in member.namespaces
        )
    }
    if not lacking or isinstance(settled(situation), Wait):
        return None
    if any(must_leave_node(situation, member) for member in situation.named(needs)):
        return None  # a drain cannot wait for that
    decision = restart(situation, lacking)
    return None if decision and decision.held else decision


def restart_of(batch: Sequence[Member], needs: Mapping[str, NeedsRestart]) -> Restart:
    """Build the act that restarts these pods, which are all warm or all cold."""
    need, target = needs[batch[0].name], batch[0].target
    warm = None
    if need.warm and target:
        # It names the processes that are to stop, so that none is taken for its successor.
        token = " ".join(member.pod.instance for member in batch if member.pod)
        warm = {contract.CONFIG_HASH: target.config_hash, contract.WARM_RESTART: token}
    return Restart(
        pods=tuple(member.ref for member in batch),
        reason=need.reason,
        claims=tuple(ref_of(m.claims[v]) for m in batch for v in needs[m.name].replaced),
        warm=warm,
    )


def _head_of(
    situation: Situation, queue: Sequence[Member], needs: Mapping[str, NeedsRestart]
) -> tuple[Sequence[Member], str]:
    quiesced = situation.ledger.quiesced
    # An only copy goes last: the others may return with its namespace, and so give it a second.
    spare = [m for m in queue if m.name in quiesced or not _lost(situation, m, needs)]
    queue = sorted(spare or queue, key=lambda member: member.name not in quiesced)
    first, cluster = queue[0], situation.cluster
    assert first.target is not None
    need = needs[first.name]
    amount = cluster.operation_batch if need.reason in BY_OPERATION else cluster.restart_batch
    alike = [m for m in queue if m.set_name == first.set_name and needs[m.name].warm == need.warm]
    wanted = alike[: max(1, amount.of(first.target.rack.size))]
    return next_batch(situation, wanted, leaving=False)


def _outage_note(
    situation: Situation, batch: Sequence[Member], needs: Mapping[str, NeedsRestart]
) -> str:
    for member in batch:
        if only := situation.only_copies(member):
            lost = _lost(situation, member, needs)
            name, fate = (lost[0], "lost") if lost else (only[0], "unavailable meanwhile")
            return f"Namespace {name} has one copy, so some of its records are {fate}."
    return ""


def _lost(situation: Situation, member: Member, needs: Mapping[str, NeedsRestart]) -> list[str]:
    """Name the namespaces of which the member has the only copy, and which its restart destroys."""
    only = situation.only_copies(member)
    destroyed = effect_of(situation, restart_of([member], needs)).destroyed if only else {}
    return [name for name in only if name in destroyed]
