"""Servers of other versions than the manifest's, or than the newest."""

import asyncio

import pytest

from tests.soak.process import POLLED


@pytest.mark.parametrize("old", ["7.0.0.26", "7.1.0.23"])
async def test_an_upgrade_may_bring_a_new_replication_factor(loaded, old):
    cluster = await loaded(image=old, storage="file")
    await cluster.roll_out(image="8.1.1.1", factor=3)
    assert cluster.images() == ["8.1.1.1"] * 3
    assert min(cluster.data.live_copies("test")) == 3


async def test_an_old_server_behind_a_tag_with_no_version_takes_live_changes(loaded, monkeypatch):
    monkeypatch.setattr("tests.sandbox.asd.host.RECORDED_BUILD", "7.1.0.23")
    cluster = await loaded(image="stable", dynamic=True)
    servers = cluster.data.servers
    await cluster.roll_out(factor=3, namespace={"nsup-period": 60})
    assert cluster.data.servers == servers
    assert cluster.ask("db-0-0", "namespace/test")["nsup-period"] == "60"


async def test_no_server_is_sent_a_command_that_it_deprecates(loaded):
    cluster = await loaded()
    await asyncio.sleep(POLLED)
    assert [server.deprecated_requests for server in cluster.data.servers] == [0, 0, 0]


async def test_a_downgrade_stays_held_once_the_newer_server_has_crashed(loaded):
    cluster = await loaded(image="7.0.0.26", storage="file")
    cluster.data.hold_migrations()
    cluster.edit(image="8.1.1.1")
    await cluster.wait_reason("Migrating")
    cluster.crash("db-0-2")
    await asyncio.sleep(POLLED)
    cluster.edit(image="7.0.0.26")
    await asyncio.sleep(POLLED)
    assert (cluster.status["reason"], cluster.deletions()) == ("DowngradeHeld", ["db-0-2"])
