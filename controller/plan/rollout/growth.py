"""Adding pods. Only OrderedReady and the edition's limit pace it, unless it would hide records."""

from collections.abc import Collection, Iterator, Sequence

from msgspec import structs

from controller.database.config.tree import min_cluster_size_of
from controller.observed.objects import Claim
from controller.plan.rollout.trials import begin_trials
from controller.plan.safety.consent import consent_to
from controller.plan.safety.settlement import cannot_settle, eviction_wait, excused_pods, settled
from controller.plan.safety.whole_edit import objection_to_return
from controller.plan.state.claim_notes import ADOPTED, USED_BY
from controller.plan.state.members import Member, member_at, rack_id_of
from controller.plan.state.situation import Situation, names
from controller.plan.state.targets import Target
from controller.plan.steps import (
    PATIENT,
    Chore,
    CreateClaim,
    Decision,
    DeleteUnboundClaim,
    Grow,
    SafeCheck,
    Unsettled,
    Wait,
    ref_of,
)
from controller.plan.volumes.claims import fits
from controller.plan.waits.explain import explained
from controller.resources.contract import STALE


def retired_revisions(situation: Situation, target: Target) -> list[str]:
    """The StatefulSets of this rack's other revisions that still have pods."""
    return [
        name
        for name, live in sorted(situation.picture.sets.items())
        if name not in situation.targets
        and rack_id_of(situation.cluster, live) == target.rack.id
        and situation.of_set(name)
    ]


def grow(situation: Situation, outdated: Collection[str]) -> Decision | None:
    places = _open_places(situation)
    if not places:
        return None
    # A new server would unsettle the rest before the evicted pod is seen off for its refill.
    if wait := eviction_wait(situation):
        return Decision(outcome=structs.replace(wait, changing=True))
    # A volume from an earlier run may hold the only copy of its partitions: never hold it back.
    if situation.cluster.ordered_start and not any(map(_has_kept_data, places)):
        if wait := _ordered_wait(situation, outdated):
            return Decision(outcome=wait)
        places = places[:1]
    return add_pods(situation, places)


def add_pods(situation: Situation, places: Sequence[Member]) -> Decision:
    """Claims are made first, so that they have today's size and the right owner from the start."""
    if leaving := [place for place in places if place.pod and place.departing]:
        message = f"Waiting for {names(leaving)} to stop, before it is added again."
        return Decision(outcome=Wait(reason="PodTerminating", message=message, changing=True))
    for place in places:
        for claim in place.claims.values():
            if claim.terminating:
                message = (
                    f"{place.name} cannot be added until the old claim {claim.metadata.name} is "
                    "gone. If it stays, see which finalizer holds it."
                )
                return Decision(
                    outcome=Wait(reason="ClaimTerminating", message=message, poll=PATIENT)
                )
    for claim in (claim for place in places for claim in _kept_misfits(place)):
        message = (
            f"The kept claim {claim.metadata.name} is of another class or mode than the manifest "
            "asks for. Its data is elsewhere: delete it, or choose another `revision`."
        )
        wait = Wait(reason="ClaimRetained", message=message, poll=PATIENT, held=True)
        return Decision(outcome=wait)
    verdict = consent_to(situation, objection_to_return(situation, places))
    if isinstance(verdict, Wait):
        # Once the nodes have settled, the claim may prove spare.
        may_settle = situation.agreement is None and not cannot_settle(situation)
        return Decision(outcome=Unsettled(changing=True) if may_settle else verdict)
    ledger = structs.replace(situation.ledger, consent=verdict or situation.ledger.consent)
    if chores := tuple(chore for place in places for chore in _claim_chores(place)):
        message = f"Creating the claims of {names(places)}."
        wait = Wait(reason="ScalingUp", message=message, phase="ScalingUp", poll=0, changing=True)
        return Decision(outcome=wait, chores=chores)
    replicas = {place.set_name: place.ordinal + 1 for place in places}
    step = Grow(replicas=replicas, pods=tuple(place.name for place in places))
    # A new revision takes the place of pods that worked, so it must prove itself like a restart.
    revised = {
        place.set_name: place.target.fingerprint
        for place in places
        if place.target and retired_revisions(situation, place.target)
    }
    return Decision(outcome=step, ledger=begin_trials(ledger, revised))


