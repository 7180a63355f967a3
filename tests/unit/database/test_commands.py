import pytest

from controller.database.client import commands
from controller.database.client.commands import LiveChangeError, set_live
from controller.database.client.info import InfoError
from controller.database.config.live import compare
from controller.database.config.render import render_config
from controller.model.edition import COMMUNITY
from tests.sandbox.asd.host import Host
from tests.sandbox.asd.world import World
from tests.unit.database.builders import MEMORY, VERSION, canonical, raw

OLD = canonical(raw(logging=[{"name": "console", "any": "info", "hb": "warning"}]))
NEW = canonical(
    raw(
        service={"proto-fd-max": 16000},
        network={"heartbeat": {"interval": 50, "timeout": 6, "connect-timeout-ms": 100}},
        logging=[{"name": "console", "any": "debug", "migrate": "detail"}],
        engine={**MEMORY, "evict-used-pct": 60},
        namespace={"default-ttl": "1d", "nsup-period": 60, "geo2dsphere-within": {"max-cells": 9}},
    )
)
SETTINGS = (
    "get-config:context=service",
    "get-config:context=network",
    "get-config:context=namespace;namespace=test",
    "log/0",
)


def started_on(config):
    text = render_config(config, seeds=[]).replace("MY_NODE_ID", "a0")
    now = 0.0
    server = World(clock=lambda: now).start(text, Host(address="127.1.0.1"))
    now = 60.0  # long enough to load and join
    return server


def settings_of(server):
    return [server.info(command) for command in SETTINGS]


def changes(old, new):
    difference = compare(old, new, edition=COMMUNITY, version=VERSION)
    assert difference.live and not difference.static
    return difference.live


def relaying(server, overrule=lambda command: None):
    async def answer(requests):
        replies = [overrule(command) for command in requests]
        if b"" in replies:
            return b""
        return [reply or server.info(one) for one, reply in zip(requests, replies, strict=True)]

    return answer


def scripted(replies, heard):
    async def answer(requests):
        heard.extend(requests)
        return [replies.get(command.partition(":")[0], "ok") for command in requests]

    return answer


@pytest.mark.parametrize(("old", "new"), [(OLD, NEW), (NEW, OLD)], ids=["there", "back"])
async def test_a_live_node_ends_as_one_started_on_the_new_config(serve, old, new):
    server = started_on(old)
    await set_live(await serve(relaying(server)), changes(old, new))
    assert settings_of(server) == settings_of(started_on(new))


async def test_an_interrupted_change_can_be_repeated(serve):
    steps = changes(OLD, NEW)
    for done in range(len(steps) + 1):
        server = started_on(OLD)
        endpoint = await serve(relaying(server))
        await set_live(endpoint, steps[:done])
        await set_live(endpoint, steps)
        assert settings_of(server) == settings_of(started_on(NEW))


async def test_a_set_is_created_by_its_first_setting(serve):
    server = started_on(OLD)
    limited = canonical(raw(namespace={"sets": [{"name": "s", "stop-writes-count": 7}]}))
    await set_live(await serve(relaying(server)), changes(canonical(raw()), limited))
    assert "stop-writes-count=7" in server.info("sets/test/s")


@pytest.mark.parametrize("reply", ["ERROR:4:bad parameter", "ok"], ids=["refused", "ignored"])
async def test_a_failure_undoes_what_went_before(serve, reply):
    server = started_on(OLD)
    last = "log-set:id=0;migrate=detail"
    endpoint = await serve(relaying(server, {last: reply}.get))
    with pytest.raises(LiveChangeError, match=r"logging\[console\]\.migrate to detail") as raised:
        await set_live(endpoint, changes(OLD, NEW))
    assert raised.value.undone
    assert settings_of(server) == settings_of(started_on(OLD))


async def test_a_node_that_falls_silent_is_not_called_undone(serve):
    server = started_on(OLD)
    endpoint = await serve(relaying(server, lambda command: b"" if server.commands else None))
    with pytest.raises(LiveChangeError, match="could not be set back") as raised:
        await set_live(endpoint, changes(OLD, NEW))
    assert not raised.value.undone


async def test_recluster_needs_the_principal(serve):
    other, principal, busy = [
        await serve(scripted({"recluster": reply}, []))
        for reply in ("ignored-by-non-principal", "ok", "ERROR::unknown")
    ]
    await commands.recluster([other, principal])
    with pytest.raises(InfoError, match="none of the nodes is the principal"):
        await commands.recluster([other])
    with pytest.raises(InfoError, match="ERROR::unknown"):
        await commands.recluster([other, busy])


async def test_repeats_are_fine(serve):
    heard = []
    replies = {"tip": "ERROR::unknown", "tip-clear": "ERROR::0 cleared, 1 not found"}
    endpoint = await serve(scripted(replies, heard))
    await commands.tip(endpoint, "10.0.0.2", 3012, "db")
    await commands.forget_departed(endpoint, ["db-3:3002", "fd00::3:3002"])
    assert heard == [
        "tip:host=10.0.0.2;port=3012;tls=true",
        "tip-clear:host-port-list=db-3:3002",
        "tip-clear:host-port-list=[fd00::3]:3002",
        "services-alumni-reset",
    ]


async def test_a_refusal_names_the_command(serve):
    endpoint = await serve(relaying(started_on(OLD)))
    with pytest.raises(InfoError, match=r"quiesce:.*enterprise only"):
        await commands.quiesce(endpoint)


async def test_a_roster_keeps_the_active_rack(serve):
    heard = []
    roster = "roster=null:pending_roster=null:observed_nodes=M2|A1@2,A0@1"
    await commands.set_roster(await serve(scripted({"roster": roster}, heard)), "test", ["A1@2"])
    assert heard[-1] == "roster-set:namespace=test;nodes=M2|A1@2"


@pytest.mark.parametrize("reply", ["ERROR::unknown", "error"], ids=["from 7.2", "before"])
async def test_a_seed_that_the_node_has_already_is_no_failure(serve, reply):
    asked = []

    async def answer(lines):
        asked.extend(lines)
        return [reply]

    await commands.tip(await serve(answer), "10.0.0.1", 3002)
    assert asked == ["tip:host=10.0.0.1;port=3002"]
