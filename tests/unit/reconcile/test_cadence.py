"""A long migration is polled rarely, and its end is still seen at once."""

import pytest

from controller.plan.steps import EAGER
from controller.reconcile.observe.cadence import Cadence


@pytest.mark.parametrize(("seconds", "most_polls"), [(1, 5), (10, 14), (600, 310)])
def test_the_end_of_a_steady_migration_is_seen_within_one_eager_poll(seconds, most_polls):
    cadence, now, polls = Cadence(), 0, 0
    while now < seconds:
        cadence.note(round(8192 * (1 - now / seconds)), now)
        now, polls = now + max(EAGER, cadence.shortest_pause(3)), polls + 1
    assert now - seconds <= EAGER
    assert polls <= most_polls

    cadence.note(0, now)
    assert cadence.shortest_pause(3) < EAGER


def test_a_large_cluster_is_asked_less_often():
    assert Cadence().shortest_pause(10) == EAGER
    assert Cadence().shortest_pause(250) > 5
