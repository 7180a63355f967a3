"""What a stopped server leaves in its pod.

Enterprise's shared memory and an emptyDir outlive a crash, but not the pod.
"""

import hashlib

from controller.plan.durability import volatile_namespaces
from controller.plan.members import Member
from controller.plan.situation import Situation

UNKNOWN_STORAGE = "unknown"


def storage_name(situation: Situation, member: Member) -> str:
    """Stays the same for as long as the pod's data does, even if its config is lost."""
    assert member.pod is not None
    by_claims = _digest(sorted(claim.metadata.uid for claim in member.claims.values()))
    by_run, held = run_name(member), situation.ledger.holders.get(member.name)
    if member.settings is None and held in (by_claims, by_run):
        return held
    return by_claims if member.next_settings and not volatile_namespaces(member) else by_run


def run_name(member: Member) -> str:
    """Changes with each start of its server."""
    assert member.pod is not None
    return _digest([member.pod.instance])


def remnants(situation: Situation, member: Member) -> list[str]:
    """The namespaces of which a pod that is down may still have records."""
    pod = member.pod
    if pod is None or pod.running or pod.terminating or not pod.initialised:
        return []
    return _kept_in_pod(situation, member) if _has_served(situation, member) else []


def track_spares(situation: Situation, holders: dict[str, str]) -> dict[str, str]:
    """The ledger's `spares`, given its new `holders`."""
    # One that joined unseen keeps its entry, so that no later pod of its name is taken for it.
    spares = {
        n: uid for n, uid in situation.ledger.spares.items() if holders.get(n) == UNKNOWN_STORAGE
    }
    for member in situation.members:
        pod, held = member.pod, holders.get(member.name)
        if pod is None or pod.terminating or _names_a_run(member, held):
            continue
        if (member.joined or _has_served(situation, member)) and _kept_in_pod(situation, member):
            spares[member.name] = pod.metadata.uid
    return spares


def _kept_in_pod(situation: Situation, member: Member) -> list[str]:
    return [
        namespace.name
        for namespace in volatile_namespaces(member)
        if situation.cluster.edition.warm_restart or namespace.files or namespace.devices
    ]


def _has_served(situation: Situation, member: Member) -> bool:
    """This very pod has, with any run of its server."""
    assert member.pod is not None
    ledger = situation.ledger
    held = ledger.holders.get(member.name)
    if member.name in ledger.spares:
        return ledger.spares[member.name] == member.pod.metadata.uid
    # It joined unseen. But before the first settling, that is only an earlier cluster's volume.
    return (held == UNKNOWN_STORAGE and ledger.copies > 0) or _names_a_run(member, held)


def _names_a_run(member: Member, held: str | None) -> bool:
    assert member.pod is not None
    return held is not None and held in (_digest([run]) for run in member.pod.instances)


def _digest(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]
