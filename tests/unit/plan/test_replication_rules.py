"""The replication factor, and the roster of a strongly consistent namespace."""

import pytest
from msgspec.structs import replace

from controller.plan.ledger.entries import Jam
from controller.plan.planner import plan
from tests.unit.api.builders import lowered
from tests.unit.manifest import Manifest, racks
from tests.unit.plan.driving import cluster, running
from tests.unit.plan.faults import (
    MIGRATING,
    budget_saying,
    crashing,
    namespaces_saying,
    saying,
    silent,
)
from tests.unit.plan.tables import NOW, Case, table

ON_ALL = "set factor on db-0-0 db-0-1 db-0-2"
STRONG = {"enterprise": True, "strong": True, "storage": "file"}


def blocked(*nodes):
    return {"rosterNodeBlockList": list(nodes)}


FACTORS = {
    "it rises on all nodes at once, with no restart": (Case().then(factor=3), [ON_ALL, "Done"]),
    "and falls": (Case(factor=3).then(factor=2), [ON_ALL, "Done"]),
    "it changes before a restart brings up a node that disagrees": (
        Case().then(factor=3, cpu=2),
        [ON_ALL, "restart db-0-2", "restart db-0-1", "restart db-0-0", "Done"],
    ),
    "a second copy comes before a shrink": (
        Case(factor=1).then(factor=2, size=2),
        [ON_ALL, "remove db-0-2", "Done"],
    ),
    "new pods start on the old factor": (
        Case(size=2).then(size=3, factor=3),
        ["add db-0-2", ON_ALL, "Done"],
    ),
    "a retired rack goes first": (
        Case(size=2, racks=racks(1)).then(racks=racks(2), factor=3),
        [
            *("add db-2-0 db-2-1", "remove db-1-1", "remove db-1-0"),
            *("set factor on db-2-0 db-2-1", "Done"),
        ],
    ),
    "it waits for migrations": (Case().then(MIGRATING, factor=3), ["Migrating"]),
    "for a silent node": (Case().then(silent("db-0-1"), factor=3), ["NodeSilent"]),
    "for a failed pod": (Case().then(crashing("db-0-1"), factor=3), ["PodFailing"]),
    "a lower one waits for a granted eviction": (
        Case(factor=3).then(budget_saying(disrupted_pods=("db-0-0",)), factor=2),
        ["EvictionInProgress"],
    ),
}

ROSTERS = {
    "the first has every pod, even under OrderedReady": (
        Case(**STRONG, exists=False, parallel=False),
        ["add db-0-0", "add db-0-1", "add db-0-2", "roster A0 A1 A2", "Done"],
    ),
    "a new pod is put on it": (
        Case(**STRONG, size=2).then(size=3),
        ["add db-0-2", "roster A0 A1 A2", "Done"],
    ),
    "but not during migrations": (
        Case(**STRONG, size=2).then(MIGRATING, size=3),
        ["add db-0-2", "Migrating"],
    ),
    "pods leave it one at a time, whatever the batch": (
        Case(**STRONG, size=5, factor=3, shrink_batch=2).then(size=3),
        [
            *("quiesce db-0-4", "remove db-0-4", "keep data-db-0-4", "roster A0 A1 A2 A3"),
            *("quiesce db-0-3", "remove db-0-3", "keep data-db-0-3", "roster A0 A1 A2", "Done"),
        ],
    ),
    "a restart leaves it alone": (
        Case(**STRONG, size=2).then(cpu=2),
        ["quiesce db-0-1", "restart db-0-1", "quiesce db-0-0", "restart db-0-0", "Done"],
    ),
    "so does a crash": (Case(**STRONG).then(crashing("db-0-2")), ["PodFailing"]),
    "blocked nodes come off one by one": (
        Case(**STRONG, size=4).then(spec=blocked("A2", "A3")),
        ["roster A0 A1 A3", "roster A0 A1", "Done"],
    ),
    "and return when they are no longer blocked": (
        Case(**STRONG).then(spec=blocked("A2")).then(spec={}),
        ["roster A0 A1 A2", "Done"],
    ),
    "it never gets shorter than the factor, even if a loss is allowed": (
        Case(**STRONG, size=2).then(spec=blocked("A1"), allow_loss=True),
        ["NoRoomHeld"],
    ),
    "a shrink counts only the nodes on it": (
        Case(**STRONG).then(spec=blocked("A0")).then(size=2),
        ["NoRoomHeld"],
    ),
    "a node with an only copy stays on it": (
        Case(**STRONG, factor=1).then(spec=blocked("A2")),
        ["DataLossHeld"],
    ),
    "unavailable partitions stop a shrink": (
        Case(**STRONG).then(namespaces_saying(unavailable_partitions=1), size=2),
        ["PartitionsUnavailable"],
    ),
}


@table(FACTORS | ROSTERS)
def test_replication(case, expected):
    assert case.story() == expected


def test_a_node_on_another_factor_is_put_right_without_waiting_for_the_jam_to_end():
    odd = namespaces_saying("db-0-1", replication_factor=3)
    assert Case().then(odd, MIGRATING).story()[0] == "set factor on db-0-1"


def test_a_jam_is_inferred_only_while_the_servers_allow_no_migration():
    outside = apart_for_a_minute(cluster())
    ledger = plan(saying(migrate_allowed=False).on_picture(outside)).ledger
    assert ledger.jam == Jam(pod="", since=NOW)
    assert plan(replace(outside, ledger=ledger)).ledger.jam is None


def apart_for_a_minute(wanted, **ledger):
    picture = replace(running(wanted).picture(wanted), now=NOW)
    picture = replace(picture, ledger=replace(picture.ledger, split=NOW - 60, **ledger))
    return saying("db-0-2", cluster_size=0, migrate_allowed=False).on_picture(picture)


@pytest.mark.parametrize(("turns", "lasts"), [(7, True), (8, False)])
def test_a_server_that_stays_outside_counts_as_jammed_for_eight_turns(turns, lasts):
    picture = apart_for_a_minute(cluster(), jam=Jam(pod="db-0-2", since=NOW, resets=turns))
    assert (plan(picture).ledger.jam is not None) == lasts


def test_servers_that_are_too_few_to_form_a_cluster_are_not_jammed():
    wanted = lowered(Manifest(quorum=3).manifest())
    picture = apart_for_a_minute(wanted, jam=Jam(pod="", since=NOW))
    picture = saying(cluster_size=0, migrate_allowed=False).on_picture(picture)
    assert plan(picture).ledger.jam is not None
    pods = {name: pod for name, pod in picture.pods.items() if name != "db-0-2"}
    assert plan(replace(picture, pods=pods)).ledger.jam is None
