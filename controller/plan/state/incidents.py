"""The possible losses that status warns of afterwards. No act is judged by them."""

from msgspec import structs

from controller.database.config.tree import namespaces_of
from controller.plan.ledger.entries import Ledger
from controller.plan.ledger.stores import Cohort
from controller.plan.state.locate import exists
from controller.plan.state.members import split_pod_name
from controller.plan.state.situation import Situation


def is_news_of_loss(situation: Situation, name: str, ended: Cohort) -> bool:
    """Whether to tell the user that a cohort has ended. Safety counts more strictly than this.

    Shared memory and an emptyDir most often outlive a crash, a server without `cold-start-empty`
    reads its predecessor's disks, and other racks have a copy of all that one rack had.
    """
    on_claims = {store.pod for store in situation.serving(name) if store.dies_with == "claims"}
    reading = {
        member.name
        for member in situation.members
        if not any(
            n.cold_start_empty for n in namespaces_of(member.next_settings) if n.name == name
        )
    }
    harmless = {
        store
        for store in ended.stores
        if store == store.given_up()
        or (store.dies_with == "pod" and store.pod in reading and exists(situation.picture, store))
        or (store.dies_with == "process" and store.pod in on_claims)
    }
    racks = {split_pod_name(store.pod)[0] for store in ended.stores - harmless}
    others = {split_pod_name(store.pod)[0] for store in situation.serving(name)} - racks
    by_racks = name in situation.cluster.rack_aware_namespaces and ended.copies > 1
    if by_racks and len(racks) == 1 and others:
        return False
    return ended.copies > 0 and not ended.survives_on(harmless)


def without_checked(situation: Situation) -> Ledger:
    """Drop the losses and revivals that the user has dealt with.

    The time must be that of one, so that no value can clear an incident before it was shown.
    """
    ledger, until = situation.ledger, situation.cluster.checked_until
    times = *ledger.losses.values(), *(last.at for last in ledger.revivals.values())
    if not until or until not in times:
        return ledger
    return structs.replace(
        ledger,
        losses={name: at for name, at in ledger.losses.items() if at > until},
        revivals={name: last for name, last in ledger.revivals.items() if last.at > until},
    )
