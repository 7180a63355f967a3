"""Whether records would go with the stores that an act destroys."""

from collections.abc import Sequence

from controller.plan.ledger.stores import Cohort, Custody, Store, Stores
from controller.plan.safety.batches import copies_are_on_other_racks
from controller.plan.safety.effects import lost_in_eviction, stores_on
from controller.plan.safety.handover import cohorts_at_stake
from controller.plan.state.members import Member
from controller.plan.state.quorum import all_await_quorum
from controller.plan.state.situation import Situation


def last_copies(situation: Situation, destroyed: Stores, *, handed_over: bool = False) -> Stores:
    """Return those of the stores that may have records which no serving store would have after.

    Every cohort must survive on the stores that serve and stay. A store that serves has passed its
    records on, so only its own cohorts count. One that is away counts for all, since even its old
    records may be all that is left of another's. One that was `handed_over` has passed them on too,
    to servers which count even while they await their quorum.
    """
    found, unjoined = {}, handed_over and all_await_quorum(situation)
    for name, stores in destroyed.items():
        serving = situation.in_use(name) if unjoined else situation.serving(name)
        held = situation.custody(name)
        filled = stores - empty(situation, name)
        left = serving - filled
        cohorts = held.apart if spared_by_racks(situation, name, filled) else held.cohorts
        if handed_over:
            cohorts = cohorts_at_stake(situation, name, {store.pod for store in stores})
        short = [cohort for cohort in cohorts if not cohort.survives_on(left)]
        needed = {
            store
            for store in filled
            if any(store in cohort.stores or store not in serving for cohort in short)
            or _may_be_alone(situation, name, store)
        }
        if needed:
            found[name] = frozenset(needed)
    return found


def in_cohorts(situation: Situation, destroyed: Stores) -> Stores:
    """Leave out the stores that have dropped out, whose records the others were seen to have."""
    left = {name: stores - situation.custody(name).former for name, stores in destroyed.items()}
    return {name: stores for name, stores in left.items() if stores}


def empty(situation: Situation, name: str) -> set[Store]:
    """Return the stores whose servers say that they have no record in this namespace."""
    return {
        situation.stores(name)[member.name]
        for member in situation.running
        if any(facts.name == name and not facts.objects for facts in member.namespaces)
    }


def spared_by_racks(situation: Situation, name: str, stores: frozenset[Store]) -> bool:
    """Whether these stores serve in one rack of a settled cluster that has copies on another."""
    if len(stores) < 2 or situation.agreement is None or not stores <= situation.serving(name):
        return False
    return copies_are_on_other_racks(situation, situation.named(s.pod for s in stores), {name})


def after(situation: Situation, destroyed: Stores, lost: Stores) -> dict[str, Custody]:
    """Return the custody of each namespace that changes as these stores are destroyed.

    Most simply go missing, which their cohorts can bear. An empty one that they cannot spare held
    nothing, and leaves them. One whose records are `lost` no longer counts as possibly returning.
    """
    changed = {}
    for name, stores in destroyed.items():
        if (held := situation.ledger.custody.get(name)) is None:
            continue
        before, left = held, situation.serving(name) - stores
        if spared_by_racks(situation, name, stores):  # the other racks have at least one copy
            held = Custody(Cohort(held.current.stores - stores, 1), held.apart, held.former)
        if not all(cohort.survives_on(left) for cohort in held.cohorts):
            gone: dict[Store, Store | None] = {s: s.given_up() for s in lost.get(name, ())}
            held = held.with_replaced(dict.fromkeys(stores & empty(situation, name)) | gone)
        if held != before:
            changed[name] = held
    return changed


def after_emptying(situation: Situation, emptied: Stores) -> dict[str, Custody]:
    """Return the custody as these stores start empty.

    Their claims stay the same, so without this they would count as whole once they serve again.
    """
    custody = situation.ledger.custody
    return {n: custody[n].with_emptied(s) for n in emptied if n in custody for s in emptied[n]}


def is_spare(situation: Situation, pod: str) -> bool:
    """Whether the nodes have settled with every record that an absent pod had."""
    return situation.agreement is not None and not last_copies(
        situation, stores_on(situation, [pod])
    )


def left_in_pod(situation: Situation, member: Member) -> Sequence[str]:
    """Name the namespaces whose last copy would go with this pod."""
    return sorted(last_copies(situation, lost_in_eviction(situation, [member])))


def _may_be_alone(situation: Situation, name: str, store: Store) -> bool:
    """Whether a silent server runs on it, which may take writes that no other has."""
    if store not in situation.in_use(name):
        return False
    return situation.named([store.pod])[0].facts is None and store.dies_with != "claims"


def stakes(situation: Situation, at_risk: Stores) -> frozenset[str]:
    """Name what a user accepts with the loss of these stores, as `namespace/pod`.

    That includes the other stores that are away, since the same records are at stake on them.
    """
    found = set()
    for name, stores in at_risk.items():
        held, serving = situation.custody(name), situation.serving(name)
        away = frozenset() if stores <= serving else held.stores - serving
        found |= {f"{name}/{store.pod}" for store in stores | away}
    return frozenset(found)
