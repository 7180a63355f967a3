"""Edits and mishaps that only a model of each namespace's copies gets right."""

import pytest

from tests.soak.events import (
    Crash,
    CrashLoop,
    DeletePod,
    Edit,
    EvictAll,
    KillNode,
    LoseDisk,
    LoseStatus,
    NoCapacity,
    Revert,
    Split,
)
from tests.soak.history import report, site_after
from tests.soak.intent import Intent
from tests.soak.process import POLLED
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome, observed
from tests.unit.plan.tables import Case

ONE_COPY = {"size": 2, "factor": 1}
HELD_UNTIL_REVERTED = Outcome(shows="DataLossHeld", pods_deleted="")
TWO_CRASH = [(0.1, CrashLoop(2, 20)), (0, CrashLoop(3, 20))]
BESIDE_AN_EMPTY_ONE = {"cache": True, "cache_factor": 1, "cache_in_file": True, "cache_empty": True}


def edited_and_reverted(intent, **changes):
    return Script(intent, [(0.1, Edit(changes)), (10, Revert())])


def edited_with_status_lost(part):
    """Two servers are down, and their pods' shared memory has the only copies of some records."""
    steps = [*TWO_CRASH, (3, LoseStatus(part)), (3, Edit({"cpu": 2})), (8, Revert())]
    return Script(Intent(enterprise=True, size=4), steps)


HISTORIES = {
    "a mount moves from under the only copy": (
        edited_and_reverted(
            Intent(**ONE_COPY, storage="file", directory="/data/db"), mount="/data/db"
        ),
        HELD_UNTIL_REVERTED,
    ),
    "a subPath hides the only copy": (
        edited_and_reverted(Intent(**ONE_COPY, storage="file"), sub_path="db"),
        HELD_UNTIL_REVERTED,
    ),
    "cold-start-empty ignores the only copy": (
        edited_and_reverted(Intent(**ONE_COPY, storage="file"), cold_start_empty=True),
        HELD_UNTIL_REVERTED,
    ),
    "an empty namespace at factor 1 shares a claim with the last copy of another": (
        Script(
            Intent(size=4, storage="file", cascade=True, **BESIDE_AN_EMPTY_ONE),
            [(1, Edit({"size": 3})), (0.3, LoseDisk(0)), (12, Revert())],
            migration_seconds=3,
        ),
        Outcome(claims_deleted=""),
    ),
    "the ledger is unreadable": (
        edited_with_status_lost("garbled"),
        Outcome(way_out="LedgerUnreadable", pods_deleted=""),
    ),
    "the ledger is removed": (edited_with_status_lost("progress"), Outcome(pods_deleted="")),
    "the status is removed": (edited_with_status_lost("all"), Outcome(pods_deleted="")),
    "consent to one loss does not answer the next": (
        Script(
            Intent(factor=1),
            [(0.1, Edit({"size": 2, "allow_loss": True})), (15, Edit({"cpu": 2}))],
        ),
        Outcome(way_out="DataLossHeld", loses=True),
    ),
    "an unused annotation does not answer the loss of a later edit": (
        Script(
            Intent(factor=1, storage="file"),
            [(0.1, Edit({"cpu": 2, "allow_loss": True})), (2, Edit({"size": 2}))],
        ),
        Outcome(way_out="DataLossHeld", loses=True),
    ),
    "lost status revives no spent annotation": (
        Script(
            Intent(enterprise=True, size=4, allow_loss=True),
            edited_with_status_lost("progress").steps,
        ),
        Outcome(shows="DataLossHeld", pods_deleted=""),
    ),
    "a second annotation adds to the loss that the first accepted": (
        Script(
            Intent(size=4, factor=1, storage="file"),
            [(2, NoCapacity(100)), (0, DeletePod(3)), (2, Edit({"size": 2}))],
        ),
        Outcome(way_out="DataLossHeld", loses=True, claims_left="data-db-1-2 data-db-1-3"),
    ),
    "consent lets no eviction lose records": (
        Script(Intent(**ONE_COPY), [(0.1, Edit({"allow_loss": True})), (POLLED, EvictAll(2))]),
        Outcome(evicted=""),
    ),
    "a revert repairs the pod that the edit cut off": (
        edited_and_reverted(Intent(), segment="apart"),
        Outcome(pods_deleted="db-1-2 db-1-2"),
    ),
    "a new pod that an edit cut off leaves before its turn": (
        Script(
            Intent(size=3, racks=((1, ""), (2, ""))),
            [
                (0.1, Edit({"segment": "apart", "size": 4})),
                (10, Edit({"segment": "", "racks": ((1, "v2"), (2, "v2"))})),
            ],
        ),
        Outcome(pods_deleted=""),
    ),
    "status asks for the rack of a pod that is cut off in a retired one": (
        Script(
            Intent(size=3, storage="file"),
            [
                (0.1, Edit({"segment": "apart", "size": 4})),
                (3, KillNode(0, 0.7, returns=False)),
                (3, Edit({"segment": "", "racks": ((1, "v2"),)})),
            ],
        ),
        Outcome(way_out="DataLossHeld NodeJoining"),
    ),
}


