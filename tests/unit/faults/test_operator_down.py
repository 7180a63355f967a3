"""With no option set, drains lose nothing while no operator runs, and Services keep an endpoint."""

import asyncio

import pytest

from informers.resource import PODS
from tests.soak.api import is_deleting, is_ready
from tests.soak.events import Drain, Edit, Event, KillServer, StopOperator
from tests.soak.history import play, report
from tests.soak.intent import Intent
from tests.soak.script import Script

DOWN = (0.1, StopOperator(60))
DRAIN_ALL = [(0.01, Drain(pod, 50)) for pod in range(4)]
# After that pause the pod is reported as down, so the oracle excuses no eviction.
CRASH = [(0.1, KillServer(0)), (0.6, Drain(1, 50))]
DRAINS = {
    "in memory": (Intent(), [DOWN, *DRAIN_ALL], 3),
    "two pods": (Intent(size=2), [DOWN, *DRAIN_ALL], 2),
    "two racks": (Intent(size=4, racks=((1, ""), (2, ""))), [DOWN, *DRAIN_ALL], 4),
    "after a container restart": (Intent(), [DOWN, *CRASH], 1),
    "a gate waits for the operator": (Intent(gates=True), [DOWN, *DRAIN_ALL], 1),
}


@pytest.mark.parametrize(("intent", "steps", "evictions"), DRAINS.values(), ids=DRAINS.keys())
def test_drains_end_and_lose_nothing(intent, steps, evictions):
    script = Script(intent, steps, migration_seconds=2.5)
    trace = play(script)
    assert trace.violation is None, report(script, trace)
    assert trace.counts["eviction"] == evictions


class RequireEndpoint(Event, frozen=True):
    seconds: float

    async def happen(self, site):
        for _ in range(int(self.seconds * 50)):
            if not any(is_ready(pod) and not is_deleting(pod) for pod in site.api.all(PODS)):
                site.trace.fail("unavailable", "no pod is ready")
            await asyncio.sleep(0.02)


@pytest.mark.parametrize("gates", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_a_roll_of_two_pods_always_leaves_one_ready(gates, seed):
    steps = [(0.1, RequireEndpoint(25)), (0, Edit({"cpu": 2}))]
    script = Script(Intent(size=2, gates=gates), steps, migration_seconds=0.01, seed=seed)
    trace = play(script)
    assert trace.violation is None, report(script, trace)
    assert trace.counts["delete Pod"] == 2


def test_pods_are_ready_during_the_long_migrations_after_a_full_outage():
    steps = [(2, KillServer(0)), (4, KillServer(1)), (0, KillServer(2)), (6, RequireEndpoint(5))]
    script = Script(Intent(storage="file"), steps, migration_seconds=20)
    trace = play(script)
    assert trace.violation is None, report(script, trace)
