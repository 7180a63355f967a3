"""Short random histories. `make soak` plays longer ones, from other seeds."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.history import play, report
from tests.soak.mutation import mutated_script
from tests.soak.script import random_script
from tests.unit.faults.pinned.table import HISTORIES as PINNED

HISTORIES, PER_TEST, STEPS = 200, 10, 4
QUICK = 30  # how many of them `make test` plays
FIRST_SEEDS = [
    pytest.param(first, marks=() if first < QUICK else pytest.mark.slow)
    for first in range(0, HISTORIES, PER_TEST)
]


@pytest.mark.parametrize("first", FIRST_SEEDS)
def test_no_promise_is_broken_and_the_cluster_converges(first):
    for seed in range(first, first + PER_TEST):
        script = random_script(seed, STEPS)
        trace = play(script)
        if trace.violation:
            replay = f"Replay with: python -m tests.soak --seed {seed} --steps {STEPS}"
            pytest.fail(f"{report(script, trace)}\n{replay}", pytrace=False)


def soak(*arguments, check=True):
    """Run the soak in a process with another hash seed, and return the lines that it prints."""
    return subprocess.run(
        [sys.executable, "-m", "tests.soak", "--steps", str(STEPS), *arguments],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=check,
    ).stdout.splitlines()


def test_a_seed_replays_the_same_history_in_another_process():
    script = random_script(3, STEPS)
    assert soak("--seed", "3") == report(script, play(script)).splitlines()


def test_several_jobs_play_each_of_the_histories_once():
    counts, summary = soak("--first", "3", "--histories", "3", "--jobs", "2")
    passes = sum(play(random_script(seed, STEPS)).counts["pass"] for seed in (3, 4, 5))
    assert f"pass {passes}" in counts.split(", ")
    assert summary == "3 histories (seeds 3 to 5), 0 failed"


def test_a_mutated_history_is_a_pinned_one_with_more_events_and_replays_by_its_seed():
    script = mutated_script(3, STEPS)
    events = [event for _, event in script.steps]
    assert any(
        len(events) > len(pinned.steps) > 0 and all(event in events for _, event in pinned.steps)
        for pinned, _ in PINNED.values()
    )
    assert soak("--seed", "3", "--mutate", check=False)[-2] == repr(script)
