"""What an act does to servers and stores, whoever wants it and why."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Literal, assert_never

from msgspec import Struct

from controller.database.config.tree import namespaces_of
from controller.plan import steps
from controller.plan.ledger.stores import ANYWHERE, Store, Stores, short_uid
from controller.plan.safety.handover import handed_over, to_refill
from controller.plan.safety.membership import is_member
from controller.plan.state.locate import exists, next_store, on_disks, template_store
from controller.plan.state.members import Member
from controller.plan.state.quorum import all_await_quorum
from controller.plan.state.situation import Situation


class Effect(Struct, frozen=True):
    destroyed: Stores  # those that no server may find again, be they deleted, wiped or hidden
    stopped: Sequence[Member] = ()  # the pods that are deleted, or whose servers restart
    members: Sequence[Member] = ()  # those of them that the rest must do without
    seen_off: Sequence[Member] = ()  # the pods whose successors may refill
    refilled: Collection[str] = ()  # the namespaces that restarted pods will empty and refill
    keeps_data: bool = False  # it is a restart with no refill, and destroys nothing
    for_good: bool = False  # no pods take their place
    final: bool = False  # it gives up a claim or a pod's place, and so needs settled nodes
    # The annotation that can accept its loss: none, one set once status has named that, or any.
    accepted_by: Literal["none", "named", "any"] = "named"


def effect_of(situation: Situation, act: steps.Risky) -> Effect:
    match act:
        case steps.Restart():
            pods, warm = situation.named(pod.name for pod in act.pods), bool(act.warm)
            lost = lost_in_restart(situation, pods, {claim.name for claim in act.claims}, warm=warm)
            members = [m for m in pods if is_member(situation, m, pod_stays=warm)]
            refilled = () if warm else {name for m in pods for name in to_refill(situation, m)}
            seen_off, kept = () if warm else members, not (lost or refilled)
            return Effect(lost, pods, members, seen_off, refilled, kept, final=_on_claims(lost))
        case steps.Shrink():
            pods, lost = situation.named(act.pods), stores_on(situation, act.pods)
            members = [member for member in pods if is_member(situation, member)]
            return Effect(lost, pods, members, seen_off=members, for_good=True, final=bool(lost))
        case steps.Hibernate():  # it leaves no rest
            pods = situation.named(act.pods)
            return Effect(lost_in_restart(situation, pods), pods, accepted_by="any")
        case steps.LeaveBudget():  # anyone may evict the pod from then on
            lost = lost_in_eviction(situation, situation.named([act.pod.name]))
            return Effect(lost, final=_on_claims(lost), accepted_by="none")
        case steps.ReleaseClaims():
            uids = {short_uid(situation.picture.claims[c.name]) for c in (*act.delete, *act.keep)}
            lost = _select(situation, lambda _, store: not uids.isdisjoint(store.carriers))
            return Effect(lost, final=True)
        case steps.OrderCleaning():
            lost = _select(situation, lambda n, s: s.pod == act.pod.name and n in act.namespaces)
            return Effect(lost, final=_on_claims(lost))
        case steps.Refill():  # not final, as the pod is about to have its records back
            own = situation.stores_of(*situation.named([act.pod.name]))
            return Effect(
                {name: frozenset([own[name]]) for name in act.namespaces}, accepted_by="none"
            )
        case steps.SetRoster():  # not final, as a node off the roster keeps its disks
            lost = _select(situation, lambda n, store: store.pod in act.dropped.get(n, ()))
            return Effect(lost, accepted_by="named" if act.urgent else "any")
        case steps.SeeOff():
            return Effect({}, seen_off=situation.named(act.pods))
        case steps.TakeOver():
            return Effect({})
        case _:
            assert_never(act)


def _on_claims(found: Stores) -> bool:
    return any(store.dies_with == "claims" for stores in found.values() for store in stores)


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
