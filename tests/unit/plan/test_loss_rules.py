"""Edits that must lose records are held, and those that need not are not."""

from controller.model.annotations import ALLOW_DATA_LOSS
from tests.unit.plan.faults import EMPTY, budget_saying, crashing, saying, silent
from tests.unit.plan.tables import Case, table

ROLL = ["restart db-0-1", "restart db-0-0", "Done"]
ROTATING = {"storage": "file", "storage_class": "local", "rotates_local": True}

HELD = {
    "a shrink with one copy": (Case(factor=1).then(size=2), "replication-factor 1"),
    "on disks too": (Case(factor=1, storage="file").then(size=2), "replication-factor 1"),
    "a shrink beside a change to one copy": (Case().then(size=2, factor=1), "replication-factor 1"),
    "a silent node may have records": (
        Case(factor=1).then(EMPTY, silent("db-0-2"), size=2),
        "does not answer",
    ),
    "a restart of one copy in memory": (
        Case(factor=1).then(cpu=2),
        "db-0-0, db-0-1, db-0-2 loses the only copy of their records in namespace test, "
        "as they are in memory",
    ),
    "of one copy in an emptyDir": (Case(factor=1, storage="scratch").then(cpu=2), "on no claim"),
    "a moved mount": (Case(factor=1, storage="file").then(sub_path="db"), "path or subPath"),
    "disks that are to be ignored": (
        Case(factor=1, storage="file").then(cold_start_empty=True),
        "as cold-start-empty",
    ),
    "a restart that no edit asks for": (
        Case(factor=1).then(operation=("a", "PodRestart")),
        "remove spec.operations",
    ),
    "of one copy on a claim that is replaced": (
        Case(factor=1, **ROTATING).then(cpu=2),
        "would be replaced",
    ),
    "of a single pod, whatever the factor": (Case(size=1).then(cpu=2), "only copy"),
    "a dropped namespace": (Case(cache=True).then(cache=False), "drops namespace cache"),
}


@table(HELD)
def test_a_loss_is_held_reaches_no_object_and_names_its_cause_and_the_way_out(case, expected):
    assert case.story() == ["DataLossHeld"]
    planned = case.last_plan()
    assert (planned.racks, planned.outcome.held) == (None, True)
    assert expected in planned.outcome.message
    assert ALLOW_DATA_LOSS in planned.outcome.message


NOT_HELD = {
    "an allowed shrink": (Case(factor=1).then(size=2, allow_loss=True), ["remove db-0-2", "Done"]),
    "an allowed restart": (Case(size=2, factor=1).then(cpu=2, allow_loss=True), ROLL),
    "an allowed drop": (Case(size=2, cache=True).then(cache=False, allow_loss=True), ROLL),
    "a shrink of an empty namespace": (
        Case(factor=1).then(EMPTY, size=2),
        ["remove db-0-2", "Done"],
    ),
    "a restart of an empty namespace": (Case(size=2, factor=1).then(EMPTY, cpu=2), ROLL),
    "a drop of an empty namespace": (Case(size=2, cache=True).then(EMPTY, cache=False), ROLL),
    "a restart of one copy on a claim": (Case(size=2, factor=1, storage="file").then(cpu=2), ROLL),
    "a warm restart of one copy in memory": (
        Case(enterprise=True, size=1, factor=1).then(fd_max=9000),
        ["warm db-0-0", "Done"],
    ),
    "a shrink to one pod, with two copies": (Case(size=2).then(size=1), ["remove db-0-1", "Done"]),
    "a single pod gets a second copy before its restart": (
        Case(size=1).then(size=2, cpu=2),
        ["add db-0-1", "restart db-0-0", "Done"],
    ),
    "a revert ends a hold": (Case(factor=1).then(size=2).then(size=3), ["Done"]),
}


@table(NOT_HELD)
def test_what_loses_nothing_or_is_allowed_goes_ahead(case, expected):
    assert case.story() == expected


def test_an_accepted_loss_still_waits_for_the_budget_as_other_records_rest_on_the_others():
    down = crashing("db-0-1", "db-0-2")
    held = Case(storage="file").then(down, size=2)
    assert held.story() == ["DataLossHeld"]
    assert held.then(down, allow_loss=True).story()[0] == "remove db-0-2"
    granting = budget_saying(disruptions_allowed=1)
    assert held.then(down, granting, allow_loss=True).story() == ["ClosingBudget"]


def test_a_hold_names_a_namespace_whose_other_copies_are_unproven_beside_one_that_has_none():
    outside = saying("db-0-0", cluster_size=0, cluster_key="0", stable_key="")
    cluster = Case(size=4, storage="file", factor=3, cache=True, cache_in_file=True, cache_factor=1)
    held = cluster.then(crashing("db-0-3"), outside, size=3)
    assert "namespace cache and test" in held.last_plan().outcome.message
