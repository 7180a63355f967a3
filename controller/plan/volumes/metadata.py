"""Labels and annotations of the manifest, for claims that exist already."""

from collections.abc import Iterator, Mapping

from controller.plan.state.members import Member
from controller.plan.steps import PatchClaim, ref_of
from controller.resources.claims import ARGO_SYNC_OPTIONS, kept_from_argo

# Our notes decide when a volume is wiped, and Kubernetes refuses a change to some of its own.
_NOT_THE_USERS = (
    "acko.io/",
    "volume.beta.kubernetes.io/",
    "volume.kubernetes.io/",
    "pv.kubernetes.io/",
)


def metadata_chores(member: Member) -> Iterator[PatchClaim]:
    """Add what a member's claims lack. Nothing is removed, since others may have put it there."""
    for volume in member.target.rack.storage.volumes if member.target else ():
        claim = member.claims.get(volume.name)
        if claim is None or claim.terminating or volume.claim is None:
            continue
        stated = dict(volume.claim.metadata.annotations)
        if ARGO_SYNC_OPTIONS in stated:
            stated[ARGO_SYNC_OPTIONS] = kept_from_argo(stated)
        annotations = _lacking(stated, claim.metadata.annotations)
        labels = _lacking(volume.claim.metadata.labels, claim.metadata.labels)
        if labels or annotations:
            yield PatchClaim(claim=ref_of(claim), annotations=annotations, labels=labels)


def _lacking(stated: Mapping[str, str], live: Mapping[str, str]) -> dict[str, str]:
    return {
        key: value
        for key, value in stated.items()
        if live.get(key) != value and not key.startswith(_NOT_THE_USERS)
    }
