"""Turns what a ledger of format 1 says of each pod into a custody for each namespace."""

import hashlib
from collections.abc import Iterable, Mapping, Set

from controller.plan.ledger.entries import Format1
from controller.plan.ledger.stores import Cohort, Custody, Store
from controller.plan.state.locate import claims_of
from controller.plan.state.situation import Situation

_UNKNOWN = "unknown"  # in place of a digest, for a pod that was known only by its traces


def custody_from_format_1(
    situation: Situation, old: Format1, traces: Mapping[str, Set[Store]]
) -> dict[str, Custody]:
    """`traces` are the stores that may have records. The old ledger says which are needed."""
    picture = situation.picture

    def is_intact(name: str, held: str) -> bool:
        pod, claims = picture.pods.get(name), claims_of(picture, name)
        by_claims = _digest(sorted(claim.metadata.uid for claim in claims))
        return held in (_UNKNOWN, by_claims) or (bool(pod) and held == _runs(name)[-1])

    def has_served(store: Store) -> bool:
        pod, held = picture.pods.get(store.pod), old.holders.get(store.pod)
        if store.dies_with == "claims" or pod is None:
            return True
        spare = old.spares.get(store.pod) == pod.metadata.uid
        return spare or held in (_UNKNOWN, *_runs(store.pod))

    def _runs(name: str) -> list[str]:
        pod = picture.pods[name]
        return [_digest([f"{pod.metadata.uid}/{run}"]) for run in range(pod.restarts + 1)]

    gone = {
        Store(name, "process") for name, held in old.holders.items() if not is_intact(name, held)
    }
    custody = {}
    for name in situation.ledger.factors:
        stores = set(filter(has_served, traces.get(name, ())))
        held = {store for store in stores if store.pod in old.holders}
        alone = (Cohort(frozenset([store]), 1) for store in stores if store.pod in old.alone)
        current = Cohort(frozenset(held | gone), old.copies)
        custody[name] = Custody(current, frozenset(alone), frozenset(stores - held))
    return custody


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:8]
