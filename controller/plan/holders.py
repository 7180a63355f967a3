"""Which pods may hold a partition that no running node has.

Nodes settle among themselves however many others are away, so a settled cluster does not prove
that an absent pod's disk is spare. It is, if fewer pods have dropped out than there were copies.
"""

from collections.abc import Iterator

from msgspec import structs

from controller.database.config import namespaces_of
from controller.plan.contents import USED_BY, recorded_contents
from controller.plan.ledger import Ledger
from controller.plan.lone_servers import serving_alone, track_runs
from controller.plan.members import Member, node_id_of
from controller.plan.objects import Claim
from controller.plan.remnants import UNKNOWN_STORAGE, remnants, storage_name, track_spares
from controller.plan.situation import Situation
from controller.resources.contract import STALE


def track_holders(situation: Situation) -> Ledger:
    """The ledger, with all that it says of who holds partitions brought up to date."""
    ledger = situation.ledger
    present = {
        member.name: storage_name(situation, member)
        for member in situation.running
        if member.joined and not member.departing
        if not any(namespace.quiesced for namespace in member.namespaces)
    }
    # A pod that we know only by its traces has not dropped out if it turns up.
    unseen = _came_and_went(situation)
    suspected = {**unseen, **_inherited(situation), **ledger.holders}
    known = {name: held for name, held in ledger.holders.items() if held != UNKNOWN_STORAGE}
    holders = {**suspected, **present, **known}
    copies = min([ledger.copies, *_lower_factors(situation)])
    alone = {*ledger.alone, *serving_alone(situation)}
    # `remnants` goes by the ledger, so it cannot speak for a pod that is not yet in there.
    informed = situation.picture.replies_current and unseen.keys() <= ledger.holders.keys()
    if situation.agreement is not None and informed:
        quiesced = {member.name for member in situation.running} - present.keys()
        lost = [n for n, held in holders.items() if present.get(n) != held and n not in quiesced]
        on_disk = [name for name in lost if name not in present and _claims_of(situation, name)]
        away = on_disk + [m.name for m in situation.members if remnants(situation, m)]
        if not away or (len(lost) < copies and alone.isdisjoint(away)):
            fewest = min(map(situation.copies, situation.served), default=0)
            holders, copies, alone = present, min(fewest, len(present)), set()
    expected = {member.name for member in situation.members} - holders.keys() - present.keys()
    return structs.replace(
        ledger,
        holders=holders,
        spares=track_spares(situation, holders),
        copies=copies,
        newcomers=tuple(name for name in ledger.newcomers if name in expected),
        alone=tuple(sorted(alone)),
        runs=track_runs(situation),
    )


def dispensable(situation: Situation, pod: str) -> bool:
    """Whether every partition that an absent pod held is on the running nodes too."""
    if situation.agreement is None:
        return False
    return situation.cluster.allow_data_loss or not may_hold_last_copy(situation, pod)


def may_hold_last_copy(situation: Situation, pod: str) -> bool:
    """While a holder is away, even a disk that is out of date may be all that is left."""
    holders = situation.ledger.holders
    if pod in holders or any(
        m.name == pod and left_in_pod(situation, m) for m in situation.members
    ):
        return True
    away = holders.keys() - {member.name for member in situation.running}
    filled = (recorded_contents(c) for c in _claims_of(situation, pod) if not c.state)
    return bool(away) and any(filled)


def left_in_pod(situation: Situation, member: Member) -> list[str]:
    """The namespaces whose only copy a stopped server may have left in its pod."""
    ledger, left = situation.ledger, remnants(situation, member)
    if not left:
        return []
    serving = sum(
        other.joined
        and not other.departing
        and ledger.holders.get(other.name) == storage_name(situation, other)
        for other in situation.running
    )
    is_spare = len(ledger.holders) - serving < ledger.copies and member.name not in ledger.alone
    return [] if is_spare else left


def _lower_factors(situation: Situation) -> Iterator[int]:
    """They drop copies at once, whether or not we see the nodes settle on them.

    A new namespace has none to drop until some pod starts with it.
    """
    for name, factor in situation.ledger.factors.items():
        settings = (member.next_settings for member in situation.members)
        started = (namespace.name for each in settings for namespace in namespaces_of(each))
        if factor < situation.ledger.copies and (name in situation.served or name in started):
            yield factor


def _came_and_went(situation: Situation) -> dict[str, str]:
    """New pods that joined while we were not looking. The nodes remember them as alumni."""
    if not situation.picture.replies_current:
        return {}  # they may since have been told to forget a namesake
    alumni = {node for m in situation.running if m.facts for node in m.facts.departed}
    return {
        member.name: UNKNOWN_STORAGE
        for member in situation.members
        if member.name in situation.ledger.newcomers and member.set is not None
        if node_id_of(situation.cluster, member.set, member.ordinal) in alumni
        # No server has run on a claim that awaits its wipe: the alumnus is an earlier pod.
        if not any(claim.state == STALE for claim in member.claims.values())
    }


def _inherited(situation: Situation) -> dict[str, str]:
    """Pods on volumes that were filled before this ledger began, as in a cluster made anew."""
    if situation.ledger.copies:
        return {}
    return {
        member.name: UNKNOWN_STORAGE
        for member in situation.members
        for claim in member.claims.values()
        if not claim.state and recorded_contents(claim)
        if member.name not in situation.ledger.newcomers
        or claim.metadata.annotations.get(USED_BY) != situation.cluster.uid
    }


def _claims_of(situation: Situation, pod: str) -> list[Claim]:
    return [claim for name, claim in situation.picture.claims.items() if name.endswith(f"-{pod}")]
