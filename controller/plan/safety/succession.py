"""Whether a write of a takeover leaves every pod and every record in place.

Only the first needs a settled cluster. Halfway, no operator repairs anything, so the rest must be
able to go on whatever has become of the servers.
"""

from controller.plan.safety.settlement import settled
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation, names
from controller.plan.steps import PATIENT, SafeCheck, TakeOver, Wait
from controller.resources.contract import FORMAT


def takeover_check(situation: Situation, act: TakeOver) -> SafeCheck | Wait | None:
    """Return what the write must wait for, or else its safe check, if it has one."""
    if cause := _harm(situation, act):
        message = f"The takeover has stopped, as {cause}."
        return Wait(reason="TakeoverRefused", message=message, poll=PATIENT, held=True)
    return settled(situation, whole=True) if act.begins else None


def _harm(situation: Situation, act: TakeOver) -> str:
    members = situation.members
    if users := [m for m in members if act.outdates in _claim_names(m)]:
        return f"the claim {act.outdates} would be wiped, and {names(users)} uses it"
    pods = [m for m in situation.of_set(act.swaps) if m.pod and not m.pod.terminating]
    if surplus := [member for member in pods if member.ordinal >= act.replicas]:
        return (
            f"a StatefulSet {act.swaps} of {act.replicas} replicas would delete {names(surplus)}. "
            "Scale it back, if it was scaled by hand"
        )
    if unlabelled := [m for m in (members if act.ends else pods) if _lacks_our_labels(m)]:
        return f"no StatefulSet of ours would adopt {names(unlabelled)}"
    if act.ends and (strays := [m for m in members if not _has_our_set(m)]):
        return f"{names(strays)} would be left without a StatefulSet of ours"
    return ""


def _claim_names(member: Member) -> set[str]:
    return {claim.metadata.name for claim in member.claims.values()}


def _lacks_our_labels(member: Member) -> bool:
    return member.pod is not None and not member.pod.metadata.labels.cluster


def _has_our_set(member: Member) -> bool:
    return member.set is not None and FORMAT in member.set.metadata.annotations
