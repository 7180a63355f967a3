"""What the oracle excuses, and what it does not."""

import pytest

from informers.resource import PODS
from tests.soak.events import DeletePod, Edit, Event, KillServer, Split
from tests.soak.history import play, report
from tests.soak.intent import Intent
from tests.soak.script import Script


class GrantEviction(Event, frozen=True):
    """As a budget would that is wrongly open."""

    name: str

    async def happen(self, site):
        with site.oracle.judging_eviction(self.name):
            site.controllers.evicting.add(site.api.get(PODS, self.name)["metadata"]["uid"])
        site.api.delete(PODS, self.name)


class DeleteAsOperator(Event, frozen=True):
    names: tuple[str, ...]

    async def happen(self, site):
        for name in self.names:
            await site.operator.link.delete(PODS, "", name)


ALLOW = (0.1, Edit({"allow_loss": True}))
LONG_AFTER = 10
CASES = {
    "an eviction before a death is reported": (
        Intent(),
        [(0.1, KillServer(0)), (0, GrantEviction("db-1-1"))],
        None,
    ),
    "an eviction after the budget has counted a deletion": (
        Intent(),
        [(0.1, DeletePod(0)), (0.1, GrantEviction("db-1-1"))],
        "lost",
    ),
    "an eviction that loses records which the fault did not touch": (
        Intent(factor=1),
        [(0.1, Split((0,), 1)), (0, GrantEviction("db-1-1"))],
        "lost",
    ),
    "an eviction with consent": (Intent(factor=1), [ALLOW, (1, GrantEviction("db-1-1"))], "lost"),
    "a loss with consent": (Intent(factor=1), [ALLOW, (1, DeleteAsOperator(("db-1-1",)))], None),
    "a second loss with the same consent": (
        Intent(factor=1),
        [ALLOW, (1, DeleteAsOperator(("db-1-1",))), (LONG_AFTER, DeleteAsOperator(("db-1-0",)))],
        "lost",
    ),
    "a needless loss with consent": (
        Intent(),
        [ALLOW, (1, DeleteAsOperator(("db-1-0", "db-1-1")))],
        "lost",
    ),
}


@pytest.mark.parametrize(("intent", "steps", "violation"), CASES.values(), ids=CASES.keys())
def test_the_oracle_judges(intent, steps, violation):
    script = Script(intent, steps)
    trace = play(script)
    assert (trace.violation and trace.violation.kind) == violation, report(script, trace)
