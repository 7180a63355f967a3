"""A spec is on trial in a rack from the time that a working member makes way for it.

A pod that fails on it then stops the rollout, however many pods are ignorable.
"""

from collections.abc import Mapping

from msgspec import structs

from controller.plan.ledger.entries import Ledger
from controller.plan.state.situation import Situation


def begin_trials(ledger: Ledger, fingerprints: Mapping[str, str]) -> Ledger:
    """Note that members of these racks make way for these specs."""
    new = {name for name, mark in fingerprints.items() if ledger.tried.get(name) != mark}
    unproven = tuple(sorted(new.union(ledger.unproven)))
    return structs.replace(ledger, tried={**ledger.tried, **fingerprints}, unproven=unproven)


def track_trials(situation: Situation, ledger: Ledger) -> Ledger:
    """Pass a trial on to the next edit if no pod has come up in it.

    Otherwise the pod that it broke would become ignorable, and each edit would stop one more.
    """
    targets = situation.targets
    tried = {name: mark for name, mark in ledger.tried.items() if name in targets}
    proven = {
        m.set_name
        for m in situation.running
        if m.pod and m.joined and m.pod.metadata.annotations.fingerprint == tried.get(m.set_name)
    }
    unproven = tuple(name for name in ledger.unproven if name in tried and name not in proven)
    if situation.picture.replies_current:
        tried |= {name: targets[name].fingerprint for name in unproven}
    return structs.replace(ledger, tried=tried, unproven=unproven)
