"""The one judge of every act that stops a server or destroys a store.

1. A member is stopped only in a settled cluster: one at a time, or so few that a copy stays up.
   A quiesced one whose data outlives its restart does not wait for its share to be copied.
2. The rest must have room for what moves to them, and be able to serve if it leaves for good.
3. Stores are destroyed only if no record goes with them, or the user has accepted that loss.
   Claims go only once the running servers agree, so that a record is not left with a single copy.
   A new pod empties its disks sooner, for a refill, but only on the proof in `handover`.
   Without that proof it keeps them, and starts.
4. An act that rests on other copies needs a shut budget. `act.confirm` then plans it again
   on a live read, and repeats the safe check.

A pod that is no member needs neither 1 nor 2, so one that cannot start never blocks its repair.
A hibernation stops a settled cluster whole, so only 3 is left to ask.
"""

from collections.abc import Sequence

from msgspec import structs

from controller.plan import steps
from controller.plan.holds.acts import loss_by
from controller.plan.holds.objection import Objection, as_one
from controller.plan.holds.overflow import Overflow
from controller.plan.ledger.stores import Stores
from controller.plan.pods.readiness import endpoint_wait
from controller.plan.safety import losses
from controller.plan.safety.batches import cannot_serve_without, safe_batch
from controller.plan.safety.capacity import overflow_without
from controller.plan.safety.consent import consent_to
from controller.plan.safety.cut_off import check_without, cut_off_by_edit, is_cut_off
from controller.plan.safety.effects import Effect, effect_of
from controller.plan.safety.handover import can_refill_from, handed_over, handover_notes, to_refill
from controller.plan.safety.membership import is_about_to_join, is_member
from controller.plan.safety.settlement import budget_wait, cannot_settle, settled
from controller.plan.safety.succession import takeover_check
from controller.plan.servers.fill_delay import fill_delay_wait
from controller.plan.servers.quiescing import clients_wait, quiesce
from controller.plan.servers.shipping import shipping_wait
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names, stable_together
from controller.plan.steps import Cleared, Quiesce, Risky, SafeCheck, Wait

_UNPROVEN = Wait(reason="Observing", message="Nothing proves that the others have its records.")


def guard(situation: Situation, act: Risky) -> Cleared | Quiesce | Wait:
    """Clear an act, or say what has to happen first. A `held` wait needs the user."""
    effect = effect_of(situation, act)
    members = _members_stopped(situation, act, effect)
    check = _stop_check(situation, act, members) if members else _check(situation, act, effect)
    if isinstance(check, Wait):
        return structs.replace(check, changing=True)

    consent = consent_to(situation, objection_to(situation, act))
    if isinstance(consent, Wait):
        return consent

    rests_on_others = members or effect.destroyed
    if rests_on_others and (wait := budget_wait(situation) or endpoint_wait(situation, members)):
        return structs.replace(wait, changing=True)
    if members and (first := _before_stop(situation, act, members)):
        return first
    lost = losses.last_copies(situation, effect.destroyed) if consent else {}
    return Cleared(
        act=act,
        check=check,
        needs_live_read=bool(effect.stopped or effect.destroyed or check),
        custody=losses.after_emptying(situation, effect.destroyed)
        if isinstance(act, steps.Refill)
        else losses.after(situation, effect.destroyed, lost),
        consent=consent,
        notes=tuple(handover_notes(situation, _seen_off(situation, act, members))),
    )


def keeps_data(situation: Situation, act: Risky) -> bool:
    """Whether the act is a restart that all the data of its pods outlives."""
    if not isinstance(act, steps.Restart):
        return False
    effect = effect_of(situation, act)
    refills = not act.warm and any(to_refill(situation, member) for member in effect.stopped)
    return not (effect.destroyed or refills)


def spares_the_rest(situation: Situation, act: Risky) -> bool:
    """Whether the act is a restart whose pods' share need not, or cannot, go to the others."""
    if not isinstance(act, steps.Restart):
        return False
    members = effect_of(situation, act).stopped
    return keeps_data(situation, act) or bool(_lack_of_room(situation, members, for_good=True))


def objection_to(situation: Situation, act: Risky) -> Objection | None:
    """Say what is wrong with an act by rules 2 and 3, whatever the user has accepted."""
    effect = effect_of(situation, act)
    members = _members_stopped(situation, act, effect)
    if effect.for_good and members and (obstacle := cannot_serve_without(situation, members)):
        cause, remedy = obstacle
        return Objection(f"without {names(members)}, {cause}", remedy, "NoRoomHeld")
    at_risk = losses.last_copies(
        situation, effect.destroyed, handed_over=isinstance(act, steps.Refill)
    )
    rest_settled = members or situation.agreement or check_without(situation, effect.stopped)
    if _is_final(act, effect) and not rest_settled:
        unproven = effect.destroyed
        if effect.for_good:  # a pod that has dropped out may go: its claims are judged later
            unproven = losses.in_cohorts(situation, unproven)
        at_risk = {**unproven, **at_risk}
    found = [_loss(situation, act, effect, at_risk)] if at_risk else []
    if overflow := _lack_of_room(situation, members, for_good=effect.for_good):
        found.append(overflow.objection(f"without {names(members)}"))
    if isinstance(act, steps.LeaveBudget | steps.Refill):  # no consent is meant for these
        return structs.replace(found[0], stakes=frozenset()) if found else None
    return as_one(found)


