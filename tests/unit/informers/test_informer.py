import asyncio
import itertools
import time

import pytest
from prometheus_client import REGISTRY

from informers.errors import ApiError, Unreachable
from informers.informer import Informer
from informers.resource import CONFIG_MAPS
from tests.unit.informers.fake_api import ScriptedCollection, decode_thing, settle, thing

pytestmark = pytest.mark.looptime

A = ("ns", "a")
GONE = ApiError(410, "Expired")


@pytest.fixture
def watch(spawn):
    def start(api, decode=decode_thing, **options):
        informer = Informer(api, CONFIG_MAPS, decode, **options)
        seen = []
        informer.subscribe(lambda *change: seen.append(change))
        spawn(informer.run())
        return informer, seen

    return start


async def synced(watch, api, **options):
    informer, seen = watch(api, **options)
    await informer.wait_synced()
    seen.clear()
    return informer, seen


def unreadable(name, version):
    return thing(name, version, colour=5)


async def test_list_then_watch(watch):
    api = ScriptedCollection(thing("a", 1))
    informer, seen = watch(api)
    await informer.wait_synced()
    api.send("MODIFIED", thing("a", 11))
    api.send("ADDED", thing("b", 12))
    api.send("DELETED", thing("a", 13))
    await settle()
    assert api.watches == ["10"]
    assert seen == [
        (None, thing("a", 1), True),
        (thing("a", 1), thing("a", 11), False),
        (None, thing("b", 12), False),
        (thing("a", 13), None, False),
    ]
    assert informer.list() == [thing("b", 12)]


async def test_a_handler_sees_the_updated_cache_and_survives_a_crashing_one(watch):
    api = ScriptedCollection()
    informer, _ = await synced(watch, api, indexes={"colour": lambda obj: obj.data.values()})
    found = []
    informer.subscribe(lambda *_: 1 / 0)
    informer.subscribe(lambda *_: found.append(informer.by_index("colour", "red")))
    api.send("ADDED", thing("a", 11, colour="red"))
    api.send("MODIFIED", thing("a", 12, colour="blue"))
    await settle()
    assert found == [[thing("a", 11, colour="red")], []]


def same_data(old, new):
    return old.data == new.data


async def test_an_update_that_changes_nothing_reaches_the_cache_and_no_handler(watch):
    api = ScriptedCollection(thing("a", 1))
    informer, seen = await synced(watch, api, same=same_data)
    api.send("MODIFIED", thing("a", 11))
    await settle()
    assert (informer.get(A), seen) == (thing("a", 11), [])
    api.send("MODIFIED", thing("a", 12, colour="red"))
    await settle()
    assert seen == [(thing("a", 11), thing("a", 12, colour="red"), False)]


# How the watch stops after a bookmark at 15, and the version that the next one starts from.
RESUMED, RELISTED = "15", "20"
ENDINGS = {
    "clean end": (None, RESUMED),
    "refused connection": (Unreachable("refused"), RESUMED),
    "429": (ApiError(429), RESUMED),
    "410 status": (GONE, RELISTED),
    "410 event": (b'{"type":"ERROR","object":{"code":410,"message":"too old"}}', RELISTED),
    "429 event": (b'{"type":"ERROR","object":{"code":429,"message":"slow down"}}', RESUMED),
    "500": (ApiError(500), RELISTED),
    "garbage": (b"<html>", RELISTED),
    "unknown event": (b'{"type":"ODD","object":{}}', RELISTED),
    "event without an object": (b'{"type":"ADDED","object":null}', RELISTED),
}


@pytest.mark.parametrize(("ending", "version"), ENDINGS.values(), ids=ENDINGS.keys())
async def test_recovery(watch, ending, version):
    api = ScriptedCollection()
    await synced(watch, api)
    api.version = 20
    api.bookmark(15)
    api.send_raw(ending)
    await asyncio.sleep(0.7)
    assert len(api.watches) == (2 if ending is None else 1)
    await asyncio.sleep(1)
    assert api.watches == ["10", version]


async def test_watches_that_end_at_once_back_off_until_it_is_quiet(watch):
    api = ScriptedCollection()
    for _ in range(9):
        api.send_raw(None)
    await synced(watch, api)
    await asyncio.sleep(1000)
    gaps = [after - before for before, after in itertools.pairwise(api.lists)]
    for gap, least in zip(gaps, [0.8, 1.6, 3.2, 6.4, 12.8, 25.6, 30, 30, 30], strict=True):
        assert least - 0.001 <= gap <= 2 * least + 0.001
    api.send_raw(GONE)
    await asyncio.sleep(1.7)
    assert len(api.lists) == 11


async def test_a_relist_reports_what_was_missed(watch):
    api = ScriptedCollection(thing("same", 1), thing("gone", 2), thing("reborn", 3))
    informer, seen = await synced(watch, api)
    reborn = thing("reborn", 12, uid="second")
    api.items, api.version = [thing("same", 1), reborn, thing("new", 13)], 20
    api.send_raw(GONE)
    await asyncio.sleep(2)
    assert seen == [
        (thing("gone", 2), None, False),
        (thing("reborn", 3), reborn, False),
        (None, thing("new", 13), False),
    ]
    assert informer.list() == api.items


