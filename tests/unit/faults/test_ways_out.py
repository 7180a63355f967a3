"""The simulated user must answer the hold that status names, and only one that has a cause."""

import pytest

from tests.soak.events import CrashLoop, DeletePod, Edit, Revert
from tests.soak.history import report, site_after
from tests.soak.intent import Intent
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome, observed

HISTORIES = {
    "a refused factor is put back, although the claims were resized too": (
        Script(
            Intent(enterprise=True, strong=True, storage="file"),
            [(0.26, Edit({"factor": 3})), (0.05, Edit({"volume_gib": 3})), (1.01, Revert())],
            reaction_seconds=0.3,
            created_first=False,
            last_pause=6,
        ),
        Outcome(way_out="InvalidSpec"),
    ),
    "claims that are kept because an edit cut a pod off are deleted": (
        Script(
            Intent(size=2, racks=((1, ""), (2, "")), storage="block", cascade=True, ignorable=1),
            [
                (0.09, Edit({"segment": "apart"})),
                (1.85, Edit({"image": "8.1.1.2", "racks": ((1, ""),)})),
                (10.15, Edit({"racks": ((4, ""),)})),
            ],
            migration_seconds=0.3,
            load_seconds=2,
            reaction_seconds=0.3,
            lingering_seconds=0.05,
            last_pause=6,
            unhurried=True,
            seed=1214,
        ),
        Outcome(way_out="ClaimRetained DataLossHeld NodeJoining", loses=True, claims_left=""),
    ),
}


@pytest.mark.parametrize(("script", "outcome"), HISTORIES.values(), ids=HISTORIES.keys())
def test_the_user_finds_the_way_out(script, outcome):
    site = site_after(script)
    assert site.trace.violation is None, report(script, site.trace)
    assert observed(site, outcome) == outcome, report(script, site.trace)


def test_an_erased_roster_goes_to_new_empty_pods_only_once_the_user_has_accepted_that():
    script = Script(
        Intent(enterprise=True, strong=True, size=2, storage="file"),
        [
            (0.1, Edit({"image": "8.1.1.1-missing"})),
            (1, DeletePod(0)),
            (0, DeletePod(1)),
            (3, Edit({"racks": ((4, ""),), "image": "8.1.1.1"})),
        ],
        last_pause=6,
    )
    trace = site_after(script).trace
    assert trace.violation is None, report(script, trace)
    acts = [line for line in trace.lines if "nodes=4A" in line or "takes the way out" in line]
    assert "way out of DataLossHeld" in acts[0] and "roster-set" in acts[1]


def test_a_hold_for_pods_that_are_down_names_cold_start_empty():
    steps = [(0.1, CrashLoop(1, 6)), (0, CrashLoop(2, 6)), (3, Edit({"cold_start_empty": True}))]
    lines = site_after(Script(Intent(size=4, storage="file"), steps)).trace.lines
    first_hold = next(line for line in lines if "Held: " in line)
    assert "cold-start-empty" in first_hold
