"""Growing claims in place. It is finished when the server sees the room."""

import math
from collections.abc import Iterator

from controller.model.cluster import ClaimSpec
from controller.observed.objects import Claim
from controller.observed.pods import RESIZE_NUDGE, Condition, Pod
from controller.plan.state.claim_notes import DEVICE, configured_contents, recorded_contents
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.steps import PATIENT, Chore, ExpandClaim, PatchClaim, PatchPod, Wait, ref_of

# REQUESTED while a device grows. Then `<server instance> <unix time>`, as we saw it grown, until
# a later server runs. The time is dropped once it has shown a second pod to be too old.
RESIZE = "acko.io/resize"
REQUESTED = "requested"
# `<size> <unix time> <message>`, when the API server refused that size.
RESIZE_REFUSED = "acko.io/resize-refused"
RETRY_SECONDS = 60


def expansion_chores(situation: Situation, member: Member) -> Iterator[Chore]:
    """These need no healthy pod: a full disk may be why it crashes."""
    for claim, wanted in _wanted_claims(member):
        annotations = claim.metadata.annotations
        if claim.spec.resources.requests.size < wanted.size_bytes:
            refusal = _refusal(claim, wanted)
            if refusal is None or situation.picture.now - refusal[0] >= RETRY_SECONDS:
                yield ExpandClaim(claim=ref_of(claim), size=wanted.size)
            continue
        if RESIZE_REFUSED in annotations:
            yield PatchClaim(claim=ref_of(claim), annotations={RESIZE_REFUSED: None})
        state, pod = annotations.get(RESIZE), member.pod
        if state == REQUESTED and not _too_small(claim, wanted):
            instance = pod.instance if pod and pod.running else "none"
            seen = f"{instance} {math.ceil(situation.picture.now)}"
            if not _is_device(member, claim):
                yield PatchClaim(claim=ref_of(claim), annotations={RESIZE: None})
            elif not _is_unmet(claim):  # one that was reverted may yet be met, and wanted again
                yield PatchClaim(claim=ref_of(claim), annotations={RESIZE: seen})
        elif state not in (None, REQUESTED) and pod and pod.running:
            if not _predates(pod, claim):
                yield PatchClaim(claim=ref_of(claim), annotations={RESIZE: None})
            elif annotations[RESIZE].partition("/")[0] != pod.metadata.uid:
                # The time counts only once, or a node whose clock lags would restart on and on.
                yield PatchClaim(claim=ref_of(claim), annotations={RESIZE: pod.instance})
    pending = [c for c in map(_awaits_kubelet, member.claims.values()) if c]
    if pending and member.pod:
        nudge = str(int(max(condition.since for condition in pending)))
        if member.pod.metadata.annotations.resize_nudge != nudge:
            yield PatchPod(pod=member.ref, annotations={RESIZE_NUDGE: nudge})


def resize_needs_restart(situation: Situation, member: Member) -> bool:
    """A server reads a device's size at start, and some drivers grow a file system only then."""
    pod, picture = member.pod, situation.picture
    if pod is None:
        return False
    if pod.running and any(_predates(pod, claim) for claim in member.claims.values()):
        return True
    # A deleted claim cannot grow, and only the pod's successor gets another.
    if pod.running and any(_too_small(*pair) for pair in _wanted_claims(member, deleted=True)):
        return True
    # Growth that was reverted can wait for some other restart.
    pending = (_awaits_kubelet(c) for c, wanted in _wanted_claims(member) if _too_small(c, wanted))
    overdue = picture.now - picture.policy.resize_grace
    return any(each and pod.created <= each.since < overdue for each in pending)


def expansion_wait(situation: Situation, *, storage_only: bool = False) -> Wait | None:
    """With `storage_only`, a claim that only awaits its pod's kubelet counts as grown."""
    claims = [pair for member in situation.members for pair in _wanted_claims(member)]
    for claim, wanted in claims:
        if cause := _failure(claim, wanted):
            return Wait(
                reason="ExpansionRefused",
                message=f"The claim {claim.metadata.name} cannot grow to {wanted.size}: {cause}. "
                "Allow expansion in its storage class, revert the size, or change the rack's "
                "`revision` to move to new volumes.",
                poll=PATIENT,
                held=True,
                awaits_claims=True,
            )
    for claim, wanted in claims:
        small = claim.spec.resources.requests.size < wanted.size_bytes or _too_small(claim, wanted)
        if storage_only:
            small = small and not _awaits_kubelet(claim)
        unseen = RESIZE in claim.metadata.annotations and not _is_unmet(claim)
        if small or (unseen and not storage_only):
            return Wait(
                reason="ExpandingVolumes",
                message=f"Waiting for the claim {claim.metadata.name} to grow to {wanted.size}. "
                f"If that takes long, see `kubectl describe pvc {claim.metadata.name}`.",
                poll=PATIENT,
                awaits_claims=True,
            )
    return None


def _wanted_claims(member: Member, *, deleted: bool = False) -> Iterator[tuple[Claim, ClaimSpec]]:
    if member.target is None or member.surplus:
        return
    for volume in member.target.rack.storage.volumes:
        claim = member.claims.get(volume.name)
        if (
            volume.claim
            and claim
            and claim.status.phase == "Bound"
            and claim.terminating == deleted
        ):
            yield claim, volume.claim


def _predates(pod: Pod, claim: Claim) -> bool:
    """Whether its server started before the device grew, which Kubernetes may report only later."""
    instance, _, at = claim.metadata.annotations.get(RESIZE, "").partition(" ")
    return instance == pod.instance or (at.isdecimal() and pod.server_started < int(at))


def _is_device(member: Member, claim: Claim) -> bool:
    """A claim that was made anew has no notes until its server has joined."""
    assert member.target is not None
    in_use = configured_contents(member.next_settings, member.target.rack.storage)
    volume = next(name for name, own in member.claims.items() if own is claim)
    return DEVICE in recorded_contents(claim) or DEVICE in in_use.get(volume, {})


def _too_small(claim: Claim, wanted: ClaimSpec) -> bool:
    return claim.status.capacity.size < wanted.size_bytes


def _is_unmet(claim: Claim) -> bool:
    return claim.status.capacity.size < claim.spec.resources.requests.size


def _awaits_kubelet(claim: Claim) -> Condition | None:
    for condition in claim.status.conditions:
        if condition.type == "FileSystemResizePending" and condition.status == "True":
            return condition
    return None


def _refusal(claim: Claim, wanted: ClaimSpec) -> tuple[int, str] | None:
    size, _, rest = claim.metadata.annotations.get(RESIZE_REFUSED, "").partition(" ")
    at, _, message = rest.partition(" ")
    return (int(at), message) if size == wanted.size and at.isdecimal() else None


def _failure(claim: Claim, wanted: ClaimSpec) -> str:
    if claim.status.capacity.size >= wanted.size_bytes:
        return ""
    if claim.spec.resources.requests.size < wanted.size_bytes:
        refusal = _refusal(claim, wanted)
        return refusal[1] if refusal else ""
    state = claim.status.allocated_resource_statuses.get("storage", "")
    if state.endswith(("Infeasible", "Failed")):
        errors = (c.message for c in claim.status.conditions if c.type.endswith("ResizeError"))
        return next(errors, "") or f"the storage driver reports {state}"
    return ""
