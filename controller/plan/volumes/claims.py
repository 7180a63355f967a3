"""The life of a claim: notes while its pod has it, and its release once the pod has left."""

from collections.abc import Iterable, Iterator

from controller.database.config.tree import namespaces_of
from controller.model.cluster import ClaimSpec
from controller.model.image import version_text
from controller.observed.objects import Claim
from controller.plan.safety.guard import guard
from controller.plan.safety.handover import handed_over
from controller.plan.safety.losses import is_spare
from controller.plan.state.claim_notes import (
    CONTENTS,
    DRAINED,
    FILE_SIZES,
    HANDOVER,
    NODE,
    PLACES,
    UNLISTED,
    USED_BY,
    VERSION,
    Content,
    configured_contents,
    encode_contents,
    encode_file_sizes,
    encode_places,
    recorded_contents,
)
from controller.plan.state.local_volumes import is_driven_off, local_claims, node_of
from controller.plan.state.locate import volume_of
from controller.plan.state.members import Member, pod_name_of
from controller.plan.state.situation import Situation
from controller.plan.steps import Chore, Cleared, Decision, PatchClaim, Ref, ReleaseClaims, ref_of
from controller.plan.volumes.cascade import is_owned
from controller.resources import contract
from controller.resources.claims import ARGO_SYNC_OPTIONS, kept_from_argo


def fits(claim: Claim, wanted: ClaimSpec) -> bool:
    """Whether a claim or a claim template is of the wanted kind, whatever its size."""
    same_class = wanted.storage_class in (None, claim.spec.storage_class_name)
    same_access = set(wanted.access_modes) == set(claim.spec.access_modes)
    return same_class and same_access and wanted.block == (claim.spec.volume_mode == "Block")


def note_claims(
    situation: Situation, member: Member, *, applies_edit: bool
) -> Iterator[PatchClaim]:
    """Record who uses each claim and for what. Only an edit that applies makes data outdated."""
    pod, target = member.pod, member.target
    if pod is None or not member.claims:
        return
    if member.departing:  # its server may have started only now
        for claim in (claim for name, claim in member.claims.items() if _is_unlisted(member, name)):
            if not (claim.terminating or claim.state or UNLISTED in claim.metadata.annotations):
                yield PatchClaim(claim=ref_of(claim), annotations={UNLISTED: "true"})
        return
    local, in_use = local_claims(member), None
    if target and member.settings and member.facts and not pod.awaits_orders:
        in_use = configured_contents(member.settings, target.rack.storage)
    for name, claim in member.claims.items():
        if claim.terminating:
            continue
        notes: dict[str, str | None] = {USED_BY: situation.cluster.uid}
        if pod.spec.node_name:
            notes[NODE] = pod.spec.node_name
        if name in local and (node := node_of(situation, claim)):
            notes[DRAINED] = "true" if is_driven_off(member, node) else None
        if in_use is not None and (applies_edit or name in in_use):
            # What it no longer uses is out of date only once the others have taken over.
            dirty = applies_edit and situation.agreement is not None
            before = {
                key: Content(content.namespace, content.dirty or dirty)
                for key, content in recorded_contents(claim).items()
            }
            notes[CONTENTS] = encode_contents({**before, **in_use.get(name, {})})
            notes[PLACES] = encode_places(claim, situation.stores_of(member))
            notes[FILE_SIZES] = encode_file_sizes(member.next_settings) if name in in_use else None
            notes[UNLISTED] = None
            notes[VERSION] = version_text(member.version) or None
        elif _is_unlisted(member, name):
            notes[UNLISTED] = "true"
        changed = {k: v for k, v in notes.items() if claim.metadata.annotations.get(k) != v}
        if changed:
            yield PatchClaim(claim=ref_of(claim), annotations=changed)


def one_patch_per_claim(chores: Iterable[Chore | Cleared]) -> list[Chore | Cleared]:
    """Join our notes on each claim into one write, so that none is stored without the others.

    A new claim that lost its mark as new, but got no owner, would never be deleted. The user's
    metadata stays apart, as the API server may refuse it.
    """
    joined: list[Chore | Cleared] = []
    firsts: dict[Ref, tuple[int, PatchClaim]] = {}
    for chore in chores:
        if not isinstance(chore, PatchClaim) or chore.labels is not None:
            joined.append(chore)
        elif chore.claim not in firsts:
            firsts[chore.claim] = len(joined), chore
            joined.append(chore)
        else:
            index, before = firsts[chore.claim]
            joined[index] = both = PatchClaim(
                claim=chore.claim,
                annotations={**before.annotations, **chore.annotations},
                owned=before.owned if chore.owned is None else chore.owned,
            )
            firsts[chore.claim] = index, both
    return joined


def pruning_chores(situation: Situation) -> Iterator[PatchClaim]:
    """Keep Argo CD from pruning the claims that were made without the annotation for it."""
    for claim in situation.picture.claims.values():
        options = kept_from_argo(claim.metadata.annotations)
        if not claim.terminating and claim.metadata.annotations.get(ARGO_SYNC_OPTIONS) != options:
            yield PatchClaim(claim=ref_of(claim), annotations={ARGO_SYNC_OPTIONS: options})


def _is_unlisted(member: Member, volume: str) -> bool:
    """Whether its server writes to this volume while the claim lists no contents.

    They are listed only once it answers, and while the manifest has its rack.
    """
    started = member.running and member.pod and not member.pod.awaits_orders
    if not started or recorded_contents(member.claims[volume]):
        return False
    paths = (p for n in namespaces_of(member.settings or {}) for p in (*n.files, *n.devices))
    return any(volume_of(member, path)[0] == volume for path in paths)


def abandoned_claims(situation: Situation) -> Iterator[tuple[str, Claim]]:
    """The claims that await release, each with its pod's name.

    A pod left them behind, in this cluster or to servers that it has adopted, or they were made for
    one that is no longer wanted.
    """
    in_place = {claim.metadata.name for m in situation.members for claim in m.claims.values()}
    for name, claim in situation.picture.claims.items():
        if name in in_place or claim.terminating:
            continue
        pod = pod_name_of(situation.cluster, claim)
        used = situation.has_used(claim) or (pod in situation.has_served and not claim.state)
        unwanted = is_owned(situation, claim) and pod not in situation.wanted_pods
        if pod not in situation.picture.pods and (used or unwanted or handed_over(situation, pod)):
            yield pod, claim


def release_claims(situation: Situation) -> Decision | None:
    """Delete abandoned claims with `cascadeDelete`, and mark the rest for a wipe before reuse.

    One that may have a last copy stays as it is, so that its pod can return with its data.
    """
    if situation.agreement is None:
        return None
    delete: list[Ref] = []
    keep: list[Ref] = []
    for pod, claim in abandoned_claims(situation):
        if is_spare(situation, pod):
            doomed = is_owned(situation, claim) and pod not in situation.wanted_pods
            (delete if doomed else keep).append(ref_of(claim))
    if not delete and not keep:
        return None
    return Decision(outcome=guard(situation, ReleaseClaims(delete=tuple(delete), keep=tuple(keep))))


def released_annotations(claim: Claim) -> dict[str, str | None]:
    """For a kept claim. One that was never initialised still needs that, and no wipe."""
    state = contract.NEW if claim.state == contract.NEW else contract.STALE
    return {contract.VOLUME_STATE: state, USED_BY: None, HANDOVER: None}
