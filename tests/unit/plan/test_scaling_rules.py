"""How pods are added and removed, and how racks and revisions replace one another."""

from tests.unit.manifest import racks
from tests.unit.plan.faults import (
    MIGRATING,
    NEW_PODS_CRASH,
    NEW_PODS_PEND,
    budget_saying,
    crashing,
    full,
    pending,
    silent,
)
from tests.unit.plan.tables import Case, table

V1, V2 = ((1, "a"),), ((1, "b"),)
REMOVE_FIRST = ["remove db-1-a-1", "add db-1-b-0", "remove db-1-a-0", "add db-1-b-1", "Done"]
ADD_FIRST = ["add db-1-b-0", "remove db-1-a-1", "add db-1-b-1", "remove db-1-a-0", "Done"]

GROWTH = {
    "all pods come at once": (Case(exists=False), ["add db-0-0 db-0-1 db-0-2", "Done"]),
    "OrderedReady adds one at a time": (
        Case(exists=False, parallel=False),
        ["add db-0-0", "add db-0-1", "add db-0-2", "Done"],
    ),
    "OrderedReady stops at a pod that does not start": (
        Case(size=2, parallel=False).then(NEW_PODS_PEND, size=4),
        ["add db-0-2", "WaitingForCapacity"],
    ),
    "the first racks get the odd pods, and racks stay even on the way": (
        Case(exists=False, size=5, racks=racks(2, 1)),
        ["add db-2-0 db-1-0 db-2-1 db-1-1 db-2-2", "Done"],
    ),
    "growth does not wait for migrations": (
        Case().then(MIGRATING, size=5),
        ["add db-0-3 db-0-4", "Migrating"],
    ),
    "nor for a failed pod": (Case().then(crashing("db-0-0"), size=4), ["add db-0-3", "PodFailing"]),
    "a paused cluster does not grow": (Case().then(size=4, paused=True), ["Paused"]),
}

REMOVAL = {
    "highest ordinal first": (
        Case(size=4).then(size=2),
        ["remove db-0-3", "remove db-0-2", "Done"],
    ),
    "racks shrink in the manifest's order": (
        Case(size=4, racks=racks(2, 1)).then(size=2),
        ["remove db-2-1", "remove db-1-1", "Done"],
    ),
    "two copies cut a batch to one": (
        Case(size=4, shrink_batch=2).then(size=2),
        ["remove db-0-3", "remove db-0-2", "Done"],
    ),
    "three copies cut it to two": (
        Case(size=6, factor=3, shrink_batch=4).then(size=3),
        ["remove db-0-5 db-0-4", "remove db-0-3", "Done"],
    ),
    "Enterprise quiesces first": (
        Case(enterprise=True).then(size=2),
        ["quiesce db-0-2", "remove db-0-2", "Done"],
    ),
    "migrations hold it up": (Case().then(MIGRATING, size=2), ["Migrating"]),
    "so does a silent node that stays": (Case().then(silent("db-0-0"), size=2), ["NodeSilent"]),
    "and one that is to go": (Case().then(silent("db-0-2"), size=2), ["NodeSilent"]),
    "and a failed pod that stays": (Case().then(crashing("db-0-0"), size=2), ["PodFailing"]),
    "and a granted eviction": (
        Case().then(budget_saying(disrupted_pods=("db-0-0",)), size=2),
        ["EvictionInProgress"],
    ),
    "pods that never ran go together, even during migrations": (
        Case().then(NEW_PODS_PEND, size=5).then(pending("db-0-3", "db-0-4"), MIGRATING, size=3),
        ["remove db-0-4 db-0-3", "Migrating"],
    ),
    "a crashed pod goes once the rest have its records": (
        Case(storage="file").then(crashing("db-0-2"), size=2),
        ["remove db-0-2", "keep data-db-0-2", "Done"],
    ),
    "and not before": (
        Case(storage="file").then(crashing("db-0-2"), MIGRATING, size=2),
        ["PodFailing"],
    ),
    "as many crashed pods as copies may have the only ones": (
        Case(size=4, storage="file").then(crashing("db-0-2", "db-0-3"), size=2),
        ["DataLossHeld"],
    ),
}

RACKS = {
    "a new rack is filled before the old one shrinks": (
        Case(size=4, racks=racks(1)).then(racks=racks(1, 2)),
        ["add db-2-0 db-2-1", "remove db-1-3", "remove db-1-2", "Done"],
    ),
    "a rack is replaced within Community's eight nodes": (
        Case(size=7, racks=racks(1, 2, 3)).then(racks=racks(1, 2, 4)),
        ["add db-4-0", "remove db-3-1", "add db-4-1", "remove db-3-0", "Done"],
    ),
    "a replacement that does not start leaves the old rack alone": (
        Case(size=2, racks=racks(1)).then(NEW_PODS_CRASH, racks=racks(2)),
        ["add db-2-0 db-2-1", "PodFailing"],
    ),
    "a revision removes first, and needs no spare host": (
        Case(size=2, racks=V1).then(racks=V2),
        REMOVE_FIRST,
    ),
    "it adds first for min-cluster-size": (
        Case(size=2, racks=V1, quorum=2).then(racks=V2),
        ADD_FIRST,
    ),
    "a revision that does not start costs one pod": (
        Case(racks=V1, ignorable=2).then(NEW_PODS_CRASH, racks=V2),
        ["remove db-1-a-2", "add db-1-b-0", "PodFailing"],
    ),
    "it adds first if the rest have no room": (
        Case(racks=V1).then(full(60, nodes=3), racks=V2),
        [
            *("add db-1-b-0", "remove db-1-a-2", "add db-1-b-1", "remove db-1-a-1"),
            *("add db-1-b-2", "remove db-1-a-0", "Done"),
        ],
    ),
    "and is held if there is no room for a node either": (
        Case(size=8, racks=V1).then(full(65, nodes=8), racks=V2),
        ["NoRoomHeld"],
    ),
}

CAPACITY = {
    "a shrink that stays below stop-writes": (
        Case(size=4).then(full(50, nodes=4), size=3),
        ["remove db-0-3", "Done"],
    ),
    "one that would pass it": (Case(size=4).then(full(55, nodes=4), size=3), ["StopWritesHeld"]),
    "it is judged by its end, before its first step": (
        Case(size=5).then(full(45, nodes=5), size=3),
        ["StopWritesHeld"],
    ),
    "the annotation overrides that": (
        Case(size=4).then(full(55, nodes=4), size=3, allow_loss=True),
        ["remove db-0-3", "Done"],
    ),
    "a third copy needs room too": (Case().then(full(50, nodes=3), factor=3), ["StopWritesHeld"]),
    "a cluster that is too full may grow": (
        Case().then(full(99, nodes=3), size=4),
        ["add db-0-3", "Done"],
    ),
    "and may restart": (
        Case(size=2).then(full(90, nodes=2), cpu=2),
        ["restart db-0-1", "restart db-0-0", "Done"],
    ),
}


@table(GROWTH | REMOVAL | RACKS | CAPACITY)
def test_scaling(case, expected):
    assert case.story() == expected
