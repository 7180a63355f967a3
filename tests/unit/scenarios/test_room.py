"""What status says as a namespace fills up."""

import asyncio

from tests.soak.process import POLLED


async def test_a_namespace_that_fills_up_warns_and_then_names_its_limit(loaded):
    cluster = await loaded()
    cluster.data.fill("test", 60)
    assert "over 80% of what stop-writes-used-pct allows" in await cluster.wait_reason("RoomLow")
    assert 80 < cluster.status["room"]["test"]["usedPercent"] < 95

    writes = cluster.site.operator.link.writes
    cluster.data.fill("test", 60.5)
    await asyncio.sleep(POLLED)
    assert cluster.site.operator.link.writes == writes

    cluster.data.fill("test", 75)
    assert "raise its data-size" in await cluster.wait_reason("WritesRefused")
    assert (cluster.status["fullest"], cluster.condition("RoomLow")) == ("100%", {})
    cluster.data.fill("test", 10)
    await cluster.wait_reason("Settled")
    assert cluster.condition("WritesRefused") == {}


async def test_status_says_what_a_deletion_would_destroy_and_sums_itself_up(loaded):
    cluster = await loaded()
    await asyncio.sleep(POLLED)
    assert cluster.status["onDeletion"].startswith("Deleting db destroys about ")
    assert cluster.status["summary"][:2] == [
        "Completed: Rolled out and settled.",
        "3/3 pods are ready.",
    ]
