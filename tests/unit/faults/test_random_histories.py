"""Short random histories. `make soak` plays longer ones, from other seeds."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.soak.history import play, report
from tests.soak.script import random_script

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


def test_a_seed_replays_the_same_history_in_another_process():
    script = random_script(3, STEPS)
    replayed = subprocess.run(
        [sys.executable, "-m", "tests.soak", "--seed", "3", "--steps", str(STEPS)],
        cwd=Path(__file__).parents[3],
        env=os.environ | {"PYTHONHASHSEED": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert replayed.stdout.splitlines() == report(script, play(script)).splitlines()
