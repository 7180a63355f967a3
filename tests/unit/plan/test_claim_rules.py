"""When claims are kept, deleted, replaced, grown and cleaned."""

from controller.plan import steps
from tests.unit.manifest import racks
from tests.unit.plan.faults import MIGRATING, crashing, node_gone
from tests.unit.plan.tables import Case, table

FILE = {"storage": "file"}
LOCAL = {"storage": "file", "storage_class": "local"}
ROLL = ["restart db-0-1", "restart db-0-0", "Done"]

CLAIMS = {
    "a removed pod's claim is kept": (
        Case(**FILE).then(size=2),
        ["remove db-0-2", "keep data-db-0-2", "Done"],
    ),
    "or deleted, with cascadeDelete": (
        Case(**FILE, cascade=True).then(size=2),
        ["remove db-0-2", "delete data-db-0-2", "Done"],
    ),
    "cascadeDelete may be turned off with the shrink": (
        Case(**FILE, cascade=True).then(size=2, cascade=False),
        ["remove db-0-2", "keep data-db-0-2", "Done"],
    ),
    "a removed rack's claims go one by one": (
        Case(**FILE, cascade=True, size=2, racks=racks(1)).then(racks=racks(2)),
        [
            *("add db-2-0 db-2-1", "remove db-1-1", "delete data-db-1-1"),
            *("remove db-1-0", "delete data-db-1-0", "Done"),
        ],
    ),
    "a restart keeps claims, whatever cascadeDelete says": (
        Case(**FILE, cascade=True, size=2).then(cpu=2),
        ROLL,
    ),
    "local ones too": (Case(**LOCAL, size=2).then(cpu=2), ROLL),
    "unless the manifest asks for new ones": (
        Case(**LOCAL, rotates_local=True, size=2).then(cpu=2),
        ["restart db-0-1 without data-db-0-1", "restart db-0-0 without data-db-0-0", "Done"],
    ),
    "which spares other classes": (Case(**FILE, rotates_local=True, size=2).then(cpu=2), ROLL),
    "and a pod that is repaired": (
        Case(**LOCAL, rotates_local=True).then(crashing("db-0-0"), MIGRATING, cpu=2),
        ["restart db-0-0", "Migrating"],
    ),
    "a local claim outlives its node": (
        Case(**LOCAL).then(node_gone("db-0-1")),
        ["WaitingForCapacity"],
    ),
    "unless the manifest asks for recovery": (
        Case(**LOCAL, recovers_local=True).then(node_gone("db-0-1")),
        ["restart db-0-1 without data-db-0-1", "Done"],
    ),
    "which waits for the copies": (
        Case(**LOCAL, recovers_local=True).then(node_gone("db-0-1"), MIGRATING),
        ["WaitingForCapacity"],
    ),
    "and for the timeout": (
        Case(**LOCAL, recovers_local=True, spec={"unschedulableTimeout": "1000h"}).then(
            node_gone("db-0-1")
        ),
        ["WaitingForCapacity"],
    ),
    "claims grow before the files on them": (
        Case(**FILE, size=2).then(volume_gib=4),
        ["expand data-db-0-0 to 4Gi", "expand data-db-0-1 to 4Gi", *ROLL],
    ),
    "a paused cluster's claims do not grow": (
        Case(**FILE).then(volume_gib=4, paused=True),
        ["Paused"],
    ),
    "another class is refused": (Case(**FILE).then(storage_class="other"), ["InvalidSpec"]),
}


@table(CLAIMS)
def test_claims(case, expected):
    assert case.story() == expected


CLEANINGS = {
    "a new volume is left as it is by default": (Case(**FILE).then(size=4), {}),
    "or initialised as the manifest says": (
        Case(**FILE, cleans=True).then(size=4),
        {"db-0-3": "deleteFiles"},
    ),
    "so is a device": (Case(storage="block", cleans=True).then(size=4), {"db-0-3": "dd"}),
    "a restart cleans nothing": (Case(**FILE, cleans=True).then(cpu=2), {}),
    "nor does a repair": (Case(**FILE, cleans=True).then(crashing("db-0-0"), cpu=2), {}),
    "nor a shrink": (Case(**FILE, cleans=True).then(size=2), {}),
    "a replaced claim is a new volume": (
        Case(**LOCAL, cleans=True, rotates_local=True, size=2).then(cpu=2),
        {"db-0-0": "deleteFiles", "db-0-1": "deleteFiles"},
    ),
    "a kept file is deleted before its pod rejoins, with no method set": (
        Case(**FILE).then(size=2).then(size=3),
        {"db-0-2": "deleteFiles"},
    ),
    "a kept device is zeroed": (Case(storage="block").then(size=2).then(size=3), {"db-0-2": "dd"}),
    "and only once": (Case(**FILE).then(size=2).then(size=3).then(cpu=2), {}),
}


@table(CLEANINGS)
def test_cleaning(case, expected):
    orders = [
        (act.pod.name, order) for act in case.acts(steps.OrderCleaning) for order in act.orders
    ]
    assert sorted((pod, order.partition(":")[0]) for pod, order in orders) == [*expected.items()]
