"""The nodes are asked again, whatever became of the last round."""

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
