"""From a picture to a plan. This module only orders the rules; each lives in its own."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from controller.plan.ledger.entries import Consent, Ledger, Restarted
from controller.plan.pods.addresses import address_chores
from controller.plan.pods.gates import gate_chores, gates_pending
from controller.plan.pods.rack_overrides import track_overrides
from controller.plan.pods.readiness import permit_chores, script_chores
from controller.plan.rollout.autoscaling import delay_shrink
from controller.plan.rollout.completion import finish
from controller.plan.rollout.edits import judge_edit
from controller.plan.rollout.growth import grow
from controller.plan.rollout.hibernation import asleep, hibernate
from controller.plan.rollout.needs import Need, NeedsResize, list_needs
from controller.plan.rollout.operation import track_operation
from controller.plan.rollout.protection import protection_chores
from controller.plan.rollout.racks import (
    factor_chores,
    rack_objects,
    retirement_chores,
    stand_in_chores,
)
from controller.plan.rollout.reconfigure import reconfigure
from controller.plan.rollout.removal import remove
from controller.plan.rollout.repair import repair, replace_local_claims
from controller.plan.rollout.replication import (
    adopt_factors,
    enforce_factors,
    track_factors,
    track_jam,
)
from controller.plan.rollout.resize import resize, shape_chores
from controller.plan.rollout.restart import restart, restart_queue, spread_namespaces
from controller.plan.rollout.roster import (
    restarts_precede_roster,
    retired_in_the_way,
    set_roster,
)
from controller.plan.rollout.timing import backup_wait, put_off
from controller.plan.rollout.trials import track_trials
from controller.plan.safety.consent import after_rollout, track_consent
from controller.plan.safety.custody import track_custody
from controller.plan.safety.evictions import allowance
from controller.plan.safety.guard import guard
from controller.plan.safety.settlement import settled
from controller.plan.servers.access import replace_known_passwords, sync_access, track_access
from controller.plan.servers.fill_delay import fill_delays
from controller.plan.servers.mesh import departures, forget_alumni, tips
from controller.plan.servers.quiescing import still_quiesced, track_clients, undo_quiesce
from controller.plan.state.arrivals import track_absent, track_loaded, track_split
from controller.plan.state.incidents import without_checked
from controller.plan.state.picture import Picture
from controller.plan.state.situation import Situation
from controller.plan.steps import (
    Chore,
    Cleared,
    Decision,
    Done,
    Grow,
    Hibernate,
    OrderCleaning,
    Outcome,
    Plan,
    Quiesce,
    Restart,
    Shrink,
    Undecided,
    Wait,
    act_of,
    stopped_by,
)
from controller.plan.volumes.cascade import cascade_chores
from controller.plan.volumes.claims import (
    note_claims,
    one_patch_per_claim,
    pruning_chores,
    release_claims,
)
from controller.plan.volumes.cleaning import cleaning_chores
from controller.plan.volumes.deletes import about_to_stop, track_deletes
from controller.plan.volumes.expansion import expansion_chores
from controller.plan.volumes.metadata import metadata_chores
from controller.plan.volumes.refill import outdated_handovers, refill_chores
from controller.plan.waits.explain import explained
from controller.plan.waits.servers import patience

PAUSED = Wait(
    reason="Paused",
    message="spec.paused is true: the operator changes nothing until it is false again.",
    phase="Paused",
    poll=60,
)


def plan(picture: Picture) -> Plan:
    return plan_for(*assess(picture))


def assess(picture: Picture) -> tuple[Situation, Wait | None]:
    """Bring the ledger up to date. The wait is that of an autoscaler's lower size, if any."""
    picture, delayed = delay_shrink(picture)
    situation = Situation(picture)
    ledger = _tracked(situation)
    if ledger != picture.ledger:
        situation = Situation(structs.replace(picture, ledger=ledger))
    return situation, delayed


