"""The ledger as it is stored in `status.progress`. docs/architecture.md describes the formats."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import field, structs

from controller.plan.ledger.entries import Format1, Ledger, Record
from controller.plan.ledger.stores import Cohort, Custody, DiesWith, Store

FORMAT = 2

# Indexes into the table of stores, by their places, which the pods of a rack have in common.
_Stores = dict[str, list[int]]


class UnreadableLedger(Exception):
    """It is of an unknown format, or damaged. The message says which."""


class _Cohort(Record, frozen=True, kw_only=True):
    copies: int
    stores: _Stores


class _Custody(Record, frozen=True, kw_only=True):
    cohorts: list[_Cohort]  # the current one first
    former: _Stores = field(default_factory=dict)


class _Stored(Record, frozen=True, kw_only=True):
    stores: tuple[str, ...] = ()  # each a pod, what the store dies with, and its carriers
    custody: Mapping[str, _Custody] = {}


def encode_ledger(ledger: Ledger) -> dict[str, Any]:
    """List each store once, so that a large cluster with many namespaces keeps a small status."""
    table = sorted({_head(store) for held in ledger.custody.values() for store in held.stores})
    index = {head: number for number, head in enumerate(table)}

    def encoded(stores: Iterable[Store]) -> _Stores:
        found: _Stores = {}
        for store in sorted(stores):
            found.setdefault(" ".join(store.places) or "-", []).append(index[_head(store)])
        return found

    custody = {}
    for name, held in ledger.custody.items():
        cohorts = held.current, *sorted(held.apart, key=lambda c: (sorted(c.stores), c.copies))
        custody[name] = _Custody(
            cohorts=[_Cohort(copies=c.copies, stores=encoded(c.stores)) for c in cohorts],
            former=encoded(held.former),
        )
    parts = structs.replace(ledger, custody={}), _Stored(stores=tuple(table), custody=custody)
    rest, stores = msgspec.json.decode(msgspec.json.encode(parts))
    return {"format": FORMAT, **rest, **stores}


def decode_ledger(progress: Mapping[str, Any]) -> Ledger:
    """Read either format. Format 1 has no version, and the planner converts its fields."""
    version = progress.get("format", 1)
    if version not in (1, FORMAT):
        raise UnreadableLedger(f"it has format {version!r:.20}, and this operator knows 1 and 2")
    try:
        ledger = msgspec.convert({**progress, "custody": {}, "format1": None}, Ledger)
        if version == 1:
            old = msgspec.convert(progress, Format1)
            return structs.replace(ledger, format_1=old if ledger.factors else None)
        stored = msgspec.convert(progress, _Stored)
        custody = {name: _custody(held, stored.stores) for name, held in stored.custody.items()}
    except (msgspec.ValidationError, IndexError, ValueError) as error:
        raise UnreadableLedger(f"it is damaged ({error})") from None
    return structs.replace(ledger, custody=custody)


def _head(store: Store) -> str:
    return " ".join((store.pod, store.dies_with, *store.carriers))


def _custody(stored: _Custody, table: Sequence[str]) -> Custody:
    def decoded(stores: _Stores) -> frozenset[Store]:
        return frozenset(_store(table[n], key) for key, numbers in stores.items() for n in numbers)

    current, *apart = (Cohort(decoded(cohort.stores), cohort.copies) for cohort in stored.cohorts)
    return Custody(current, frozenset(apart), decoded(stored.former))


def _store(head: str, key: str) -> Store:
    pod, kind, *carriers = head.split(" ")
    places = [""] * len(carriers) if key == "-" else key.split(" ")
    if len(places) != len(carriers):
        raise ValueError(f"a store of {pod} has no place for each carrier")
    dies_with: DiesWith = msgspec.convert(kind, DiesWith)
    return Store(pod, dies_with, tuple(carriers), tuple(places))
