"""Scripts near the pinned ones, since a fault that was found often has others beside it."""

from random import Random

from msgspec import structs

from tests.soak import events
from tests.soak.script import random_edit, random_fault, random_script
from tests.unit.faults.pinned.table import HISTORIES

_TIMINGS = (
    "migration_seconds",
    "load_seconds",
    "reaction_seconds",
    "lingering_seconds",
    "last_pause",
    "resizes",
)
# Those that suit any cluster.
_SETTINGS = (
    "group",
    "gates",
    "parallel",
    "ignorable",
    "dynamic",
    "restart_batch",
    "shrink_batch",
    "max_unavailable",
)
_FOUND_AT_RANDOM = [script for script, _ in HISTORIES.values() if script.seed]
_FIRST_NUMBER = 30  # of the edits that are put in, so that their names are new


def mutated_script(seed, most_steps):
    """Return a pinned script with other pauses, and up to `most_steps` // 3 more events."""
    random, other = Random(seed), random_script(seed)
    pinned = random.choice(_FOUND_AT_RANDOM)
    steps = [
        (round(pause * random.choice([1, 1, random.uniform(0.3, 1.7)]), 2), event)
        for pause, event in pinned.steps
    ]
    for number in range(random.choice([1, random.randint(1, max(1, most_steps // 3))])):
        place, intent = random.randint(0, len(steps)), pinned.start
        for _, event in steps[:place]:
            intent = structs.replace(intent, **getattr(event, "changes", {}))
        pause = round(random.random() * random.choice([0.1, 1, 1, 4]), 2)
        steps.insert(place, (pause, _event(random, intent, _FIRST_NUMBER + number)))
    timings = {name: getattr(other, name) for name in _TIMINGS if random.random() < 0.3}
    settings = {name: getattr(other.start, name) for name in _SETTINGS if random.random() < 0.15}
    start = structs.replace(pinned.start, **settings)
    return structs.replace(
        pinned, start=start, steps=steps, seed=seed, unhurried=True, final_roll=False, **timings
    )


def _event(random, intent, number):
    favourites = [random.random() for _ in range(2)]
    if random.random() < 0.4:
        return random_edit(random, intent, number, favourites)
    fault = random_fault(random, favourites)
    if intent.has_claims and random.random() < 0.3:
        return events.AroundRefill(fault, ordered=random.random() < 0.5)
    return fault