def plan_for(situation: Situation, delayed: Wait | None) -> Plan:
    picture = situation.picture
    needs = list_needs(situation) if picture.refusal is None else {}
    obstacle: Outcome | None = picture.refusal or (PAUSED if situation.cluster.paused else None)
    if sleep := None if obstacle else asleep(situation):
        obstacle = sleep if picture.replies_current else Undecided()
    if obstacle is None:
        verdict = judge_edit(situation, needs) if picture.replies_current else Undecided()
        if not isinstance(verdict, Consent):
            obstacle = verdict
        elif verdict != situation.ledger.consent:
            ledger = structs.replace(situation.ledger, consent=verdict)
            situation = Situation(structs.replace(picture, ledger=ledger))
    applies_edit = obstacle is None

    if obstacle is None:
        decision = _decide(situation, needs) or Decision(outcome=_last(situation, needs, delayed))
    elif picture.replies_current and not situation.cluster.paused and not sleep:
        # A jam has nothing to do with the edit, and does not wait for it to be put right.
        urgent = enforce_factors(situation) or replace_known_passwords(situation)
        decision = urgent or Decision(outcome=obstacle)
    else:
        decision = Decision(outcome=obstacle)
    cleaning, cleaning_hold = _cleaning(situation)
    outcome = decision.outcome
    if cleaning_hold and isinstance(outcome, Wait) and not (outcome.held or obstacle):
        outcome = cleaning_hold
    if isinstance(outcome, Wait):
        outcome = explained(situation, outcome)
        outcome = structs.replace(outcome, poll=min(outcome.poll, patience(situation)))

    changing = outcome.changing if isinstance(outcome, Wait) else not isinstance(outcome, Done)
    if isinstance(outcome, Undecided):
        # Only close the budget; whether it may open is for the next replies to tell.
        allowed = allowance(situation, changing=False)
        allowed = allowed if allowed and allowed.lacks_copies else None
    else:
        adding = len(outcome.pods) if isinstance(outcome, Grow) else 0
        allowed = allowance(situation, changing=changing, adding=adding)
    chores = [
        *_upkeep(situation, obstacle),
        *cleaning,
        *refill_chores(situation),
        *outdated_handovers(situation, outcome),
        *permit_chores(situation, allowed),
        *decision.chores,
    ]
    if allowed is not None:
        chores += protection_chores(situation, allowed)
    if picture.replies_current:
        chores += _node_chores(situation, decision)

    chores = one_patch_per_claim(_one_change_of_custody(outcome, chores))

    raised = outcome.replicas if isinstance(outcome, Grow) else {}
    return Plan(
        ledger=_record(situation, decision, chores),
        ledger_without_step=_with_cleared(situation.ledger, chores),
        allowance=allowed,
        racks=rack_objects(situation, raised, decision.unprepared) if applies_edit else None,
        chores=tuple(chores),
        outcome=outcome,
        size=situation.cluster.size if applies_edit else picture.accepted_size,
        gates_pending=gates_pending(situation),
        to_restart=tuple(m.name for m in restart_queue(situation, needs) if not m.surplus),
        remaining=_remaining(situation, needs),
    )


def _last(situation: Situation, needs: Mapping[str, Need], delayed: Wait | None) -> Outcome:
    """Return what is left once no other step is due. A failing sidecar keeps nothing awake."""
    end = finish(situation, needs, delayed)
    at_rest = isinstance(end, Done) or end.reason in ("SidecarNotReady", "ScaleDownDelayed")
    if not (situation.cluster.hibernated and at_rest):
        return end
    return backup_wait(situation, "the pods") or hibernate(situation)


