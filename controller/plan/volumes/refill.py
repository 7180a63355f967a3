"""Has a restarted pod start empty, since its own disks would bring deleted records back.

`resources.contract` describes the pod's side, and `safety.handover` the proof that it takes.
"""

from collections.abc import Iterator

from controller.database.config.tree import namespaces_of
from controller.plan.safety.guard import guard, objection_to
from controller.plan.safety.handover import can_refill_from, handed_over, handover_notes, to_refill
from controller.plan.state.claim_notes import DEVICE, HANDOVER, recorded_contents
from controller.plan.state.locate import volume_of
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import (
    Cleared,
    Outcome,
    PatchClaim,
    PatchPod,
    Refill,
    Restart,
    SeeOff,
    Shrink,
    Undecided,
    act_of,
    ref_of,
    stopped_by,
)
from controller.resources.contract import KEEP, REFILL


def refill_chores(situation: Situation) -> Iterator[PatchPod | Cleared]:
    """See off the pods that others stop, and tell each new pod whether to keep its disks."""
    leaving = [m for m in situation.running if m.departing and m.pod and not m.pod.told_to_restart]
    if any(handover_notes(situation, leaving)):
        verdict = guard(situation, SeeOff(pods=tuple(member.name for member in leaving)))
        if isinstance(verdict, Cleared):
            yield verdict
    asking = (m for m in situation.members if m.pod and m.pod.awaits_verdict and not m.departing)
    yield from filter(None, (_verdict(situation, member) for member in asking))


def outdated_handovers(situation: Situation, outcome: Outcome) -> Iterator[PatchClaim]:
    """Take the note off the claims of a server that stays, as it may take writes by itself.

    A stop that has failed leaves its note while it is due, or each retry would write it twice.
    """
    act = act_of(outcome)
    stopping = stopped_by(act) if isinstance(act, Restart | Shrink) else ()
    for member in () if isinstance(outcome, Undecided) else situation.running:
        for claim in member.claims.values():
            stays = not member.departing and member.name not in stopping
            if stays and HANDOVER in claim.metadata.annotations:
                yield PatchClaim(claim=ref_of(claim), annotations={HANDOVER: None})


def emptying_orders(member: Member, name: str) -> tuple[str, ...]:
    """Return the orders that empty a namespace, or none if they would hit another's records.

    A device only loses its header, as with `cold-start-empty`: zeroing it could take hours.
    """
    orders = []
    for namespace in (n for n in namespaces_of(member.next_settings) if n.name == name):
        for path in (*namespace.files, *namespace.devices):
            volume, below = volume_of(member, path)
            is_device = path in namespace.devices
            claim = member.claims.get(volume)
            content = recorded_contents(claim).get(DEVICE if is_device else path) if claim else None
            if (
                claim is None
                or (below == "." and not is_device)
                or (content and content.namespace != name)
            ):
                return ()
            orders.append(
                f"headerCleanup:{volume}" if is_device else f"deleteFiles:{volume}:{below}"
            )
    return tuple(orders)


def _verdict(situation: Situation, member: Member) -> PatchPod | Cleared | None:
    """Tell a pod whether to start empty, or return None if it is too early to say.

    One that cannot refill is told at once. Any other is told only when its init container runs,
    so that the proof is fresh when it acts on it.
    """
    assert member.pod is not None
    keep = PatchPod(pod=member.ref, annotations={REFILL: KEEP})
    if not (vouched := handed_over(situation, member.name)):
        return keep
    if not (member.pod.init_state.running and situation.picture.replies_current):
        return None
    due = [n for n in to_refill(situation, member) if n in vouched and emptying_orders(member, n)]
    if due and not can_refill_from(situation):
        return None
    if not (
        spare := [name for name in due if not objection_to(situation, _refill(member, [name]))]
    ):
        return keep
    verdict = guard(situation, _refill(member, spare))
    return verdict if isinstance(verdict, Cleared) else None


def _refill(member: Member, names: list[str]) -> Refill:
    orders = tuple(order for name in names for order in emptying_orders(member, name))
    return Refill(pod=member.ref, namespaces=tuple(names), orders=orders)
