"""Plays many seeds, in several processes. One that is not forked cannot import from `__main__`."""

import gc
from collections import deque
from concurrent.futures import ProcessPoolExecutor

from tests.soak.history import play, report

QUEUED_PER_JOB = 8  # so that one long history leaves no process idle
OBJECTS_PER_COLLECTION = 50_000


def _collect_seldom():
    """Spare the frequent garbage collections, which free little while a history lasts."""
    gc.freeze()
    gc.set_threshold(OBJECTS_PER_COLLECTION)


def play_seed(seed, *, make_script, brief):
    """Return what the history counted, and what to print if it failed."""
    script = make_script(seed)
    trace = play(script)
    if not trace.violation:
        return trace.counts, ""
    return trace.counts, f"seed {seed}: {trace.violation}" if brief else report(script, trace)


def in_order(function, seeds, jobs):
    """Yield each seed's result in turn, so that the output does not depend on `jobs`."""
    if jobs == 1:
        _collect_seldom()
        yield from map(function, seeds)
        return
    pool, pending = ProcessPoolExecutor(jobs, initializer=_collect_seldom), deque()
    try:
        for seed in seeds:
            pending.append(pool.submit(function, seed))
            if len(pending) >= QUEUED_PER_JOB * jobs:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    finally:
        pool.shutdown(cancel_futures=True)