def _decide(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    urgent = enforce_factors(situation) or repair(situation, needs)
    if urgent and not urgent.held:
        return urgent
    if decision := replace_local_claims(situation) or sync_access(situation):
        return decision
    # Before any wait for the servers, as it may bring the memory that they lack.
    for member in (m for m in situation.members if isinstance(needs.get(m.name), NeedsResize)):
        return resize(member)
    # Before growing, or a pod could rejoin on a volume that has missed deletes.
    if release := release_claims(situation):
        return release
    growth = grow(situation, needs.keys())
    if growth and not isinstance(growth.outcome, Wait):
        return growth
    # A held repair lets the cluster grow, but no other pod is changed or stopped beside it.
    if urgent:
        return growth if growth and growth.chores else urgent
    return (
        reconfigure(situation, needs)
        or (growth if growth and growth.chores else None)
        or set_roster(situation)  # it may be what the wait to grow is for
        or growth
        or adopt_factors(situation)
        or _remove_or_restart(situation, needs)
    )


def _remove_or_restart(situation: Situation, needs: Mapping[str, Need]) -> Decision | None:
    """Remove pods before restarting any, unless the removal is held or put off."""
    if first := spread_namespaces(situation, needs):
        return put_off(situation, first) or first
    removal = remove(situation)
    if removal and _would_undo_quiesce(situation, needs, removal):
        removal = None
    if restarts_precede_roster(situation):
        if situation.running == situation.members:
            removal = retired_in_the_way(situation)
        elif removal and removal.held:
            removal = retired_in_the_way(situation) or removal
    later = put_off(situation, removal)
    if removal and not later and not removal.held:
        return removal
    # The restart may bring the room that the removal is held for, or be a drain that cannot wait.
    rolling = restart(situation, needs)
    if waiting := put_off(situation, rolling):
        return later or removal or waiting
    removal = later or removal
    if (
        removal
        and rolling
        and isinstance(removal.outcome, Wait)
        and _is_stalled(situation, rolling)
    ):
        # Its wait must not hide the hold, which says what to do. All else stays as it wants it.
        return structs.replace(rolling, outcome=removal.outcome)
    return rolling or removal


def _would_undo_quiesce(situation: Situation, needs: Mapping[str, Need], removal: Decision) -> bool:
    """Whether a removal would take its turn back from a pod that is quiesced for its restart.

    It is known to be held only while the nodes are settled, so the two would alternate for ever.
    """
    waits = isinstance(removal.outcome, Wait)
    taken_over = () if situation.ledger.quiesced_to_return else removal.stopping
    return any(
        not member.surplus or (waits and member.name not in taken_over)
        for member in restart_queue(situation, needs)
        if member.name in situation.ledger.quiesced
    )


def _is_stalled(situation: Situation, rolling: Decision) -> bool:
    """Whether a restart waits for something that may never come, unlike the end of migrations."""
    wait, all_run = rolling.outcome, len(situation.running) == len(situation.members)
    if not isinstance(wait, Wait):
        return False
    unsettled = isinstance(settled(situation), Wait) and not (all_run and situation.formed)
    return unsettled or not wait.changing


def _tracked(situation: Situation) -> Ledger:
    ledger, present = without_checked(situation), {member.name for member in situation.members}
    ledger = structs.replace(
        ledger,
        absent=track_absent(situation),
        access=track_access(situation),
        clients=track_clients(situation),
        consent=track_consent(situation),
        factors=track_factors(situation),
        jam=track_jam(situation),
        loaded=track_loaded(situation),
        quiesced=(quiesced := still_quiesced(situation)),
        quiesced_to_return=bool(quiesced) and (ledger.quiesced_to_return or not ledger.quiesced),
        split=track_split(situation),
        rack_overrides=track_overrides(situation),
        restarts={name: last for name, last in ledger.restarts.items() if name in present},
    )
    ledger = track_deletes(situation, track_custody(situation, track_trials(situation, ledger)))
    if situation.picture.refusal or situation.cluster.paused:
        return ledger
    return track_operation(situation, ledger)


def _one_change_of_custody(
    outcome: Outcome, chores: Sequence[Chore | Cleared]
) -> Iterator[Chore | Cleared]:
    """Put off a chore if another act changes the custody on which it was cleared."""
    changed = set(outcome.custody) if isinstance(outcome, Cleared) else set()
    for chore in chores:
        changes = chore.custody.keys() if isinstance(chore, Cleared) else set()
        if changed.isdisjoint(changes):
            changed.update(changes)
            yield chore


def _record(situation: Situation, decision: Decision, chores: Sequence[Chore | Cleared]) -> Ledger:
    """Return the ledger that must be stored before these acts."""
    ledger = _with_cleared(decision.ledger or situation.ledger, (*chores, decision.outcome))
    step = act_of(decision.outcome)
    if isinstance(step, Done):
        return structs.replace(ledger, consent=after_rollout(situation), tried={}, unproven=())
    if isinstance(step, Grow):
        return structs.replace(ledger, newcomers=tuple(sorted({*ledger.newcomers, *step.pods})))
    if isinstance(step, Quiesce):
        quiesced = tuple(sorted({*ledger.quiesced, *step.pods}))
        return structs.replace(ledger, quiesced=quiesced, quiesced_to_return=decision.keep_data)
    if isinstance(step, Restart | Shrink | Hibernate):
        ledger = about_to_stop(situation, ledger, stopped_by(step))
    if isinstance(step, Restart):
        reason = "WarmRestart" if step.warm else step.reason
        restarts, at = dict(ledger.restarts), int(situation.picture.now)
        for pod in step.pods:
            unready = situation.picture.pods[pod.name].unready_sidecars
            restarts[pod.name] = Restarted(reason=reason, at=at, unready=unready)
        return structs.replace(ledger, restarts=restarts)
    return ledger


def _with_cleared(ledger: Ledger, acts: Sequence[Chore | Outcome]) -> Ledger:
    """Return the ledger with the custody and the consent that the guard has worked out."""
    for cleared in (act for act in acts if isinstance(act, Cleared)):
        custody, consent = {**ledger.custody, **cleared.custody}, cleared.consent or ledger.consent
        ledger = structs.replace(ledger, custody=custody, consent=consent)
    return ledger


def _upkeep(situation: Situation, obstacle: Outcome | None) -> Iterator[Chore]:
    """Pods depend on the first few even while the manifest is paused, refused or held."""
    applies_edit = obstacle is None
    yield from gate_chores(situation)
    yield from address_chores(situation)
    yield from factor_chores(situation)
    yield from cascade_chores(situation, applies_edit=applies_edit)
    yield from pruning_chores(situation)
    for member in situation.members:
        yield from note_claims(situation, member, applies_edit=applies_edit)
        yield from metadata_chores(member) if applies_edit else ()
    # An edit may stand still for nothing but its own larger claims.
    if applies_edit or (isinstance(obstacle, Wait) and obstacle.awaits_claims):
        for member in situation.members:
            yield from expansion_chores(situation, member)
    if applies_edit:
        yield from retirement_chores(situation)
        yield from stand_in_chores(situation)
        yield from shape_chores(situation)
    elif isinstance(obstacle, Wait):
        yield from script_chores(situation)


def _cleaning(situation: Situation) -> tuple[list[Chore | Cleared], Wait | None]:
    """Return the chores that prepare volumes, and the hold on a wipe that the guard refuses."""
    chores: list[Chore | Cleared] = []
    hold = None
    for chore in (chore for member in situation.members for chore in cleaning_chores(member)):
        verdict = guard(situation, chore) if isinstance(chore, OrderCleaning) else chore
        if isinstance(verdict, Chore | Cleared):
            chores.append(verdict)
        elif isinstance(verdict, Wait) and verdict.held:
            hold = hold or verdict
    return chores, hold


def _node_chores(situation: Situation, decision: Decision) -> Iterator[Chore]:
    yield from undo_quiesce(situation, decision)
    yield from fill_delays(
        situation, situation.named(decision.stopping if decision.spare_rest else ())
    )
    if situation.agreement is None:
        yield from tips(situation)
    elif isinstance(decision.outcome, Done):
        yield from departures(situation)
    if isinstance(decision.outcome, Grow):
        yield from forget_alumni(situation)


def _remaining(situation: Situation, needs: Mapping[str, Need]) -> int:
    staying = [member for member in situation.members if not member.surplus]
    to_add = situation.cluster.size - len(staying)
    to_remove = len(situation.members) - len(staying)
    return to_add + to_remove + sum(member.name in needs for member in staying)