@pytest.mark.parametrize(("script", "outcome"), HISTORIES.values(), ids=HISTORIES.keys())
def test_a_history_breaks_no_promise_and_has_its_outcome(script, outcome):
    site = site_after(script)
    assert site.trace.violation is None, report(script, site.trace)
    assert observed(site, outcome) == outcome, report(script, site.trace)


def test_an_event_tells_that_consent_was_used():
    script = Script(Intent(factor=1), [(0.1, Edit({"size": 2, "allow_loss": True}))])
    site = site_after(script)
    assert site.oracle.consent.losses == 1, report(script, site.trace)
    assert site.trace.counts["event DataLossAccepted"], report(script, site.trace)


def test_status_names_every_namespace_that_the_annotation_would_cost():
    hold = Case(factor=1, storage="file", cache=True).then(size=2, cache=False).last_plan().outcome
    assert "drops namespace cache" in hold.message
    assert "namespace test has replication-factor 1" in hold.message


NOTICES = {
    "two of two copies go at once": (Intent(), [(2, DeletePod(0)), (0, DeletePod(1))], 1),
    "one of two copies goes": (Intent(), [(2, DeletePod(0))], 0),
    "a new pod takes the only copy unseen": (
        Intent(size=2, factor=1),
        [(0.1, Crash(5, 6)), (0, Edit({"size": 3})), (4, CrashLoop(2, 60))],
        1,
    ),
    "cold-start-empty is taken out": (
        Intent(**ONE_COPY, storage="file", cold_start_empty=True),
        [(2, Edit({"cold_start_empty": False}))],
        0,
    ),
}


@pytest.mark.parametrize(("intent", "steps", "events"), NOTICES.values(), ids=NOTICES.keys())
def test_a_possible_loss_is_told_once(intent, steps, events):
    site = site_after(script := Script(intent, steps))
    assert site.trace.violation is None, report(script, site.trace)
    assert site.trace.counts["event RecordsMayBeLost"] == events


def test_a_retired_rack_that_a_split_leaves_alone_does_not_pass_for_the_whole_cluster():
    script = Script(
        Intent(enterprise=True, strong=True, size=2, racks=((1, ""),), storage="file"),
        [
            (0.1, Edit({"racks": ((2, ""),), "size": 3, "image": "8.1.1.2"})),
            (36, Split((0, 1), 12)),
            (0.1, Edit({"image": "8.1.1.3"})),
        ],
        migration_seconds=40,
        reaction_seconds=0.5,
        unhurried=True,
    )
    trace = "\n".join(site_after(script).trace.lines)
    before, healed, _ = trace.partition("the split heals")
    assert healed and "delete Pod" not in before
