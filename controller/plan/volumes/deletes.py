"""Follows whether a namespace's disks may hold deleted records, and when a server has read them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Literal

from msgspec import structs

from controller.database.config.tree import Namespace, namespaces_of
from controller.plan.ledger.entries import DeleteWatch, Ledger, Revival
from controller.plan.ledger.stores import Custody, short_uid
from controller.plan.safety.batches import copies_are_on_other_racks
from controller.plan.safety.evidence import starting_custody
from controller.plan.state.claim_notes import (
    ADOPTED,
    UNLISTED,
    USED_BY,
    live_contents,
    recorded_contents,
)
from controller.plan.state.local_volumes import has_records_on_host
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.volumes.refill import emptying_orders
from controller.resources.contract import ASK


def track_deletes(situation: Situation, ledger: Ledger) -> Ledger:
    """Return the ledger, which has today's factors, with its watch and its revivals up to date."""
    before = ledger.deletes or DeleteWatch()
    on_disks = [member for member in situation.running if any(_on_disks(situation, member))]
    wanted = situation.wanted_on_disks
    if not (on_disks or wanted):
        return structs.replace(ledger, deletes=None, revivals={})
    known = (
        before.runs
        if ledger.deletes
        else [m.run for m in on_disks if _is_no_news(situation.ledger, m)]
    )
    watched = [m for m in on_disks if _may_have_read(situation, m) or m.run in known]
    ended = _ended_unseen(situation, before)
    ledger_lost = bool(situation.picture.sets) and not situation.ledger.factors
    unanswered = {m.name for m in on_disks} - {m.name for m in watched}
    unwatched = [m for m in situation.members if not m.running or m.name in unanswered]
    vacancies = tuple(short_uid(m.pod) if m.pod else m.name for m in unwatched)
    unseen = ended or bool(before.vacancies) or (ledger_lost and bool(vacancies))
    # The same pods as at the last look, and none has started since.
    idle = vacancies == before.vacancies and all(m.pod and not m.pod.has_started for m in unwatched)
    watch = DeleteWatch(
        none_in=() if ended else tuple(_undeleted(situation, before, ledger.factors)),
        vacancies=vacancies if unseen else (),
        runs=tuple(member.run for member in watched),
        leaving=tuple(
            m.run for m in watched if m.departing and (m.facts or m.run in before.leaving)
        ),
        outside=tuple(
            m.run for m in watched if not m.joined and (m.facts or m.run in before.outside)
        ),
    )
    revivals = {name: last for name, last in ledger.revivals.items() if name in ledger.factors}
    if situation.picture.resumed and unseen and (ended or not idle):
        possible = Revival(at=int(situation.picture.now), cause="unwatched")
        # Not renewed, or an operator that keeps crashing would never get past this write.
        told = {name for name, last in revivals.items() if last.cause == "unwatched"}
        revivals |= {n.name: possible for n in wanted if n.revives and n.name not in told}
    for member in watched:
        if member.run not in known:
            revivals |= _revivals(situation, member, watch.none_in)
    return structs.replace(ledger, deletes=watch, revivals=revivals)


def about_to_stop(situation: Situation, ledger: Ledger, pods: Collection[str]) -> Ledger:
    """Note that these servers do not end unseen, since we ask them just before we stop them."""
    if ledger.deletes is None:
        return ledger
    stopping = [m for m in situation.running if m.name in pods or m.departing]
    runs = {member.run for member in stopping if member.name in pods}
    leaving = tuple(run for run in ledger.deletes.runs if run in {*runs, *ledger.deletes.leaving})
    none_in = tuple(n for n in ledger.deletes.none_in if _stays_watched(situation, stopping, n))
    watch = structs.replace(ledger.deletes, none_in=none_in, leaving=leaving)
    return structs.replace(ledger, deletes=watch)


def _stays_watched(situation: Situation, stopping: Sequence[Member], name: str) -> bool:
    """Whether a server that stays counts any delete that these take in their last moments."""
    found = (facts for member in stopping if member.joined for facts in member.namespaces)
    having = sum(facts.name == name for facts in found)
    return having < max(1, situation.copies(name)) or copies_are_on_other_racks(
        situation, stopping, {name}
    )


def _is_no_news(ledger: Ledger, member: Member) -> bool:
    """Whether its server's start was for an earlier ledger, or an earlier release, to tell of."""
    pod = member.pod
    assert pod is not None
    was_tended = pod.metadata.annotations.eviction_hints is not None
    was_tended &= not pod.restarts or pod.restarted_warm
    return pod.ready_but_for_sidecars and (was_tended or pod.inherited or bool(ledger.format_1))


def _ended_unseen(situation: Situation, before: DeleteWatch) -> bool:
    """Whether a server has ended that we did not ask as it was about to."""
    accounted_for = {*before.leaving, *(member.run for member in situation.running)}
    if not situation.picture.resumed:  # or else those outside have had any time to join
        return not accounted_for.union(before.outside).issuperset(before.runs)
    return not accounted_for.issuperset(before.runs) or any(
        _had_predecessor(situation, member) for member in situation.members
    )


