"""`cascadeDelete` is an owner reference, so it holds after the rack has left the manifest."""

from collections.abc import Iterator

from controller.observed.objects import Claim
from controller.plan.state.claim_notes import ADOPTED, CONTENTS, NODE, USED_BY
from controller.plan.state.members import pod_name_of, split_pod_name
from controller.plan.state.situation import Situation
from controller.plan.steps import PatchClaim, ref_of
from controller.resources import contract


def is_owned(situation: Situation, claim: Claim) -> bool:
    return any(owner.uid == situation.cluster.uid for owner in claim.metadata.owner_references)


def cascade_chores(situation: Situation, *, applies_edit: bool) -> Iterator[PatchClaim]:
    """Turning it off never waits, for an edit or for a pod: the cluster may be deleted next."""
    for claim in situation.picture.claims.values():
        pod = pod_name_of(situation.cluster, claim)
        asked = None if claim.terminating else _asked(situation, claim, pod)
        if asked is None or asked == is_owned(situation, claim):
            continue
        # A StatefulSet makes claims with no owner, and their pod may go before we have seen it.
        ours = pod in situation.picture.pods or _is_unused(claim)
        if not asked or (ours and (applies_edit or _follows_siblings(situation, claim, pod))):
            yield PatchClaim(claim=ref_of(claim), annotations={}, owned=asked)


def _asked(situation: Situation, claim: Claim, pod: str) -> bool | None:
    """A rack that has left cannot say. For a claim that it never used, the others may agree."""
    own = situation.targets.get(split_pod_name(pod)[0])
    if own is None and not _is_unused(claim):
        return None
    name = claim.metadata.name.removesuffix(f"-{pod}")
    said = {
        volume.cascade_delete
        for target in ([own] if own else situation.targets.values())
        for volume in target.rack.storage.volumes
        if volume.name == name
    }
    return said.pop() if len(said) == 1 else None


def _follows_siblings(situation: Situation, claim: Claim, pod: str) -> bool:
    """Whether it is new, and the volume's other claims show that `cascadeDelete` is in force.

    If all are new there is none to go by, and its rack may be gone once the edit applies.
    """
    if not _is_unused(claim):
        return False
    volume, claims = claim.metadata.name.removesuffix(pod), situation.picture.claims.items()
    siblings = [c for name, c in claims if name == volume + pod_name_of(situation.cluster, c)]
    in_force = any(is_owned(situation, sibling) for sibling in siblings)
    return in_force or all(map(_is_unused, siblings))


def _is_unused(claim: Claim) -> bool:
    noted = claim.metadata.annotations.keys() & {USED_BY, NODE, ADOPTED, CONTENTS}
    return not noted and claim.state == contract.NEW
