import itertools

from controller.plan.autoscaling import delay_shrink
from controller.plan.ledger import Ledger
from controller.plan.picture import Picture, Policy
from tests.unit.plan.driving import cluster

DELAY = 300


def sizes_worked_towards(asked, start=6):
    """One request a minute."""
    ledger, size, sizes = Ledger(), start, []
    for minute, wanted in enumerate(asked):
        picture, wait = delay_shrink(
            Picture(
                cluster=cluster(size=wanted),
                ledger=ledger,
                accepted_size=size,
                hpa_aimed=True,
                now=minute * 60,
                policy=Policy(scale_down_delay=DELAY),
            )
        )
        ledger, size = picture.ledger, picture.cluster.size
        assert (wait is None) == (size == wanted)
        sizes.append(size)
    return sizes


def test_a_swing_between_two_lower_sizes_shrinks_to_the_higher():
    swing = itertools.islice(itertools.cycle([3, 4]), 20)
    assert sizes_worked_towards(swing) == [6] * 6 + [4] * 14


def test_a_swing_back_to_the_present_size_never_shrinks():
    assert set(sizes_worked_towards([3, 3, 3, 3, 6] * 4)) == {6}


def test_each_size_of_a_descent_stands_for_the_whole_delay():
    assert sizes_worked_towards([5] * 5 + [3] * 9) == [6] * 6 + [5] * 7 + [3]
