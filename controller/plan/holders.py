"""Which pods may hold a partition that no running node has.

Nodes settle among themselves however many others are away, so a settled cluster does not prove
that an absent pod's disk is spare. It is, if fewer pods have dropped out than there were copies.
"""

import hashlib

from msgspec import structs

from controller.database.config import namespaces_of
from controller.plan.contents import USED_BY, recorded_contents
from controller.plan.durability import lost_with_pod, volatile_namespaces
from controller.plan.ledger import Ledger
from controller.plan.members import Member, node_id_of
from controller.plan.objects import Claim
from controller.plan.situation import Situation
from controller.resources.contract import STALE

_UNKNOWN_STORAGE = "unknown"


def track_holders(situation: Situation) -> Ledger:
    """The ledger, with `holders`, `copies`, `newcomers` and `alone` brought up to date."""
    ledger = situation.ledger
    present = {
        member.name: _storage_name(member)
        for member in situation.running
        if member.joined and not member.departing
        if not any(namespace.quiesced for namespace in member.namespaces)
    }
    # A pod that we know only by its traces has not dropped out if it turns up.
    suspected = {**_came_and_went(situation), **_inherited(situation), **ledger.holders}
    known = {name: held for name, held in ledger.holders.items() if held != _UNKNOWN_STORAGE}
    holders = {**suspected, **present, **known}
    # A lower factor drops copies at once, whether or not we see the nodes settle on it.
    copies = min([ledger.copies, *ledger.factors.values()])
    alone = {*ledger.alone, *_serving_alone(situation)}
    if situation.agreement is not None and situation.picture.replies_current:
        quiesced = {member.name for member in situation.running} - present.keys()
        lost = [n for n, held in holders.items() if present.get(n) != held and n not in quiesced]
        on_disk = [name for name in lost if name not in present and _claims_of(situation, name)]
        if not on_disk or (len(lost) < copies and alone.isdisjoint(on_disk)):
            served = {n.name for member in situation.running for n in member.namespaces}
            fewest = min((situation.copies(name) for name in served), default=0)
            holders, copies, alone = present, min(fewest, len(present)), set()
    expected = {member.name for member in situation.members} - holders.keys() - present.keys()
    return structs.replace(
        ledger,
        holders=holders,
        copies=copies,
        newcomers=tuple(name for name in ledger.newcomers if name in expected),
        alone=tuple(sorted(alone)),
    )


def dispensable(situation: Situation, pod: str) -> bool:
    """Whether every partition that an absent pod held is on the running nodes too."""
    if situation.agreement is None:
        return False
    return situation.cluster.allow_data_loss or not may_hold_last_copy(situation, pod)


def may_hold_last_copy(situation: Situation, pod: str) -> bool:
    """While a holder is away, even a disk that is out of date may be all that is left."""
    holders = situation.ledger.holders
    if pod in holders:
        return True
    away = holders.keys() - {member.name for member in situation.running}
    filled = (recorded_contents(c) for c in _claims_of(situation, pod) if not c.state)
    return bool(away) and any(filled)


def left_in_pod(situation: Situation, member: Member) -> list[str]:
    """The namespaces whose only copy a stopped server may have left in its pod.

    Enterprise's shared memory and an emptyDir outlive a crash, but not the pod.
    """
    ledger, pod = situation.ledger, member.pod
    if pod is None or member.running or pod.status.phase != "Running":
        return []
    if not _held_in_this_pod(ledger, member):
        return []
    serving = sum(m.joined and _held_in_this_pod(ledger, m) for m in situation.running)
    if len(ledger.holders) - serving < ledger.copies:
        return []
    return [
        namespace.name
        for namespace in volatile_namespaces(member)
        if situation.cluster.edition.warm_restart or namespace.files or namespace.devices
    ]


def _held_in_this_pod(ledger: Ledger, member: Member) -> bool:
    """By this run of its server, or by an earlier one."""
    assert member.pod is not None
    held = ledger.holders.get(member.name)
    runs = (_digest([instance]) for instance in member.pod.instances)
    return held is not None and (held == _storage_name(member) or held in runs)


def _came_and_went(situation: Situation) -> dict[str, str]:
    """New pods that joined while we were not looking. The nodes remember them as alumni."""
    alumni = {node for m in situation.running if m.facts for node in m.facts.departed}
    return {
        member.name: _UNKNOWN_STORAGE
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
        member.name: _UNKNOWN_STORAGE
        for member in situation.members
        for claim in member.claims.values()
        if not claim.state and recorded_contents(claim)
        if member.name not in situation.ledger.newcomers
        or claim.metadata.annotations.get(USED_BY) != situation.cluster.uid
    }


def _serving_alone(situation: Situation) -> list[str]:
    """The one node that serves while the rest are away. What it is sent has no second copy."""
    joined = [member for member in situation.running if member.joined]
    is_alone = len(joined) == 1 and joined[0].facts and joined[0].facts.cluster_size == 1
    return [joined[0].name] if is_alone and situation.ledger.copies > 1 else []


def _claims_of(situation: Situation, pod: str) -> list[Claim]:
    return [claim for name, claim in situation.picture.claims.items() if name.endswith(f"-{pod}")]


def _storage_name(member: Member) -> str:
    """Stays the same for as long as the pod's data does."""
    assert member.pod is not None
    lasting = member.settings is not None and not any(
        lost_with_pod(member, namespace) for namespace in namespaces_of(member.settings)
    )
    parts = (
        sorted(c.metadata.uid for c in member.claims.values()) if lasting else [member.pod.instance]
    )
    return _digest(parts)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]
