"""Judges a whole edit by the acts that it implies, so that a harmful one reaches no template.

Each of those acts meets the guard again in its turn. Here it is judged by the copies that the
cluster will have by then, as pods are added and factors change before any pod is stopped.
"""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import structs

from controller.observed.objects import Claim
from controller.plan.holds import edits as words
from controller.plan.holds.objection import Objection, as_one
from controller.plan.ledger.stores import Stores
from controller.plan.safety import losses
from controller.plan.safety.capacity import overflow_after_edit
from controller.plan.safety.effects import effect_of, lost_in_restart, stores_on
from controller.plan.state.claim_notes import (
    configured_contents,
    live_contents,
    may_have_data,
    recorded_file_size,
    recorded_store,
)
from controller.plan.state.locate import next_store
from controller.plan.state.members import Member, member_at, volumes_of
from controller.plan.state.situation import Situation
from controller.plan.state.targets import Target, wanted_factors
from controller.plan.steps import Restart
from controller.resources.claims import claim_name


def objection_to_edit(situation: Situation, restarts: Sequence[Restart]) -> Objection | None:
    """Return all objections to the edit as one. `restarts` are those of the edit."""
    retiring = any(member.target is None for member in situation.members)
    # A new factor comes into force only after retired racks have gone.
    factors = {
        **wanted_factors(situation.cluster),
        **(situation.ledger.factors if retiring else {}),
    }
    found = (
        *_losses_on_servers(situation, restarts, factors),
        *_lack_of_room(situation, factors),
        *_left_out(situation),
        *_losses_on_kept_claims(situation),
    )
    certain = [structs.replace(objection, of_edit=True) for objection in found]
    return as_one([*certain, *_losses_in_absence(situation, factors)])


def _losses_on_servers(
    situation: Situation, restarts: Sequence[Restart], factors: Mapping[str, int]
) -> Iterator[Objection]:
    surplus = {
        member.name for member in situation.running if member.surplus and not member.departing
    }
    removed = stores_on(situation, surplus) if surplus else {}
    restarted = [effect_of(situation, restart).destroyed for restart in restarts]
    for name in sorted(set(removed).union(*restarted)):
        nodes = sum(
            target.rack.size
            for target in situation.targets.values()
            if any(namespace.name == name for namespace in target.namespaces)
        )
        factor = factors.get(name, 0)
        doomed = set(removed.get(name, ())) if nodes == 0 or factor < 2 else set()
        if min(factor, nodes) < 2:
            found = (store for each in restarted for store in each.get(name, ()))
            doomed.update(store for store in found if store.pod not in surplus)
        if filled := (doomed & situation.in_use(name)) - losses.empty(situation, name):
            members = situation.named(sorted(store.pod for store in filled))
            stakes = frozenset(f"{name}/{store.pod}" for store in doomed)
            said = words.loss_on_servers(situation, members, name, dropped=nodes == 0)
            yield Objection(*said, stakes=stakes)


def _lack_of_room(situation: Situation, factors: Mapping[str, int]) -> Iterator[Objection]:
    # Usage is skewed during a migration, but a new config must not slip through for that.
    judged = situation.agreement is not None or _is_new(situation)
    if judged and (overflow := overflow_after_edit(situation, factors)):
        yield overflow.objection("after this edit")


def _left_out(situation: Situation) -> Iterator[Objection]:
    """Object to a cluster that is made anew in another shape, and so would lack some records."""
    if situation.picture.sets:
        return
    mounted = {
        claim_name(volume, pod)
        for target in situation.targets.values()
        for volume in volumes_of(None, target)
        for pod in target.rack.pod_names
    }
    left = sorted(
        name
        for name, claim in situation.picture.claims.items()
        if name not in mounted and _is_inherited(situation, claim)
        if may_have_data(claim)
    )
    if left:
        yield Objection(*words.claims_left_out(left), stakes=frozenset(left))


def _losses_in_absence(situation: Situation, factors: Mapping[str, int]) -> Iterator[Objection]:
    """Object where a pod that is away would return without its records."""
    away = [m for m in situation.members if m.target and (m.departing or not m.running)]
    if away and _is_new(situation) and (at_risk := _unread_last_copies(situation, away)):
        single = all(min(factors.get(name, 0), situation.cluster.size) < 2 for name in at_risk)
        stakes = losses.stakes(situation, at_risk)
        yield Objection(*words.hidden_in_absence(at_risk), stakes=stakes, of_edit=single)


def objection_to_return(situation: Situation, places: Sequence[Member]) -> Objection | None:
    """Object to adding a pod again that would not read a last copy which it left on its claims."""
    kept = [p for p in places if p.pod is None and any(map(situation.has_used, p.claims.values()))]
    if not (at_risk := _unread_last_copies(situation, kept)):
        return None
    return Objection(*words.unread_on_return(at_risk), stakes=losses.stakes(situation, at_risk))


def _unread_last_copies(situation: Situation, members: Sequence[Member]) -> Stores:
    """Return the stores on claims that may have a last copy, and that new pods would not read."""
    hidden = {
        name: frozenset(store for store in stores if store.dies_with == "claims")
        for name, stores in (lost_in_restart(situation, members) if members else {}).items()
    }
    return losses.last_copies(situation, hidden)


def _losses_on_kept_claims(situation: Situation) -> Iterator[Objection]:
    if not situation.picture.claims:
        return
    current = {m.name for m in situation.running if m.target and m.settings is m.target.settings}
    for target in situation.targets.values():
        for pod in target.rack.pod_names:
            if pod not in current:
                place = member_at(situation.picture, pod, target)
                yield from _overwritten(place, target)
                yield from () if place.set else _unread(situation, place)


def _overwritten(place: Member, target: Target) -> Iterator[Objection]:
    """Object where a file or device would be cut short, or wiped for another namespace."""
    sizes = {namespace.name: namespace.file_size for namespace in target.namespaces}
    for volume, wanted in configured_contents(target.settings, target.rack.storage).items():
        if (claim := place.claims.get(volume)) is None:
            continue
        for key, content in live_contents(claim).items():
            name, stakes = content.namespace, frozenset([f"{content.namespace}/{place.name}"])
            if key in wanted and name != wanted[key].namespace:
                said = words.wiped_for_another(claim, name, wanted[key].namespace)
                yield Objection(*said, stakes=stakes)
            elif key in wanted and sizes[name] < (size := recorded_file_size(claim, name)):
                yield Objection(*words.cut_short(claim, name, size), stakes=stakes)


def _unread(situation: Situation, place: Member) -> Iterator[Objection]:
    """Object where a new cluster would mount an earlier one's claim, and not find its records."""
    for claim in (claim for claim in place.claims.values() if _is_inherited(situation, claim)):
        for name in sorted({content.namespace for content in live_contents(claim).values()}):
            kept, later = recorded_store(claim, place.name, name), next_store(place, name)
            if kept and not (later and kept.goes_on_in(later)):
                said = words.unread_in_new_cluster(claim, name, place.name)
                yield Objection(*said, stakes=frozenset([f"{name}/{place.name}"]))


def _is_inherited(situation: Situation, claim: Claim) -> bool:
    """Whether an earlier cluster of this name has left it, and not given it up."""
    return not (situation.has_used(claim) or claim.state or claim.terminating)


def _is_new(situation: Situation) -> bool:
    """Whether the edit has yet to reach some rack's template."""
    return any(
        live is None or live.template.fingerprint != target.fingerprint
        for name, target in situation.targets.items()
        if (live := situation.picture.sets.get(name)) or target.rack.size
    )
