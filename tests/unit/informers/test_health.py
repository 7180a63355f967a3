"""What the probes say of watches that fail in each way."""

import asyncio

import pytest

from informers.errors import ApiError, Unreachable
from informers.health import why_restart, why_stale
from informers.informer import Informer
from informers.resource import CONFIG_MAPS, PODS
from tests.unit.informers.fake_api import ScriptedCollection, decode_thing

pytestmark = pytest.mark.looptime

DOWN = Unreachable("connection refused")


def break_down(api, error):
    api.list_errors = [error] * 1000
    for _ in range(1000):
        api.send_raw(error)


def mend(api):
    api.list_errors.clear()
    while not api._stream.empty():
        api._stream.get_nowait()


@pytest.fixture
def start(spawn):
    async def start(resource, **options):
        api = ScriptedCollection()
        informer = Informer(api, resource, decode_thing, **options)
        spawn(informer.run())
        await informer.wait_synced()
        return api, informer.watches

    return start


# How the watch of pods fails, how the main one does, whether pods are optional; then whether the
# process is unready, and whether it should be restarted.
CASES = {
    "quiet watches are alive": (None, None, False, False, False),
    "one dead watch beside a live one": (Unreachable("not a list"), None, False, True, True),
    "an outage is no reason to restart": (DOWN, DOWN, False, True, False),
    "nor is the loss of every permission": (ApiError(403), ApiError(403), False, True, False),
    "one lost permission leaves the rest served": (ApiError(403), None, False, False, False),
    "and so does one removed CRD": (ApiError(404), None, False, False, False),
    "an optional CRD may be removed": (ApiError(404), None, True, False, False),
}


@pytest.mark.parametrize(
    ("failure", "other_failure", "optional", "unready", "restart"), CASES.values(), ids=CASES.keys()
)
async def test_probes(start, failure, other_failure, optional, unready, restart):
    pods, watches = await start(PODS, optional=optional)
    other, more = await start(CONFIG_MAPS)
    watches += more
    await asyncio.sleep(1000)
    for api, error in ((pods, failure), (other, other_failure)):
        if error:
            break_down(api, error)
    await asyncio.sleep(60)
    assert (why_stale(watches, more), why_restart(watches)) == ("", "")
    await asyncio.sleep(600)
    assert (bool(why_stale(watches, more)), bool(why_restart(watches))) == (unready, restart)
    if unready:
        assert why_stale(watches, more) == f"the watch of pods has been dead for 660 s: {failure}"

    mend(pods), mend(other)
    for _ in range(70):  # they come back one by one
        await asyncio.sleep(1)
        assert restart or not why_restart(watches)
    assert (why_stale(watches, more), why_restart(watches)) == ("", "")


async def test_one_main_watch_is_enough(start):
    (first, watches), (second, more) = await start(PODS), await start(PODS)
    watches += more
    for api, unready in ((first, False), (second, True)):
        break_down(api, ApiError(403))
        await asyncio.sleep(600)
        assert bool(why_stale(watches, watches)) == unready
