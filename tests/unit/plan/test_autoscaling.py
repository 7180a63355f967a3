"""An autoscaler's lower size counts only once it has stood for the whole delay."""

import itertools

from controller.plan.state.picture import Policy
from tests.unit.plan.driving import cluster, drive, running

POLICY = Policy(scale_down_delay=300)


def sizes_worked_towards(asked, start=6):
    """Ask for one size a minute, and return how many pods there are after each."""
    world, sizes = running(cluster(size=start)), []
    for minute, wanted in enumerate(asked):
        seen = {"hpa_aimed": True, "now": minute * 60, "policy": POLICY}
        run = drive(world, cluster(size=wanted), passes=12, **seen)
        sizes.append(len(world.kubernetes.pods))
        assert run.reason == ("Done" if sizes[-1] == wanted else "ScaleDownDelayed")
    return sizes


def test_a_swing_between_two_lower_sizes_shrinks_to_the_higher():
    swing = itertools.islice(itertools.cycle([3, 4]), 20)
    assert sizes_worked_towards(swing) == [6] * 6 + [4] * 14


def test_a_swing_back_to_the_present_size_never_shrinks():
    assert set(sizes_worked_towards([3, 3, 3, 3, 6] * 4)) == {6}


def test_each_size_of_a_descent_stands_for_the_whole_delay():
    assert sizes_worked_towards([5] * 5 + [3] * 9) == [6] * 6 + [5] * 6 + [3] * 2
