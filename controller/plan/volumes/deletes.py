"""Follows whether a namespace's disks may hold deleted records, and who may have read them."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec import structs

from controller.plan.ledger.entries import DeleteWatch, Ledger, Revival
from controller.plan.ledger.stores import Custody, short_uid
from controller.plan.safety.batches import copies_are_on_other_racks
from controller.plan.safety.evidence import starting_custody
from controller.plan.state.claim_notes import (
    ADOPTED,
    UNLISTED,
    live_contents,
    recorded_contents,
)
from controller.plan.state.members import Member
from controller.plan.state.situation import Situation
from controller.plan.volumes.revivals import (
    has_reloaded,
    namespaces_on_disks,
    revivals_by,
    reviving_namespaces,
)
from controller.resources.contract import ASK

_RENEWAL_SECONDS = 60


def track_deletes(situation: Situation, ledger: Ledger) -> Ledger:
    """Return the ledger, which has today's factors, with its watch and its revivals up to date."""
    on_disks = [m for m in situation.running if any(namespaces_on_disks(situation, m))]
    if not (on_disks or situation.wanted_on_disks):
        return structs.replace(ledger, deletes=None, revivals={})
    before = ledger.deletes or DeleteWatch()
    no_news = (m.run for m in on_disks if _is_no_news(situation.ledger, m))
    known = before.runs if ledger.deletes else tuple(no_news)
    watched = [m for m in on_disks if _may_have_read(situation, m) or m.run in known]
    unanswered = {m.name for m in on_disks} - {m.name for m in watched}
    vacant = [m for m in situation.members if not m.running or m.name in unanswered]
    ended = _ended_unseen(situation, before) or _had_time_for_another(situation)
    watch = _watch_of(watched, before)
    if not ended:
        none_in = tuple(_undeleted(situation, before, ledger))
        watch = structs.replace(watch, none_in=none_in)

    revivals = {name: last for name, last in ledger.revivals.items() if name in ledger.factors}
    ledger_lost = bool(situation.picture.sets) and not situation.ledger.factors
    # With no ledger, only an open budget shows that no pod was on its way at the last look.
    unsure = ledger_lost and situation.budget_shut and not any(m.inherited for m in on_disks)
    if ended or before.vacancies or unsure or (ledger_lost and vacant):
        vacancies = tuple(short_uid(m.pod) if m.pod else m.name for m in vacant)
        watch = structs.replace(watch, vacancies=vacancies)
        idle = vacancies == before.vacancies and all(
            m.pod and not m.pod.has_started for m in vacant
        )
        if situation.picture.resumed and (ended or unsure or not idle):
            revivals |= _unwatched_revivals(situation, revivals)
    excused = {name: start for name, start in before.excused.items() if name in ledger.factors}
    for member in (member for member in watched if member.run not in known):
        for name, start in revivals_by(situation, member).items():
            (excused if name in watch.none_in else revivals)[name] = start
    for name in [name for name in excused if _has_deleted(situation, name)]:
        revivals[name] = structs.replace(excused.pop(name), at=int(situation.picture.now))
    if not situation.formed:  # a reply from before that start may hide a first delete
        watch = structs.replace(watch, excused=excused)
    return structs.replace(ledger, deletes=watch, revivals=revivals)


def _watch_of(watched: Sequence[Member], before: DeleteWatch) -> DeleteWatch:
    """Note these servers' runs, and which of them could end now without hiding a delete."""
    return DeleteWatch(
        runs=tuple(member.run for member in watched),
        leaving=tuple(
            m.run for m in watched if m.departing and (m.facts or m.run in before.leaving)
        ),
        outside=tuple(
            m.run for m in watched if not m.joined and (m.facts or m.run in before.outside)
        ),
    )


def _unwatched_revivals(situation: Situation, told: Mapping[str, Revival]) -> dict[str, Revival]:
    """Warn of every namespace on disks, since a server may have come and gone with no operator.

    A recent one is not renewed, or an operator that keeps crashing would never get past this write.
    """
    possible = Revival(at=int(situation.picture.now), cause="unwatched")
    recent = possible.at - _RENEWAL_SECONDS
    warned = {name for name, last in told.items() if last.cause == "unwatched" and last.at > recent}
    wanted = (namespace.name for namespace in situation.wanted_on_disks if namespace.revives)
    return dict.fromkeys(sorted(reviving_namespaces(situation).union(wanted) - warned), possible)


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


def _had_time_for_another(situation: Situation) -> bool:
    """Whether a pod was made so long after the last status that another may have run before it."""
    picture = situation.picture
    if not (picture.resumed and picture.recorded_at and situation.ledger.deletes):
        return False
    places = (m for m in situation.members if m.pod or m.name not in situation.ledger.absent)
    came = (member.pod.created if member.pod else picture.now for member in places)
    return any(at > picture.recorded_at + picture.policy.verdict_timeout for at in came)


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
        if situation.has_used(claim)
    )


def _may_have_read(situation: Situation, member: Member) -> bool:
    """Whether its server may have read its disks, and may join and end before we look again.

    An answer shows that. Without claims we do not wait for one, as the traces go with the pod.
    """
    pod = member.pod
    restarted = pod and pod.restarts and not pod.restarted_warm and not member.claims
    return bool(member.facts or (restarted and member.name in situation.has_served))


def _undeleted(situation: Situation, before: DeleteWatch, ledger: Ledger) -> Iterator[str]:
    """Name the namespaces that we have watched since they were made, and seen no delete in."""
    claims = situation.picture.claims.values()
    if any(ADOPTED in c.metadata.annotations for c in claims):
        return
    departing = [member for member in situation.running if member.departing]
    started = [member for member in situation.running if member.run not in before.runs]
    used = {store.carriers for held in ledger.custody.values() for store in held.stores}
    unasked = (m.pod for m in started if m.pod and not m.facts and _may_have_read(situation, m))
    if any((short_uid(pod),) in used for pod in unasked):
        return  # it is watched from now on, so nobody will ask what it has found
    for name in sorted(ledger.factors):
        doubtful = _has_deleted(situation, name)
        doubtful |= any(has_reloaded(situation, member, name) for member in started)
        doubtful |= not _stays_watched(situation, departing, name)
        if not doubtful and (name in before.none_in or _is_new(situation, name)):
            yield name


def _has_deleted(situation: Situation, name: str) -> bool:
    return any(facts.has_deleted for facts in situation.served.get(name, ()))


def _is_new(situation: Situation, name: str) -> bool:
    if name in situation.ledger.factors or starting_custody(situation).get(name, Custody()).stores:
        return False
    return not any(
        UNLISTED in claim.metadata.annotations
        or any(content.namespace == name for content in recorded_contents(claim).values())
        for claim in situation.picture.claims.values()
        if not claim.state
    )
