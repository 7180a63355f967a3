"""The ledger as it is stored, in this format and the one before."""

import json
from pathlib import Path

import pytest

from controller.plan import steps
from controller.plan.ledger.encoding import decode_ledger, encode_ledger
from controller.plan.ledger.entries import Ledger
from controller.plan.ledger.stores import ANYWHERE, Cohort, Custody, Store
from controller.reconcile.observe.picture import read_ledger
from metrics.clusters import ClusterName
from tests.unit.api.builders import ENTERPRISE
from tests.unit.plan.driving import cluster, drive, on_files
from tests.unit.plan.moments import MOMENTS, crash

FORMAT_1 = json.loads((Path(__file__).parents[2] / "fixtures/format-1.json").read_text())

ON_DISKS = [Store(f"db-0-{n}", "claims", (f"a{n}", f"b{n}"), ("1f", "2e")) for n in range(3)]
ODD = [
    Store("db-0-3", "pod", ("c3",), ("7",)),
    Store("db-0-4", "claims", ("d4",), (ANYWHERE,)),
    ON_DISKS[0].given_up(),
]


def test_a_ledger_reads_back_as_it_was_written():
    apart = frozenset([Cohort(frozenset(ODD[:1]), 1), Cohort(frozenset(ODD[1:]))])
    custody = Custody(Cohort(frozenset(ON_DISKS[1:]), 2), apart, frozenset(ON_DISKS[:1]))
    ledger = Ledger(custody={"test": custody, "bare": Custody()}, factors={"test": 2})
    assert decode_ledger(json.loads(json.dumps(encode_ledger(ledger)))) == ledger


def test_the_largest_cluster_has_a_small_ledger():
    def held(place):
        stores = (Store(f"db-0-{n}", "claims", (f"{n:08x}",), (place,)) for n in range(256))
        return Custody(Cohort(frozenset(stores), 2))

    ledger = Ledger(custody={f"n{n}": held(f"{n:08x}") for n in range(32)})
    assert len(json.dumps(encode_ledger(ledger), separators=",:")) < 50_000


@pytest.mark.parametrize(
    "progress",
    [
        {"format": 3},
        {"format": "2"},
        {"holders": ["db-0-0"]},
        {"format": 2, "factors": "two"},
        {"format": 2, "custody": {"test": {"cohorts": []}}},
        {"format": 2, "custody": {"test": {"cohorts": [{"copies": 2, "stores": {"1": [0]}}]}}},
        {
            "format": 2,
            "stores": ["db-0-0 tape a"],
            "custody": {"test": {"cohorts": [{"copies": 2, "stores": {"1": [0]}}]}},
        },
    ],
)
def test_an_unknown_or_damaged_ledger_holds_the_cluster(progress):
    hold = read_ledger(ClusterName("acko.io", "shop", "db"), {"progress": progress})
    assert "`kubectl patch aerospikeclusters.acko.io db --namespace shop --sub" in hold.message
    assert (hold.reason, hold.held) == ("LedgerUnreadable", True)


def taken_over(moment, progress):
    world, wanted = MOMENTS[moment]()
    world.ledger = read_ledger(ClusterName("acko.io", "shop", "db"), {"progress": progress})
    return world, wanted


@pytest.mark.parametrize(
    ("moment", "restarted", "released"),
    [
        ("at rest", [], []),
        ("in mid roll, on disks", ["db-0-1", "db-0-0"], []),
        ("in mid roll, in memory", ["db-0-1", "db-0-0"], []),
        ("in mid shrink", [], ["data-db-0-3", "data-db-0-2"]),
    ],
)
def test_a_change_that_format_1_began_is_finished(moment, restarted, released):
    run = drive(*taken_over(moment, FORMAT_1[moment]))
    assert [pod.name for step in run.did(steps.Restart) for pod in step.pods] == restarted
    assert [claim.name for step in run.did(steps.ReleaseClaims) for claim in step.keep] == released
    assert (run.reason, run.last.ledger.losses) == ("Done", {})


NEW_IMAGE = cluster(image=f"{ENTERPRISE}-2")
EDITS = {
    "one pod has crashed": (["db-0-2"], NEW_IMAGE),
    "two pods have crashed": (["db-0-1", "db-0-2"], NEW_IMAGE),
    "two disks are away": (["db-0-2", "db-0-3"], on_files(size=2)),
}


@pytest.mark.parametrize(
    ("moment", "has_ledger", "held"),
    [
        ("one pod has crashed", True, False),
        ("two pods have crashed", True, True),
        ("two disks are away", True, True),
        *((moment, False, True) for moment in EDITS),
    ],
)
def test_last_copies_stay_protected_with_format_1_or_no_ledger(moment, has_ledger, held):
    world, _ = taken_over(moment, FORMAT_1[moment] if has_ledger else {})
    (down, wanted), acts = EDITS[moment], []
    for _ in range(8):
        crash(world, *(name for name in down if not acts))
        run = drive(world, wanted, passes=1)
        acts += run.did(steps.Restart | steps.Shrink)
    assert (acts == [], run.reason == "DataLossHeld") == (held, held)
