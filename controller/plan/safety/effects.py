"""What an act does to servers and stores, whoever wants it and why."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import assert_never

from msgspec import Struct

from controller.database.config.tree import namespaces_of
from controller.plan import steps
from controller.plan.ledger.stores import ANYWHERE, Store, Stores, short_uid
from controller.plan.safety.handover import handed_over
from controller.plan.state.locate import exists, next_store, on_disks, template_store
from controller.plan.state.members import Member
from controller.plan.state.quorum import all_await_quorum
from controller.plan.state.situation import Situation


class Effect(Struct, frozen=True):
    destroyed: Stores  # those that no server may find again, be they deleted, wiped or hidden
    stopped: Sequence[Member] = ()  # the pods that are deleted, or whose servers restart
    for_good: bool = False  # no pods take their place


def effect_of(situation: Situation, act: steps.Risky) -> Effect:
    match act:
        case steps.Restart():
            members = situation.named(pod.name for pod in act.pods)
            given_up = {claim.name for claim in act.claims}
            return Effect(
                lost_in_restart(situation, members, given_up, warm=bool(act.warm)), members
            )
        case steps.LeaveBudget():  # anyone may evict the pod from then on
            return Effect(lost_in_eviction(situation, situation.named([act.pod.name])))
        case steps.Shrink():
            return Effect(stores_on(situation, act.pods), situation.named(act.pods), for_good=True)
        case steps.ReleaseClaims():
            claims = situation.picture.claims
            uids = {short_uid(claims[claim.name]) for claim in (*act.delete, *act.keep)}
            return Effect(_select(situation, lambda _, store: not uids.isdisjoint(store.carriers)))
        case steps.OrderCleaning():
            found = stores_on(situation, [act.pod.name])
            return Effect({name: found[name] for name in found if name in act.namespaces})
        case steps.Refill():
            own = situation.stores_of(*situation.named([act.pod.name]))
            return Effect({name: frozenset([own[name]]) for name in act.namespaces})
        case steps.Hibernate():
            stopped = situation.named(act.pods)
            return Effect(lost_in_restart(situation, stopped), stopped)
        case steps.SeeOff() | steps.TakeOver():
            return Effect({})
        case steps.SetRoster():
            return Effect(_select(situation, lambda n, store: store.pod in act.dropped.get(n, ())))
        case _:
            assert_never(act)


def stores_on(situation: Situation, pods: Collection[str]) -> Stores:
    """Return all that these pods have, or have left behind."""
    return _select(situation, lambda _, store: store.pod in pods)


def lost_in_eviction(situation: Situation, members: Sequence[Member]) -> Stores:
    """Return the stores that go with these pods, or that their successors might not find.

    Those come from the StatefulSet's template, which may be neither theirs nor the manifest's.
    """
    by_name = {member.name: member for member in members}

    def is_lost(name: str, store: Store) -> bool:
        if (member := by_name.get(store.pod)) is None:
            return False
        if store.dies_with != "claims":
            return True
        if member.on_template:
            return False
        later = template_store(situation.picture, member, name)
        return later is None or not store.goes_on_in(later)

    return _select(situation, is_lost)


def lost_in_restart(
    situation: Situation,
    members: Iterable[Member],
    given_up: Collection[str] = (),
    *,
    warm: bool = False,
) -> Stores:
    """Return the stores that these members' next servers would not find.

    They have the manifest's mounts and settings, and lack the claims in `given_up`. A warm restart
    stays in its pod, and so keeps the shared memory of each namespace that stays.
    """
    by_name = {member.name: member for member in members}

    def is_lost(name: str, store: Store) -> bool:
        if (member := by_name.get(store.pod)) is None:
            return False
        if not given_up and _awaits_quorum_elsewhere(situation, name, store):
            return False
        if warm and store.dies_with == "pod":
            return member.target is None or all(n.name != name for n in member.target.namespaces)
        replaced = [v for v, claim in member.claims.items() if claim.metadata.name in given_up]
        later = next_store(member, name, replaced)
        own = next((n for n in namespaces_of(member.settings or {}) if n.name == name), None)
        written = on_disks(member, own) if own else None
        if store.dies_with != "claims":
            # With `cold-start-empty` taken out, the next server reads what this one has written.
            store = written or store
        elif own and own.cold_start_empty and store.places == (ANYWHERE,):
            return bool(replaced)  # left by a server with that setting, for the next to ignore
        elif later and later == written and not store.goes_on_in(later):
            return bool(replaced)  # an earlier edit has hidden it from this pod already
        return later is None or not store.goes_on_in(later)

    return _select(situation, is_lost)


def _awaits_quorum_elsewhere(situation: Situation, name: str, store: Store) -> bool:
    """Whether it was handed over to servers that form no cluster until its pod is back."""
    copied = situation.ledger.factors[name] > 1 and all_await_quorum(situation)
    return copied and name in handed_over(situation, store.pod)


def _select(situation: Situation, chosen: Callable[[str, Store], bool]) -> Stores:
    """Choose among the stores that a server runs on, and those that one has run on."""
    found = {}
    for name in situation.ledger.factors:
        held = situation.custody(name)
        stores = {store for store in held.stores | situation.in_use(name) if chosen(name, store)}
        in_use = stores & situation.in_use(name)
        if left := in_use | {s for s in stores - in_use if exists(situation.picture, s)}:
            found[name] = frozenset(left)
    return found
