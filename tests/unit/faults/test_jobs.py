"""The soak's jobs must work where a process is not forked: on macOS, and from Python 3.14."""

import subprocess
import sys

import pytest

SPAWNING = """
import multiprocessing, runpy
multiprocessing.set_start_method("spawn")
runpy.run_module("tests.soak", run_name="__main__", alter_sys=True)
"""


@pytest.mark.slow
def test_jobs_that_start_afresh_play_their_seeds():
    options = "--first=0", "--histories=2", "--steps=2", "--jobs=2"
    command = [sys.executable, "-c", SPAWNING, *options]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert "2 histories (seeds 0 to 1), 0 failed" in result.stdout, result.stderr
