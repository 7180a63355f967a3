"""What may have happened to the records while we were not looking."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from controller.database.config.tree import min_cluster_size_of
from controller.observed.objects import Claim
from controller.plan.ledger.stores import ANYWHERE, Cohort, Custody, Store, short_uid
from controller.plan.safety.handover import handed_over
from controller.plan.state.claim_notes import (
    UNLISTED,
    USED_BY,
    Content,
    recorded_contents,
    recorded_store,
)
from controller.plan.state.format_1 import custody_from_format_1
from controller.plan.state.locate import claims_of, exists, next_store
from controller.plan.state.members import Member, node_id_of, pod_name_of
from controller.plan.state.situation import Situation
from controller.plan.state.targets import wanted_factors
from controller.resources.contract import STALE


def starting_custody(situation: Situation) -> Mapping[str, Custody]:
    """Return the ledger's custody. With no ledger, no store that may have records can be spared.

    That is so for a cluster that has lost its status, or that is made anew on kept claims.
    """
    picture, ledger = situation.picture, situation.ledger
    if ledger.format_1 is not None:
        traces = {name: held.current.stores for name, held in _traces(situation).items()}
        return custody_from_format_1(situation, ledger.format_1, traces)
    if ledger.factors and (picture.sets or picture.pods or _has_settled(situation)):
        return ledger.custody
    return _traces(situation)


def came_and_went(situation: Situation, name: str) -> set[Store]:
    """Return the stores of new pods that joined and left unseen. Nodes list them as alumni."""
    if not situation.ledger.newcomers or not situation.picture.replies_current:
        return set()  # the nodes may since have been told to forget an earlier pod of that name
    alumni = {node for m in situation.running if m.facts for node in m.facts.departed}
    return {
        situation.stores(name).get(member.name)
        or next_store(member, name)
        or Store(member.name, "process")
        for member in situation.members
        if member.name in situation.ledger.newcomers and member.set is not None
        if member.target is None or any(n.name == name for n in member.target.namespaces)
        # One that joins as it stops is noted now, or its successor would pass for the alumnus.
        if (member.joined and member.departing)
        or node_id_of(situation.cluster, member.set, member.ordinal) in alumni
        # On a claim that awaits its refill or its wipe, the alumnus is an earlier pod.
        if name not in handed_over(situation, member.name)
        if not any(claim.state == STALE for claim in member.claims.values())
    }


def left_on_claims(situation: Situation, name: str, current: Cohort) -> Iterator[Store]:
    """Yield the stores that no cohort has, but where a server that does not run has left records.

    That server was an earlier cluster's, or it had `cold-start-empty`. Its disks then keep its
    records until the next one starts, which would read them if the setting were taken out.
    """
    running, ours = {member.name for member in situation.running}, (None, situation.cluster.uid)
    unread = {store.pod for store in current.stores if store.dies_with != "claims"}
    for pod in (unread | situation.picture.pods.keys()) - running:
        for claim in claims_of(situation.picture, pod):
            earlier = claim.metadata.annotations.get(USED_BY) not in ours
            filled = (earlier or pod in unread) and not claim.state
            contents = _possible_contents(situation, claim) if filled else ()
            if any(each.namespace == name and (earlier or not each.dirty) for each in contents):
                yield Store(pod, "claims", (short_uid(claim),), (ANYWHERE,))


def left_in_pods(situation: Situation, name: str) -> Iterator[Store]:
    """Yield the stores inside pods whose servers may have served while we did not look.

    Whether a newcomer has served, the alumni tell.
    """
    for pod, store in situation.stores(name).items() if situation.picture.resumed else ():
        found, is_new = situation.picture.pods[pod], pod in situation.ledger.newcomers
        if store.dies_with == "pod" and found.has_started and not is_new:
            yield store


def never_had(situation: Situation, name: str, held: Custody) -> Iterator[Store]:
    """Yield the stores that were assumed in a pod whose first server answers without them."""
    for member in situation.running:
        if (pod := member.pod) and member.facts and all(n.name != name for n in member.namespaces):
            notes = pod.metadata.annotations
            if not (pod.restarts or notes.warm_restart or notes.mended_at):
                yield from (store for store in held.stores if store.carriers == (short_uid(pod),))


def may_join(situation: Situation, name: str) -> Iterator[Store]:
    """Yield the claims of servers that answer from outside, and may join before we look again."""
    for member in situation.running:
        store = situation.stores(name).get(member.name)
        if member.facts and not member.joined and store and store.dies_with == "claims":
            yield store


def may_be_back(situation: Situation, name: str, held: Custody, outside: Set[Store]) -> set[Store]:
    """Return the stores of pods that had left, and may take writes again without our seeing it.

    Their servers answer from `outside`, or have run while no operator did. The alumni cannot tell,
    as they have listed these nodes ever since they first left. Nor can they tell of a new pod, if
    every server that kept them has stopped.
    """
    found = set(outside)
    for member in situation.members if situation.picture.resumed else ():
        store = situation.stores(name).get(member.name)
        if store and member.pod and member.pod.has_started and not member.joined:
            found.add(store)
    removed = (member.name for member in situation.members if member.surplus and member.departing)
    runs, new = situation.ledger.runs, situation.ledger.newcomers
    has_witness = any(m.run in runs if runs else m.name not in new for m in situation.running)
    exempt = {*removed, *(new if has_witness else ())}
    dropped_out = held.stores - held.current.stores
    # What is kept in a pod outlives the runs of its server.
    pods = {store.carriers for store in dropped_out if store.dies_with == "pod"}
    # A namespace that an edit adds, and no server was seen to have, must not hold up its revert.
    added = not held.current.stores and _has_settled(situation)
    # Nor must a new pod that only crashes beside servers that ran on hold up its own repair.
    kinds = ("claims",) if has_witness else ("claims", "pod")
    unknown = () if added else (s for s in found if s.dies_with in kinds)
    back = {store for store in unknown if exists(situation.picture, store)}
    back |= {s for s in found if s.carriers in pods or any(o.goes_on_in(s) for o in dropped_out)}
    return {store for store in back if store.pod not in exempt}


def served_apart(situation: Situation, name: str, current: Cohort) -> Iterator[Cohort]:
    """Yield a cohort for the writes that got fewer copies, as too few servers were together."""
    if current.copies < 2:
        return
    by_copies: dict[int, set[Store]] = defaultdict(set)
    for member in situation.running:
        for facts in member.namespaces if member.joined else ():
            if facts.name == name and not facts.quiesced:
                store = situation.stores(name)[member.name]
                by_copies[facts.effective_replication_factor].add(store)
    # Our own quiesce counts from the time that it is recorded, whether or not we see its effect.
    writing = {store for store in current.stores if store.pod not in situation.ledger.quiesced}
    if writing != current.stores:
        by_copies[len({store.pod for store in writing})] |= writing
    last = _may_have_been_last(situation, current)
    unseen = {s for s in current.stores if s.pod in last and exists(situation.picture, s)}
    yield from (Cohort(frozenset([store]), 1) for store in by_copies.pop(1, set()) | unseen)
    yield from (Cohort(frozenset(s), n) for n, s in by_copies.items() if 0 < n < current.copies)


def track_runs(situation: Situation) -> tuple[str, ...]:
    """Name the server processes that are members, unless none could work alone."""
    if not any(map(_could_work_alone, situation.running)):
        return ()
    known = situation.ledger.runs
    return tuple(m.run for m in situation.running if m.joined or m.run in known)


def _may_have_been_last(situation: Situation, current: Cohort) -> set[str]:
    """Name the pods that may have outlasted the rest since the last look, and so run alone."""
    runs, running = situation.ledger.runs, situation.running
    throughout = [member for member in running if member.run in runs]
    if runs and not throughout:
        pods = {store.pod for store in current.stores}  # all have stopped, in any order
    else:
        pods = {servers[0].name for servers in (running, throughout) if len(servers) == 1}
    return pods - {m.name for m in situation.members if m.name in pods and not _could_work_alone(m)}


def _has_settled(situation: Situation) -> bool:
    return any(held.current.copies for held in situation.ledger.custody.values())


def _could_work_alone(member: Member) -> bool:
    return min_cluster_size_of(member.settings or {}) < 2


def _traces(situation: Situation) -> dict[str, Custody]:
    """Find each namespace's stores that a server has run on, by the pods and the claims' notes."""
    picture, found = situation.picture, defaultdict[str, set[Store]](set)
    for member in situation.members:
        if member.pod and member.pod.has_started:
            for name, store in situation.stores_of(member).items():
                found[name].add(store)
    for claim in picture.claims.values():
        pod = pod_name_of(situation.cluster, claim)
        if situation.has_used(claim) or pod in situation.wanted_pods or pod in picture.pods:
            store = Store(pod, "claims", (short_uid(claim),), (ANYWHERE,))
            for content in _possible_contents(situation, claim):
                present = situation.stores(content.namespace).get(pod, store)
                # With `cold-start-empty` the disks count only between two servers.
                counts = present.dies_with == "claims" or not picture.pods[pod].running
                if counts and not content.dirty and exists(picture, store):
                    placed = recorded_store(claim, pod, content.namespace)
                    found[content.namespace] |= {store, placed or store}
    for store in _of_unknown_config(situation):
        for name in wanted_factors(situation.cluster):
            if all(other.pod != store.pod for other in found[name]):
                found[name].add(store)
    custody = {}
    for name, stores in found.items():
        spare = frozenset(store for store in stores if name in handed_over(situation, store.pod))
        custody[name] = Custody(Cohort(frozenset(stores - spare)), former=spare)
    return custody


def _of_unknown_config(situation: Situation) -> Iterator[Store]:
    """Yield a store inside each pod that may have any namespace, as nothing tells what it ran."""
    for member in situation.members:
        if (pod := member.pod) and pod.has_started and not (member.next_settings or member.facts):
            yield Store(member.name, "pod", (short_uid(pod),), (str(pod.restarts),))


def _possible_contents(situation: Situation, claim: Claim) -> Iterator[Content]:
    """Yield what is listed on a claim. One that is marked as unlisted may have any on disks."""
    yield from recorded_contents(claim).values()
    if UNLISTED in claim.metadata.annotations:
        yield from (Content(n.name) for n in situation.wanted_on_disks)
