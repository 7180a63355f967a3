"""How many pods others may evict."""

import pytest
from msgspec.structs import replace

from tests.unit.manifest import racks
from tests.unit.plan.faults import (
    EMPTY,
    MIGRATING,
    Fault,
    budget_saying,
    crashing,
    namespaces_saying,
    pending,
    saying,
    silent,
)
from tests.unit.plan.tables import Case, table

LOCAL = {"storage": "file", "storage_class": "local"}

# Each with the evictions, the budget's minAvailable and the reason.
ALLOWANCES = {
    "one by default": (Case(size=4, factor=3), (1, 3, "Settled")),
    "never the last copy": (Case(size=4, max_unavailable=3), (1, 3, "Settled")),
    "two of three copies": (Case(size=4, factor=3, max_unavailable=3), (2, 2, "Settled")),
    "a percentage": (Case(size=4, factor=3, max_unavailable="25%"), (1, 3, "Settled")),
    "the namespace with the fewest copies decides": (
        Case(size=4, factor=3, cache=True, max_unavailable=3),
        (1, 3, "Settled"),
    ),
    "racks do not help, as a budget cannot choose among them": (
        Case(size=4, racks=racks(1, 2), enterprise=True, rack_aware=True, max_unavailable=2),
        (1, 3, "Settled"),
    ),
    "strong consistency keeps most nodes up": (
        Case(size=4, factor=3, enterprise=True, strong=True, storage="file", max_unavailable=2),
        (1, 3, "Settled"),
    ),
    "none if the manifest says so": (Case(max_unavailable=0), (0, 3, "MaxUnavailableZero")),
    "none during migrations": (Case().then(MIGRATING), (0, 3, "NotSettled")),
    "none beside a silent node": (Case().then(silent("db-0-0")), (0, 3, "NotSettled")),
    "none beside a failed pod, even an ignorable one": (
        Case(ignorable=1).then(crashing("db-0-0")),
        (0, 3, "NotSettled"),
    ),
    "none if a node that was quiesced by hand leaves new writes one copy": (
        Case(enterprise=True, size=2).then(namespaces_saying("db-0-1", quiesced=True), paused=True),
        (0, 3, "NotSettled"),
    ),
    "one if the rest keep all copies without it": (
        Case(enterprise=True).then(namespaces_saying("db-0-1", quiesced=True), paused=True),
        (1, 2, "Settled"),
    ),
    "none beside a pending pod": (Case().then(pending("db-0-0")), (0, 3, "NotSettled")),
    "none while a stop of our own is due": (
        Case().then(budget_saying(disruptions_allowed=1), cpu=2),
        (0, 3, "Changing"),
    ),
    "one of an only copy on claims, though pods, template and manifest all differ": (
        Case(factor=1, storage="file", window="30").then(cpu=2).then(cpu=3, paused=True),
        (1, 2, "Settled"),
    ),
    "none while a new namespace in memory waits for its first restart": (
        Case(window="30").then(cache=True),
        (0, 3, "OnlyCopy"),
    ),
    "none of an only copy in memory": (Case(factor=1), (0, 4, "OnlyCopy")),
    "even before its first record": (Case(factor=1).then(EMPTY), (0, 4, "OnlyCopy")),
    "none of an only copy on a volume that is given up with its node": (
        Case(factor=1, **LOCAL, rotates_local=True),
        (0, 4, "OnlyCopy"),
    ),
    "one of an only copy on a volume that follows its pod": (
        Case(factor=1, storage="file"),
        (1, 2, "Settled"),
    ),
    "none, though a loss was accepted": (Case(factor=1, allow_loss=True), (0, 4, "OnlyCopy")),
    "a pause holds up no drain": (Case().then(paused=True, size=2), (1, 2, "Settled")),
    "nor keeps the budget open": (Case().then(MIGRATING, paused=True), (0, 3, "NotSettled")),
    "a held edit holds up no drain": (Case(cache=True).then(cache=False), (1, 2, "Settled")),
}


@table(ALLOWANCES)
def test_allowance(case, expected):
    allowance = case.last_plan().allowance
    assert (allowance.pods, allowance.min_available, allowance.reason) == expected


@pytest.mark.parametrize(("faults", "shuts"), [((), False), ((saying(stable_key=""),), True)])
def test_the_first_of_several_replies_shuts_the_budget_only_with_bad_news(faults, shuts):
    def first_reply(picture):
        return replace(
            picture, replies={"db-0-0": picture.replies["db-0-0"]}, replies_current=False
        )

    allowance = Case().then(*faults, Fault(on_picture=first_reply)).last_plan().allowance
    assert (allowance is not None and allowance.pods == 0) == shuts
