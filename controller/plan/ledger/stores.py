"""The model of where a namespace's records are: stores, and cohorts of stores."""

from collections.abc import Mapping, Set
from typing import Literal

from msgspec import Struct, structs

from controller.observed.objects import Claim
from controller.observed.pods import Pod

DiesWith = Literal["process", "pod", "claims"]

ANYWHERE = ""  # as a place: somewhere on that claim


def short_uid(carrier: Pod | Claim) -> str:
    return carrier.metadata.uid[:8]


class Store(Struct, frozen=True, order=True, cache_hash=True):
    """Where one pod keeps one namespace.

    Community's memory dies with the process, and so do claims with `cold-start-empty`.
    Enterprise's shared memory and an emptyDir die with the pod. A store with no carriers is gone.
    """

    pod: str
    dies_with: DiesWith
    # The shortened UIDs of the pod, or of the claim under each file or device.
    carriers: tuple[str, ...] = ()
    # On each carrier: the number of the server's run, or a digest of the path inside the claim.
    places: tuple[str, ...] = ()

    def goes_on_in(self, later: "Store") -> bool:
        """Whether a server on `later` finds all that is in this store. It may have more files."""
        if self.pod != later.pod or not self.dies_with == later.dies_with == "claims":
            return self == later
        found = set(zip(later.carriers, later.places, strict=True))
        return all(
            (carrier, place) in found or (place == ANYWHERE and carrier in later.carriers)
            for carrier, place in zip(self.carriers, self.places, strict=True)
        )

    def given_up(self) -> "Store":
        return Store(self.pod, "process")

    def emptied(self) -> "Store":
        """Return a store that never exists, to stand for its old records once it starts empty."""
        return Store(self.pod, "claims", ("emptied",), (ANYWHERE,))


Stores = Mapping[str, frozenset[Store]]  # by namespace


class Cohort(Struct, frozen=True):
    """Each record that was written while these stores served is on `copies` of their pods.

    `copies` is 0 until the nodes have settled once, and then no store can be spared.
    """

    stores: frozenset[Store] = frozenset()
    copies: int = 0

    def survives_on(self, left: Set[Store]) -> bool:
        """Whether every record is still on one of the stores that are left."""
        return len({store.pod for store in self.stores - left}) < max(self.copies, 1)

    def of(self, stores: Set[Store]) -> "Cohort":
        return structs.replace(self, stores=frozenset(stores))


class Custody(Struct, frozen=True):
    """All that is known of where one namespace's records are."""

    current: Cohort = Cohort()  # takes today's writes
    # Records that `current` may lack: a lone server's writes, or those on stores that are away.
    apart: frozenset[Cohort] = frozenset()
    # Stores that have dropped out. Their records are old, but may one day be all that is left.
    former: frozenset[Store] = frozenset()

    @property
    def cohorts(self) -> tuple[Cohort, ...]:
        return self.current, *self.apart

    @property
    def stores(self) -> frozenset[Store]:
        return self.former.union(*(cohort.stores for cohort in self.cohorts))

    def with_replaced(self, changes: dict[Store, Store | None]) -> "Custody":
        """Put other stores in the place of these, or with None leave them out."""

        def changed(stores: frozenset[Store]) -> frozenset[Store]:
            return frozenset(filter(None, (changes.get(store, store) for store in stores)))

        current, *apart = (cohort.of(changed(cohort.stores)) for cohort in self.cohorts)
        return Custody(current, frozenset(apart), changed(self.former))

    def with_emptied(self, later: Store) -> "Custody":
        """Count as missing whatever a server on `later` would have found, since it starts empty.

        The store itself becomes a former one, as its pod may yet keep it.
        """
        old = {store for store in self.stores if store.goes_on_in(later)}
        held = self.with_replaced({store: store.emptied() for store in old - self.former})
        return structs.replace(held, former=held.former | old)