def _members_stopped(situation: Situation, act: Risky, effect: Effect) -> list[Member]:
    """Return the members that the rest must do without. A hibernation leaves no rest."""
    stopped = () if isinstance(act, steps.Hibernate) else effect.stopped
    warm = isinstance(act, steps.Restart) and bool(act.warm)
    return [member for member in stopped if is_member(situation, member, pod_stays=warm)]


def _before_stop(
    situation: Situation, act: Risky, members: Sequence[Member]
) -> Quiesce | Wait | None:
    """Return what is left to do before Enterprise members have handed over and can stop."""
    keep_data = keeps_data(situation, act)
    spared = spares_the_rest(situation, act)
    if spared and (wait := fill_delay_wait(situation, members)):
        return structs.replace(wait, changing=True)
    # The quiesce of a node that loses its data copies its whole share to the rest.
    if (step := quiesce(situation, members, keep_data=keep_data)) and (keep_data or not spared):
        return step
    lost = set(effect_of(situation, act).destroyed)
    if isinstance(act, steps.Restart) and not keep_data:
        lost.update(name for member in members for name in to_refill(situation, member))
    return clients_wait(situation, members) or shipping_wait(members, lost)


def _stop_check(situation: Situation, act: Risky, members: Sequence[Member]) -> SafeCheck | Wait:
    """Apply rule 1, and return the check that must pass again just before the act."""
    check = settled(situation, returning=members if keeps_data(situation, act) else ())
    if isinstance(check, SafeCheck):
        count, note = safe_batch(situation, members, leaving=isinstance(act, steps.Shrink))
        if count < len(members):
            return Wait(reason="Observing", message=note)
    return check


def _check(situation: Situation, act: Risky, effect: Effect) -> SafeCheck | Wait | None:
    """Return what an act that stops no member must wait for, or else its safe check.

    With None there is nothing to wait for, and `objection_to` has the last word.
    """
    if isinstance(act, steps.SetRoster):
        return None if act.urgent else settled(situation)
    if isinstance(act, steps.Hibernate):
        return None if act.resumed else settled(situation, whole=True)
    if isinstance(act, steps.TakeOver):
        return takeover_check(situation, act)
    if isinstance(act, steps.SeeOff):  # it notes the handover of a pod that another has stopped
        return stable_together(situation.voters) or _UNPROVEN
    if isinstance(act, steps.Refill):
        vouched = set(act.namespaces).issubset(handed_over(situation, act.pod.name))
        return None if vouched and can_refill_from(situation) else _UNPROVEN
    if any(is_about_to_join(situation, m, for_good=effect.for_good) for m in effect.stopped):
        return settled(situation, whole=True)
    if rest_agree := check_without(situation, effect.stopped):
        return rest_agree  # an edit has cut the pod off, so only the others can settle
    if not _is_final(act, effect):
        return None  # a repair, which rule 3 judges as things stand
    away = (m for m in effect.stopped if m.pod and not (m.stuck or situation.stays_out(m)))
    if any(not is_cut_off(situation, m) for m in away) and losses.last_copies(
        situation, effect.destroyed
    ):
        return settled(situation, whole=True)  # it may yet bring its records back by itself
    if situation.agreement is None and not cannot_settle(situation):
        return settled(situation, whole=True)
    return situation.agreement  # None if the nodes cannot settle, and then only consent helps


def _seen_off(situation: Situation, act: Risky, members: Sequence[Member]) -> Sequence[Member]:
    """Return the members whose pods go, and whose successors may therefore refill."""
    if isinstance(act, steps.SeeOff):
        return situation.named(act.pods)
    return () if isinstance(act, steps.Restart) and act.warm else members


def _lack_of_room(
    situation: Situation, members: Sequence[Member], *, for_good: bool
) -> Overflow | None:
    """Find a limit that the rest would pass. For quiesced members that is judged already."""
    if all(facts.quiesced for member in members for facts in member.namespaces):
        return None
    return overflow_without(situation, members, for_good=for_good)


def _is_final(act: Risky, effect: Effect) -> bool:
    """Whether it gives up a claim, or removes a pod that has a store. That needs settled nodes."""
    if isinstance(act, steps.ReleaseClaims):
        return True
    stores = (store for found in effect.destroyed.values() for store in found)
    final = any(effect.for_good or store.dies_with == "claims" for store in stores)
    # A node off the roster keeps its disks, and one that refills is about to have its records back.
    return final and not isinstance(act, steps.SetRoster | steps.Refill | steps.Hibernate)


def _loss(situation: Situation, act: Risky, effect: Effect, at_risk: Stores) -> Objection:
    cut_off = [member.name for member in cut_off_by_edit(situation)]
    cause, remedy = loss_by(situation, act, at_risk, for_good=effect.for_good, cut_off=cut_off)
    # `whole_edit` foresees what else an edit must cost.
    of_edit = isinstance(act, steps.Hibernate) or (
        isinstance(act, steps.SetRoster) and not act.urgent
    )
    return Objection(cause, remedy, stakes=losses.stakes(situation, at_risk), of_edit=of_edit)
