"""The nodes are asked again, whatever became of the last round."""

import asyncio

from controller.database.client import sweep


async def test_a_round_that_raises_does_not_end_the_asking(loaded, monkeypatch):
    cluster = await loaded(size=3)
    facts_of, faults = sweep._facts_of, [KeyError("a reply that nobody foresaw")]

    async def failing_once(*arguments):
        if faults:
            raise faults.pop()
        return await facts_of(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(sweep, "_facts_of", failing_once)
        await cluster.roll_out(image="8.1.1.2")
    assert not faults


async def test_a_node_whose_reply_always_raises_is_asked_at_the_usual_pace(loaded, monkeypatch):
    cluster = await loaded(size=3)
    asked = []

    async def failing(*arguments):
        asked.append(arguments)
        raise KeyError("a reply that nobody foresaw")

    with monkeypatch.context() as patch:
        patch.setattr(sweep, "_facts_of", failing)
        cluster.edit(image="8.1.1.2")
        await asyncio.sleep(10)
        assert "could not be read" in cluster.status["phaseReason"]
    assert 3 < len(asked) <= 3 * 4 * 10