async def test_a_relist_that_fails_on_a_later_page_changes_nothing(watch):
    api = ScriptedCollection(thing("a", 1))
    informer, seen = await synced(watch, api)
    api.items = [thing(f"n{number}", 11) for number in range(600)]
    api.list_errors = [None, GONE]
    api.send_raw(GONE)
    await asyncio.sleep(2)
    assert (len(api.lists), informer.list(), seen) == (2, [thing("a", 1)], [])
    await asyncio.sleep(4)
    assert informer.list() == api.items


async def test_an_unreadable_object_is_skipped_but_never_looks_deleted(watch):
    api = ScriptedCollection(thing("a", 1), unreadable("b", 2))
    informer, seen = await synced(watch, api)
    api.send("MODIFIED", unreadable("a", 11))
    api.send_raw(None)
    await settle()
    assert api.watches == ["10", "11"]
    api.items, api.version = [unreadable("a", 11)], 11
    api.send_raw(GONE)
    await asyncio.sleep(2)
    assert (informer.list(), seen) == ([thing("a", 1)], [])
    api.send("DELETED", unreadable("a", 12))
    await settle()
    assert (informer.list(), seen) == ([], [(thing("a", 1), None, False)])


@pytest.mark.parametrize("error", [ApiError(403), ApiError(404), Unreachable("refused")])
async def test_a_failing_first_list_is_raised_and_retried(watch, error):
    api = ScriptedCollection(thing("a", 1))
    api.list_errors = [error]
    informer, _ = watch(api)
    with pytest.raises(type(error)):
        await informer.wait_synced()
    await asyncio.sleep(2)
    await informer.wait_synced()
    assert informer.get(A) == thing("a", 1)


async def test_the_wait_for_a_sync_is_limited(watch):
    api = ScriptedCollection()
    api.list_delay = 1000
    with pytest.raises(Unreachable, match="listing configmaps took more than 120 s"):
        await watch(api)[0].wait_synced()


async def test_an_optional_resource_may_appear_later_and_then_outlives_a_refusal(watch):
    api = ScriptedCollection(thing("a", 1))
    api.list_errors = [ApiError(404), ApiError(403)]
    informer, seen = await synced(watch, api, optional=True)
    await asyncio.sleep(119)
    assert (informer.available, informer.list(), len(api.lists)) == (False, [], 2)
    await asyncio.sleep(2)
    assert (informer.available, seen) == (True, [(None, thing("a", 1), False)])
    api.list_errors = [ApiError(403)]
    api.send_raw(GONE)
    await asyncio.sleep(2)
    assert (api.list_errors, informer.list()) == ([], [thing("a", 1)])


async def test_namespaces_share_one_cache_that_holds_no_others(watch):
    one, two, other = (thing("a", 1, namespace=name) for name in ("one", "two", "other"))
    api = ScriptedCollection(one, two, other)
    informer, _ = await synced(watch, api, namespaces=["one", "two", "one"])
    informer.observe(thing("b", 99, namespace="other"))
    api.send_raw(GONE)
    await asyncio.sleep(2)
    assert len(api.lists) == 3
    assert sorted(obj.metadata.namespace for obj in informer.list()) == ["one", "two"]
    assert REGISTRY.get_sample_value("informer_cached_objects", {"resource": "configmaps"}) == 2


async def test_own_writes_show_at_once_and_only_the_watch_notifies(watch):
    api = ScriptedCollection(thing("a", 1))
    informer, seen = await synced(watch, api)
    informer.observe(thing("a", 11))
    assert informer.get(A) == thing("a", 11)
    informer.forget(A, "uid-a")
    assert (informer.get(A), seen) == (None, [])
    api.send("MODIFIED", thing("a", 11))
    await settle()
    assert (informer.get(A), seen) == (None, [(thing("a", 1), thing("a", 11), False)])


async def test_the_event_for_an_own_write_is_not_decoded_again(watch):
    api, decoded = ScriptedCollection(), []

    def decode(raw):
        decoded.append(decode_thing(raw))
        return decoded[-1]

    informer, seen = await synced(watch, api, decode=decode)
    earlier, own, other, later = thing("a", 11), thing("a", 12), thing("b", 13), thing("a", 14)
    informer.observe(own)
    for each in (earlier, own, other, later):
        api.send("MODIFIED", each)
    await settle()
    assert [new for _, new, _ in seen] == [earlier, own, other, later]
    assert decoded == [earlier, other, later]


async def test_a_resync_and_a_late_subscriber_replay_the_cache_as_no_news(watch):
    informer, seen = await synced(watch, ScriptedCollection(thing("a", 1)))
    await asyncio.sleep(12 * 3600)
    assert seen == [(thing("a", 1), thing("a", 1), True)]
    late = []
    informer.subscribe(lambda *change: late.append(change))
    assert late == [(None, thing("a", 1), True)]


async def test_a_slow_page_gives_way_to_other_tasks(watch):
    decoded, progress = [], set()

    def slow_decode(raw):
        time.sleep(0.003)
        decoded.append(raw)
        return decode_thing(raw)

    informer, _ = watch(ScriptedCollection(*(thing(str(n), 1) for n in range(10))), slow_decode)
    while not informer.available:
        progress.add(len(decoded))
        await asyncio.sleep(0)
    assert progress == set(range(11))