def next_place(situation: Situation, target: Target, offset: int = 0) -> Member:
    name = f"{target.rack.name}-{situation.replicas(target.rack.name) + offset}"
    return member_at(situation.picture, name, target)


def room_for_nodes(situation: Situation) -> int:
    return situation.cluster.edition.max_nodes - len(situation.members)


def _open_places(situation: Situation) -> list[Member]:
    """Ordered so that the racks stay even at every point."""
    places = []
    for target in situation.targets.values():
        old = sum(len(situation.of_set(name)) for name in retired_revisions(situation, target))
        missing = target.rack.size - old - situation.replicas(target.rack.name)
        places += [next_place(situation, target, offset) for offset in range(missing)]
    places.sort(key=lambda place: place.ordinal)
    returning = sum(place.pod is not None for place in places)
    return places[: max(0, room_for_nodes(situation) + returning)]


def _has_kept_data(place: Member) -> bool:
    return any(
        not claim.state and USED_BY in claim.metadata.annotations for claim in place.claims.values()
    )


def _ordered_wait(situation: Situation, outdated: Collection[str]) -> Wait | None:
    present = [member for member in situation.members if not member.departing]
    quorum = max(min_cluster_size_of(target.settings) for target in situation.targets.values())
    if sum(not (member.surplus and member.stuck) for member in present) < quorum:
        return None  # below min-cluster-size no node forms a cluster, or turns ready
    if any(n.lacks_roster for m in present for n in m.namespaces):
        return None  # nor is any stable before the roster, which is to have them all
    factors = [
        n.replication_factor for m in present for n in m.namespaces if n.unavailable_partitions
    ]
    if factors and (len(present) < max(factors) or any(m.surplus and m.stuck for m in present)):
        return None  # nor with fewer pods than copies, or one on the roster that is down and to go
    excused = excused_pods(situation)
    if situation.agreement is not None:
        # What keeps such a pod unready may be just what its restart, which comes later, mends.
        excused.update(member.name for member in situation.running if member.name in outdated)
    unready = [
        member
        for member in present
        if not (member.pod and member.pod.ready_but_for_sidecars) and member.name not in excused
        if not (member.surplus and member.stuck)
    ]
    if not unready:
        return None
    cause: SafeCheck | Wait = settled(situation)
    if isinstance(cause, Wait):
        cause = explained(situation, cause)
        phase = "ScalingUp" if cause.phase == "InProgress" else cause.phase
        return structs.replace(cause, phase=phase, changing=True)
    return Wait(
        reason="PodStarting",
        message=f"Waiting for {names(unready)} to be ready before the next pod is added.",
        phase="ScalingUp",
        poll=1,
        changing=True,
    )


def _kept_misfits(place: Member) -> Iterator[Claim]:
    for volume in place.target.rack.storage.volumes if place.target else ():
        claim = place.claims.get(volume.name)
        stale = claim is not None and claim.bound and claim.state == STALE
        if claim and stale and volume.claim and not fits(claim, volume.claim):
            yield claim


def _claim_chores(place: Member) -> Iterator[Chore]:
    assert place.target is not None
    for volume in place.target.rack.storage.volumes:
        claim = place.claims.get(volume.name)
        if volume.claim is None:
            continue
        if claim is None:
            yield CreateClaim(rack=place.target.rack, volume=volume, pod=place.name)
        elif not (
            claim.bound or fits(claim, volume.claim) or ADOPTED in claim.metadata.annotations
        ):
            version = claim.metadata.resource_version
            yield DeleteUnboundClaim(claim=ref_of(claim), resource_version=version)
