import asyncio
from collections import Counter

import pytest

from controller.reconcile.observe.pacer import BATCH, TICK, Pacer

pytestmark = pytest.mark.looptime


async def test_a_crowd_starts_in_order_one_batch_a_tick():
    pacer, clock, started = Pacer(), asyncio.get_running_loop().time, []
    began = clock()
    for number in range(2 * BATCH + 1):
        pacer.submit(lambda number=number: started.append((number, clock() - began)))
    await asyncio.sleep(10 * TICK)
    assert [number for number, _ in started] == list(range(2 * BATCH + 1))
    assert Counter(round(delay / TICK) for _, delay in started) == {0: BATCH, 1: BATCH, 2: 1}


async def test_a_repeat_starts_once_and_a_withdrawn_one_never():
    pacer, started = Pacer(), []
    for _ in range(BATCH):
        pacer.submit(lambda: None)
    repeated, withdrawn = (lambda: started.append("repeated")), (lambda: started.append("gone"))
    for start in (repeated, withdrawn, repeated):
        pacer.submit(start)
    pacer.withdraw(withdrawn)
    await asyncio.sleep(10 * TICK)
    assert started == ["repeated"]
