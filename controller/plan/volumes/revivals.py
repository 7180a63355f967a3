"""Whether a server that has just started has read old disks, and with them deleted records."""

from collections.abc import Iterator, Mapping
from posixpath import basename
from typing import Literal

from msgspec import structs

from controller.database.config.tree import Namespace, namespaces_of
from controller.plan.ledger.entries import Revival
from controller.plan.ledger.stores import Custody, short_uid
from controller.plan.safety.evidence import starting_custody
from controller.plan.state.claim_notes import DEVICE, PLACES, recorded_contents
from controller.plan.state.local_volumes import has_records_on_host
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.volumes.refill import emptying_orders
from controller.resources.contract import ASK


def reviving_namespaces(situation: Situation) -> set[str]:
    """Name those whose old disks a server would read, on any config that a pod may have had."""
    maps = situation.picture.config_maps.values()
    configs = (config for each in maps for config in each.settings.values())
    return {n.name for config in configs for n in namespaces_of(config) if n.revives}


def revivals_by(situation: Situation, member: Member) -> Mapping[str, Revival]:
    """Find the namespaces in which a server that has just started has read its old disks."""
    return {
        n.name: Revival(
            pod=member.name, at=int(situation.picture.now), cause=_cause(situation, member, n)
        )
        for n in namespaces_on_disks(situation, member)
        if n.revives and _has_read_old_disks(situation, member, n.name)
        if not _has_found_nothing(situation, member, n.name)
    }


def _has_found_nothing(situation: Situation, member: Member, name: str) -> bool:
    """Whether its server has no record in a namespace, and can have passed none on to another."""
    reached = situation.served.get(name, ()) if member.joined else member.namespaces
    return bool(member.facts) and not any(n.objects for n in reached if n.name == name)


def _has_read_old_disks(situation: Situation, member: Member, name: str) -> bool:
    pod = member.pod
    assert pod is not None
    orders = emptying_orders(member, name)
    if pod.restarted_warm or (orders and not pod.restarts and set(orders) <= set(pod.emptied_by)):
        return False
    if has_reloaded(situation, member, name):
        return True
    present = situation.stores_of(member).get(name)
    held = starting_custody(situation).get(name, Custody())
    earlier = [store for store in held.stores if store.pod == member.name]
    if present is None or present.dies_with != "claims":
        return bool(pod.restarts or (earlier and has_records_on_host(member)))
    if any(store.goes_on_in(present) for store in earlier):
        return True
    # One with `cold-start-empty` fills its claims too, and a moved file may be back on an old one.
    if not earlier and pod.metadata.annotations.volume_orders:
        return False  # a pod that is added has its claims wiped
    found = (n for n in namespaces_of(member.next_settings) if n.name == name)
    # By their names alone, as the mount may have moved too.
    opened = {DEVICE, *(basename(path) for namespace in found for path in namespace.files)}
    return any(
        content.namespace == name and basename(key) in opened
        for claim in member.claims.values()
        if short_uid(claim) in present.carriers
        if PLACES in claim.metadata.annotations  # a server has answered on it
        for key, content in recorded_contents(claim).items()
    )


def has_reloaded(situation: Situation, member: Member, name: str) -> bool:
    """Whether its records may be those of an earlier server, seen by us or not.

    A pod with which the nodes have never settled has them from nowhere else if it has yet to join.
    If no operator saw it start, it is not the pod for which its claims were prepared.
    """
    if (pod := member.pod) is None or pod.restarted_warm:
        return False
    held = situation.custody(name)
    stranger = not held.current.copies or all(store.pod != member.name for store in held.stores)
    unanswered = pod.metadata.annotations.refill == ASK
    successor = unanswered and not any(claim.state for claim in member.claims.values())
    if not (pod.restarts or (stranger and (successor or not member.joined))):
        return False
    on_disks = any(n.name == name and n.revives for n in namespaces_on_disks(situation, member))
    return on_disks and any(n.name == name and n.objects for n in member.namespaces)


def _cause(
    situation: Situation, member: Member, namespace: Namespace
) -> Literal["one copy", "speed", "no claim", "no proof"]:
    if min(namespace.replication_factor, len(situation.members)) < 2:
        return "one copy"
    if has_records_on_host(member):
        return "no claim"
    return "no proof" if situation.cluster.refills else "speed"


def namespaces_on_disks(situation: Situation, member: Member) -> Iterator[Namespace]:
    """Yield its namespaces on disks. With its config lost, those of the manifest stand in."""
    served = {facts.name for facts in member.namespaces}
    is_known = member.settings and not (member.pod and member.pod.may_miss_mend)
    for n in namespaces_of(member.next_settings or situation.cluster.racks[0].config):
        if (n.files or n.devices) and (
            member.next_settings or not member.facts or n.name in served
        ):
            yield n if is_known else structs.replace(n, cold_start_empty=False)
