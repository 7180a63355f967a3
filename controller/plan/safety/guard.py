"""The one judge of every act that stops a server or destroys a store.

1. A member is stopped only in a settled cluster: one at a time, or so few that a copy stays up.
   An Enterprise one is quiesced first. If its data outlives its restart, it does not wait for
   its share to be copied.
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
from controller.plan.pods.readiness import endpoint_wait
from controller.plan.safety import losses
from controller.plan.safety.batches import cannot_serve_without, safe_batch
from controller.plan.safety.capacity import overflow_without
from controller.plan.safety.consent import consent_to
from controller.plan.safety.cut_off import check_without, cut_off_by_edit, is_cut_off
from controller.plan.safety.effects import Effect, effect_of
from controller.plan.safety.handover import can_refill_from, handed_over, handover_notes
from controller.plan.safety.membership import is_about_to_join
from controller.plan.safety.settlement import budget_wait, cannot_settle, settled
from controller.plan.safety.succession import takeover_check
from controller.plan.servers.stopping import before_stop
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names, stable_together
from controller.plan.steps import Cleared, Quiesce, Risky, SafeCheck, Wait

_UNPROVEN = Wait(reason="Observing", message="Nothing proves that the others have its records.")


def guard(situation: Situation, act: Risky) -> Cleared | Quiesce | Wait:
    """Clear an act, or say what has to happen first. A `held` wait needs the user."""
    effect = effect_of(situation, act)
    members, destroyed = effect.members, effect.destroyed
    check = _stop_check(situation, effect) if members else _check(situation, act, effect)
    if isinstance(check, Wait):
        return structs.replace(check, changing=True)

    consent = consent_to(situation, objection_to(situation, act))
    if isinstance(consent, Wait):
        return consent

    rests_on_others = members or destroyed
    if rests_on_others and (wait := budget_wait(situation) or endpoint_wait(situation, members)):
        return structs.replace(wait, changing=True)
    if members:
        kept, spared = effect.keeps_data, spares_the_rest(situation, effect)
        emptied = {*destroyed, *effect.refilled}
        if first := before_stop(situation, members, emptied, keep_data=kept, spare_rest=spared):
            return first
    lost = losses.last_copies(situation, destroyed) if consent else {}
    return Cleared(
        act=act,
        check=check,
        needs_live_read=bool(effect.stopped or destroyed or check),
        custody=losses.after_emptying(situation, destroyed)
        if isinstance(act, steps.Refill)
        else losses.after(situation, destroyed, lost),
        consent=consent,
        notes=tuple(handover_notes(situation, effect.seen_off)),
    )


def objection_to(situation: Situation, act: Risky) -> Objection | None:
    """Say what is wrong with an act by rules 2 and 3, whatever the user has accepted."""
    effect = effect_of(situation, act)
    members, destroyed, for_good = effect.members, effect.destroyed, effect.for_good
    if for_good and members and (obstacle := cannot_serve_without(situation, members)):
        cause, remedy = obstacle
        return Objection(f"without {names(members)}, {cause}", remedy, "NoRoomHeld")
    at_risk = losses.last_copies(situation, destroyed, handed_over=isinstance(act, steps.Refill))
    rest_settled = members or situation.agreement or check_without(situation, effect.stopped)
    if effect.final and not rest_settled:
        # A pod that has dropped out may go, as its claims are judged later.
        at_risk = {
            **(losses.in_cohorts(situation, destroyed) if for_good else destroyed),
            **at_risk,
        }
    found = []
    if at_risk:
        cut_off = [member.name for member in cut_off_by_edit(situation)]
        said = loss_by(situation, act, at_risk, for_good=for_good, cut_off=cut_off)
        stakes = frozenset() if effect.accepted_by == "none" else losses.stakes(situation, at_risk)
        found.append(Objection(*said, stakes=stakes, of_edit=effect.accepted_by == "any"))
    if overflow := _overflow(situation, members, for_good=for_good):
        found.append(overflow.objection(f"without {names(members)}"))
    return as_one(found)


def spares_the_rest(situation: Situation, effect: Effect) -> bool:
    """Whether the share of restarted pods need not go to the others, or would not fit there."""
    return not effect.for_good and bool(effect.keeps_data or _overflow(situation, effect.stopped))


def _overflow(
    situation: Situation, members: Sequence[Member], *, for_good: bool = True
) -> Overflow | None:
    """Find a limit that the rest would pass. For quiesced members that is judged already."""
    quiesced = all(facts.quiesced for member in members for facts in member.namespaces)
    return None if quiesced else overflow_without(situation, members, for_good=for_good)


def _stop_check(situation: Situation, effect: Effect) -> SafeCheck | Wait:
    """Apply rule 1, and return the check that must pass again just before the act."""
    check = settled(situation, returning=effect.members if effect.keeps_data else ())
    if isinstance(check, SafeCheck):
        count, note = safe_batch(situation, effect.members, leaving=effect.for_good)
        if count < len(effect.members):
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
    if not effect.final:
        return None  # a repair, which rule 3 judges as things stand
    away = (m for m in effect.stopped if m.pod and not (m.stuck or situation.stays_out(m)))
    if any(not is_cut_off(situation, m) for m in away) and losses.last_copies(
        situation, effect.destroyed
    ):
        return settled(situation, whole=True)  # it may yet bring its records back by itself
    if situation.agreement is None and not cannot_settle(situation):
        return settled(situation, whole=True)
    return situation.agreement  # None if the nodes cannot settle, and then only consent helps
