"""The proof on which a restarted pod gives up its disk: the servers that saw it off still run.

A server that stops may lose its last writes, and one that is cut off may take writes that no other
has. So the custody alone, which takes a disk for whole, is not proof enough. A pod's disk is spare
only if the cluster was stable with it as it left, and none of the others has stopped since. That
is noted on its claims, which outlive the cluster's status.
"""

from collections.abc import Iterator, Sequence, Set

import msgspec

from controller.database.config.tree import namespaces_of
from controller.plan.ledger.stores import Cohort
from controller.plan.state.claim_notes import HANDOVER, Handover, recorded_handover
from controller.plan.state.locate import claims_of, exists, on_disks
from controller.plan.state.members import Member
from controller.plan.state.quorum import all_await_quorum
from controller.plan.state.situation import Situation, stable_together
from controller.plan.steps import PatchClaim, ref_of


def handover_notes(situation: Situation, stopped: Sequence[Member]) -> Iterator[PatchClaim]:
    """Yield the notes that the claims of these pods lack, if the cluster is stable with them."""
    if not any(member.claims for member in stopped) or not stable_together(situation.voters):
        return
    leaving = {member.name for member in stopped}
    rest = [m for m in situation.voters if m.name not in leaving and not m.departing]
    for member in stopped:
        spare = [n for n in _on_claims(situation, member) if _survives(situation, n, leaving)]
        handover = Handover(tuple(spare), tuple(sorted(other.run for other in rest)))
        for claim in member.claims.values() if spare and member.joined else ():
            if recorded_handover(claim) != handover and not claim.terminating:
                text = msgspec.json.encode(handover).decode()
                yield PatchClaim(claim=ref_of(claim), annotations={HANDOVER: text})


def handed_over(situation: Situation, pod: str) -> Sequence[str]:
    """Name the namespaces that a pod has left to servers which have all run ever since."""
    found = (recorded_handover(claim) for claim in claims_of(situation.picture, pod))
    if (handover := next(filter(None, found), None)) is None:
        return ()
    staying = {member.name: member.run for member in situation.running if not member.departing}
    holds = pod not in staying and set(staying.values()).issuperset(handover.witnesses)
    return handover.namespaces if holds else ()


def can_refill_from(situation: Situation) -> bool:
    """Whether the running servers form one cluster, or lack only the pods to be allowed to."""
    return situation.formed or all_await_quorum(situation)


def to_refill(situation: Situation, member: Member) -> list[str]:
    """Name the namespaces in which a cold start of this member should not read its claims.

    With one copy it must, even after a handover: it may have served since, while we did not look.
    """
    none_in = situation.ledger.deletes.none_in if situation.ledger.deletes else ()
    return [
        n.name
        for n in namespaces_of(member.next_settings)
        if situation.cluster.refills and n.revives and n.replication_factor > 1
        if n.name not in none_in and on_disks(member, n)
    ]


def cohorts_at_stake(situation: Situation, name: str, pods: Set[str]) -> tuple[Cohort, ...]:
    """Return the cohorts that must survive on the rest if these pods are to start empty.

    An old cohort counts only if they still have one of its stores: a lost disk cannot be emptied.
    """
    held = situation.custody(name)
    theirs = {store for store in held.stores if store.pod in pods}
    kept = {store for store in theirs if exists(situation.picture, store)}
    return tuple(c for c in held.cohorts if c.stores & (theirs if c == held.current else kept))


def _on_claims(situation: Situation, member: Member) -> list[str]:
    """Name its namespaces that a successor could read from its claims, but for consistent ones."""
    if settings := member.next_settings:
        # Also those with `cold-start-empty`, which the successor may lack.
        kept = (n for n in namespaces_of(settings) if on_disks(member, n))
        return [n.name for n in kept if not n.strong_consistency]
    stores = situation.stores_of(member)  # its config is lost, so the custody has to tell
    served = (facts.name for facts in member.namespaces if not facts.strong_consistency)
    return [name for name in served if stores[name].dies_with == "claims"]


def _survives(situation: Situation, name: str, leaving: set[str]) -> bool:
    """Whether the rest have all that these pods have, and get what is written until they stop."""
    left = {store for store in situation.serving(name) if store.pod not in leaving}
    cohorts = cohorts_at_stake(situation, name, leaving)
    writing = [m for m in situation.named(leaving) if not all(n.quiesced for n in m.namespaces)]
    return len(writing) < situation.copies(name) and all(c.survives_on(left) for c in cohorts)
