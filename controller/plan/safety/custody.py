"""Keeps each namespace's custody up to date with what is observed.

Nodes settle among themselves however many others are away, so a settled cluster does not prove
that an absent store is spare. It is, if fewer pods of its cohort are away than there were copies.
"""

from collections.abc import Set

from msgspec import structs

from controller.plan.ledger.entries import Ledger
from controller.plan.ledger.stores import Cohort, Custody, Store
from controller.plan.safety import evidence
from controller.plan.state.incidents import is_news_of_loss
from controller.plan.state.locate import exists, ignored_disks
from controller.plan.state.situation import Situation


def track_custody(situation: Situation, ledger: Ledger) -> Ledger:
    """Return the ledger, which has today's factors, with its custody brought up to date."""
    known, custody, lost = evidence.starting_custody(situation), {}, {}
    seen: set[str] = set()
    for name, factor in ledger.factors.items():
        held = _widened(situation, name, known.get(name, Custody()), factor)
        seen.update(store.pod for store in held.current.stores)
        if situation.agreement is not None and situation.picture.replies_current:
            held, has_lost = _settled(situation, name, held, factor)
            if has_lost:
                lost[name] = int(situation.picture.now)
        if held.stores:
            custody[name] = held
    awaited = {member.name for member in situation.members} - seen
    return structs.replace(
        ledger,
        custody=custody,
        losses={n: at for n, at in {**ledger.losses, **lost}.items() if n in ledger.factors},
        newcomers=tuple(name for name in ledger.newcomers if name in awaited),
        runs=evidence.track_runs(situation),
        format_1=None,
    )


def _widened(situation: Situation, name: str, held: Custody, factor: int) -> Custody:
    """Add the stores that take writes now, and allow for writes that get fewer copies."""
    serving, present = situation.serving(name), situation.stores(name)
    renamed: dict[Store, Store | None] = {
        old: new
        for old in held.stores - serving
        if (new := present.get(old.pod)) in serving and new and old.goes_on_in(new)
    }
    held = held.with_replaced(renamed) if renamed else held
    joined = _taking_writes(situation, name) | evidence.came_and_went(situation, name)
    outside = set(evidence.may_join(situation, name))
    joined |= evidence.may_be_back(situation, name, held, outside)
    # A lower factor drops copies at once, whether or not we see the nodes settle on it.
    current = Cohort(held.current.stores | joined, min(held.current.copies, factor))
    apart = held.apart.union(evidence.served_apart(situation, name, current))
    unlisted = outside.union(evidence.left_on_claims(situation, name, current))
    unlisted.update(evidence.left_in_pods(situation, name))
    idle = held.former | (unlisted - held.stores)
    former = frozenset(s for s in idle - joined if exists(situation.picture, s))
    held = Custody(current, apart, former)
    disproved = set(evidence.never_had(situation, name, held))
    return held.with_replaced(dict.fromkeys(disproved)) if disproved else held


def _settled(situation: Situation, name: str, held: Custody, factor: int) -> tuple[Custody, bool]:
    """Start a new cohort, as every record that the nodes have has all its copies again.

    An old cohort that does not survive on them stays, cut down to its missing stores, for as long
    as one of those may return. After that its records may have been lost, which is returned too.
    """
    serving = situation.serving(name)
    in_service = {store.pod for store in serving}

    def may_return(stores: Set[Store]) -> frozenset[Store]:
        away = (store for store in stores if store.pod not in in_service)
        return frozenset(store for store in away if exists(situation.picture, store))

    for member in situation.named(store.pod for store in serving if store.dies_with != "claims"):
        if overwritten := ignored_disks(member, name):
            held = held.with_emptied(overwritten)
    short = {c.of(c.stores - serving) for c in held.cohorts if not c.survives_on(serving)}
    apart = {cohort for cohort in short if may_return(cohort.stores)}
    ended = short - apart
    unaccepted = any(all(store != store.given_up() for store in c.stores) for c in ended)
    if unaccepted and (old := may_return(held.former)):
        apart.add(Cohort(old))  # their old records are now all that is left
    has_lost = any(is_news_of_loss(situation, name, cohort) for cohort in ended)

    stores = _taking_writes(situation, name)
    current = Cohort(stores, min(situation.copies(name), factor, len(stores)))
    dropped_out = held.stores.difference(*(cohort.stores for cohort in apart))
    former = may_return(dropped_out) | (serving - stores)
    return Custody(current, frozenset(apart), former), has_lost


def _taking_writes(situation: Situation, name: str) -> frozenset[Store]:
    """Return the serving stores, but for those of quiesced nodes, which hand theirs over."""
    quiesced = {member.name for member in situation.running if member.quiesced}
    return frozenset(store for store in situation.serving(name) if store.pod not in quiesced)