def _had_predecessor(situation: Situation, member: Member) -> bool:
    """Whether a server has been on its claims, though no pod of its name was seen to join."""
    pod = member.pod
    is_new = pod is None or not (
        pod.has_started
        or pod.metadata.annotations.volume_orders
        or pod.metadata.annotations.refill != ASK
    )
    return (is_new and member.name in situation.ledger.newcomers) and any(
        UNLISTED in claim.metadata.annotations or live_contents(claim)
        for claim in member.claims.values()
        if claim.metadata.annotations.get(USED_BY) == situation.cluster.uid
    )


def _may_have_read(situation: Situation, member: Member) -> bool:
    """Whether its server may have read its disks, and may join and end before we look again.

    An answer shows that. Without claims we do not wait for one, as the traces go with the pod.
    """
    pod = member.pod
    restarted = pod and pod.restarts and not pod.restarted_warm and not member.claims
    return bool(member.facts or (restarted and member.name in situation.has_served))


def _undeleted(situation: Situation, before: DeleteWatch, names: Collection[str]) -> Iterator[str]:
    """Name the namespaces that we have watched since they were made, and seen no delete in."""
    claims = situation.picture.claims.values()
    if any(ADOPTED in c.metadata.annotations for c in claims):
        return
    departing = [member for member in situation.running if member.departing]
    for name in sorted(names):
        doubtful = any(facts.has_deleted for facts in situation.served.get(name, ()))
        doubtful |= any(
            _has_reloaded(situation, m, name) for m in situation.running if m.run not in before.runs
        )
        doubtful |= not _stays_watched(situation, departing, name)
        if not doubtful and (name in before.none_in or _is_new(situation, name)):
            yield name


def _is_new(situation: Situation, name: str) -> bool:
    if name in situation.ledger.factors or starting_custody(situation).get(name, Custody()).stores:
        return False
    return not any(
        UNLISTED in claim.metadata.annotations
        or any(content.namespace == name for content in recorded_contents(claim).values())
        for claim in situation.picture.claims.values()
        if not claim.state
    )


def _revivals(
    situation: Situation, member: Member, spared: Collection[str]
) -> Mapping[str, Revival]:
    """Find the namespaces in which a server that has just started has read its old disks."""
    return {
        n.name: Revival(
            pod=member.name, at=int(situation.picture.now), cause=_cause(situation, member, n)
        )
        for n in _on_disks(situation, member)
        if n.revives and n.name not in spared and _has_read_old_disks(situation, member, n.name)
        if not _is_empty(situation, n.name)
    }


def _is_empty(situation: Situation, name: str) -> bool:
    """Whether every running server says that it has no record in a namespace."""
    answer = all(member.facts for member in situation.running)
    return answer and not any(facts.objects for facts in situation.served.get(name, ()))


def _has_read_old_disks(situation: Situation, member: Member, name: str) -> bool:
    pod = member.pod
    assert pod is not None
    orders = emptying_orders(member, name)
    if pod.restarted_warm or (orders and not pod.restarts and set(orders) <= set(pod.emptied_by)):
        return False
    if _has_reloaded(situation, member, name):
        return True
    present = situation.stores_of(member).get(name)
    held = starting_custody(situation).get(name, Custody())
    earlier = [store for store in held.stores if store.pod == member.name]
    if present is None or present.dies_with != "claims":
        return bool(pod.restarts or (earlier and has_records_on_host(member)))
    # A server with `cold-start-empty` fills its claims too, though its store dies with it.
    contents = (c for claim in member.claims.values() for c in recorded_contents(claim).values())
    filled = any(content.namespace == name for content in contents)
    return any(s.goes_on_in(present) or (filled and s.dies_with != "claims") for s in earlier)


def _has_reloaded(situation: Situation, member: Member, name: str) -> bool:
    """Whether its records may be those of an earlier server, seen by us or not.

    A pod of which the custody knows nothing has them from nowhere else if it has yet to join. If no
    operator saw it start, it is not the pod for which its claims were prepared.
    """
    if (pod := member.pod) is None or pod.restarted_warm:
        return False
    held = situation.ledger.custody.get(name, Custody())
    stranger = all(store.pod != member.name for store in held.stores)
    unanswered = pod.metadata.annotations.refill == ASK
    successor = unanswered and not any(claim.state for claim in member.claims.values())
    if not (pod.restarts or (stranger and (successor or not member.joined))):
        return False
    on_disks = any(n.name == name and n.revives for n in _on_disks(situation, member))
    return on_disks and any(n.name == name and n.objects for n in member.namespaces)


def _cause(
    situation: Situation, member: Member, namespace: Namespace
) -> Literal["one copy", "speed", "no claim", "no proof"]:
    if min(namespace.replication_factor, len(situation.members)) < 2:
        return "one copy"
    if has_records_on_host(member):
        return "no claim"
    return "no proof" if situation.cluster.refills else "speed"


def _on_disks(situation: Situation, member: Member) -> Iterator[Namespace]:
    """Yield its namespaces on disks. With its config lost, those of the manifest stand in."""
    served = {facts.name for facts in member.namespaces}
    is_known = member.settings and not (member.pod and member.pod.may_miss_mend)
    for n in namespaces_of(member.next_settings or situation.cluster.racks[0].config):
        if (n.files or n.devices) and (
            member.next_settings or not member.facts or n.name in served
        ):
            yield n if is_known else structs.replace(n, cold_start_empty=False)
