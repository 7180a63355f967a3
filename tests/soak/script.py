"""A history as data: a cluster, and what happens to it when. A seed makes a random one."""

import math
from bisect import bisect
from itertools import accumulate
from random import Random

from msgspec import Struct, structs

from controller.model.dialect import ACKO, ASDB
from tests.soak import events
from tests.soak.intent import DEFAULT_FD_MAX, UNSTARTABLE_FD_MAX, Intent
from tests.soak.volumes import FIXED, LOCAL, OFFLINE

MOST_STEPS = 12


class Script(Struct, frozen=True, repr_omit_defaults=True):
    start: Intent
    steps: list[tuple[float, events.Event]]  # each after a pause, in seconds
    migration_seconds: float = 1.0
    load_seconds: float = 0.4  # of a cold start from a disk that holds records
    reaction_seconds: float = 0.01  # from a reason for a pass until that pass
    lingering_seconds: float = 0.3  # about how long an eviction takes, and then a termination
    created_first: bool = True  # or else the steps begin while the cluster is being built
    last_pause: float = 1.0  # before the user mends what is wrong with the manifest
    # The operator is slow where nothing races it: while idle, and once the faults are long over.
    # Such a history takes far fewer passes.
    unhurried: bool = False
    deletes_after: float = math.inf  # seconds from the first step until clients begin to delete
    final_roll: bool = False  # once all is over, Enterprise pods restart with no fault about
    resizes: str = "absent"  # in place; or `quick`, `slow`, `infeasible`, or `refused` by the API
    seed: int = 0  # of every delay that the steps do not state


def random_script(seed, most_steps=MOST_STEPS):
    random = Random(seed)
    intent = start = _cluster(random)
    # Half of the histories repeat a few kinds of edit and fault, which reaches deeper states.
    kinds = random.choice([3, 100])
    edits, faults = ([random.random() for _ in range(kinds)] for _ in range(2))
    steps = []
    for number in range(random.randint(2, most_steps)):
        if random.random() < (0.4 if steps else 0.8):
            event = random_edit(random, intent, number, edits)
            intent = structs.replace(intent, **getattr(event, "changes", {}))
        else:
            event = random_fault(random, faults)
        pause = round(random.random() * random.choice([0.1, 1, 1, 4]), 2)
        if intent.has_claims and not isinstance(event, events.Edit) and random.random() < 0.3:
            event = events.AroundRefill(event, ordered=random.random() < 0.5)
        steps.append((pause, event))
    return Script(
        start,
        steps,
        migration_seconds=random.choice([0.3, 0.3, 1.0, 2.5]),
        load_seconds=random.choice([0.1, 0.4, 0.4, 2]),
        reaction_seconds=random.choice([0.01, 0.1, 0.3, 0.3]),
        lingering_seconds=random.choice([0.05, 0.3, 0.3, 1.5]),
        created_first=random.random() < 0.9,
        last_pause=random.choice([0.1, 2, 6]),
        unhurried=random.random() < 0.9,
        deletes_after=random.choice([0, 0, 0, 3, math.inf]),
        final_roll=start.enterprise and random.random() < 0.5,
        resizes=random.choice(["quick", "quick", "slow", "infeasible", "refused", "absent"]),
        seed=seed,
    )


def _cluster(random):
    def chance(probability):
        return random.random() < probability

    enterprise = chance(0.4)
    storage = random.choice(["memory", "memory", "scratch", "file", "file", "file", "block"])
    intent = Intent(
        group=random.choice([ACKO.group, ASDB.group]),
        enterprise=enterprise,
        strong=enterprise and storage in ("file", "block") and chance(0.25),
        rack_aware=enterprise and chance(0.6),
        fill_delay=600 if enterprise and chance(0.3) else 0,
        size=random.choice([2, 3, 3, 4, 4, 5]),
        factor=random.choice([1, 2, 2, 2, 2, 3]),
        racks=random.choice([((1, ""),), ((1, ""),), ((1, ""), (2, ""))]),
        quorum=2 if chance(0.15) else 1,
        storage=storage,
        dynamic=chance(0.6),
        restart_batch=random.choice([1, 2, 4]),
        shrink_batch=random.choice([1, 2, 4]),
        ignorable=random.choice([0, 0, 1, 2]),
        max_unavailable=random.choice([1, 1, 3]),
        gates=chance(0.5),
        parallel=chance(0.75),
    )
    intent = structs.replace(
        intent,
        cache=chance(0.25),
        cache_factor=random.choice([1, 2, 2, 3]),
        cache_in_file=chance(0.6),
        cache_empty=chance(0.5),
        directory=random.choice(["/data", "/data/db"]),
        cold_start_empty=storage != "memory" and not intent.strong and chance(0.08),
        secured=enterprise and chance(0.25),
        window=random.choice(["0", "1", "30"]) if chance(0.15) else "",
    )
    if intent.strong:
        intent = structs.replace(intent, size=max(intent.size, intent.factor))
    if not intent.has_claims:
        return intent
    storage_class = random.choice(["standard", "standard", LOCAL, LOCAL, FIXED, OFFLINE])
    return structs.replace(
        intent,
        storage_class=storage_class,
        cascade=chance(0.5),
        cleans=chance(0.6),
        refills=chance(0.95),
        rotates_local=storage_class == LOCAL and chance(0.5),
        recovers_local=storage_class == LOCAL and chance(0.5),
    )


def random_edit(random, intent, number, favourites):
    racks, rack = dict(intent.racks), random.choice(intent.racks)[0]
    others = {n: revision for n, revision in racks.items() if n != rack}
    new_rack = {random.choice([n for n in range(1, 6) if n not in racks]): ""}
    regrouped = random.choice([others or racks | new_rack, others | new_rack, racks | new_rack])
    operation = f"op{number}", random.choice(["PodRestart", "WarmRestart"])
    on_disk = intent.storage != "memory" and not intent.strong
    movable = intent.has_files and not intent.strong
    choices = [
        (5, {"size": random.choice([1, 2, 2, 3, 3, 4, 5, 6])}),
        (2, {"image": random.choice(["8.1.1.1", "8.1.1.2"])}),
        (1, {"image": random.choice(["8.1.1.1-missing", "8.1.1.1-crashing"])}),
        (2, {"cpu": intent.cpu + 1}),
        (1 + 5 * intent.hibernated + intent.has_claims, {"hibernated": not intent.hibernated}),
        (0.5, {"window": "" if intent.window else "30"}),
        (0.5, {"unschedulable": not intent.unschedulable}),
        (0.7, {"blocked": (f"node-{random.randrange(4)}",)}),
        (1.5, {"sprigs": 512 if intent.sprigs == 256 else 256}),
        (1.5, {"fd_max": DEFAULT_FD_MAX + 1 + number}),
        (0.5, {"fd_max": UNSTARTABLE_FD_MAX}),
        (2.5, {"factor": random.choice([1, 2, 2, 3, 3])}),
        (0.7, {"cache": not intent.cache}),
        (0.5, {"restart_batch": random.randint(1, 4), "shrink_batch": random.randint(1, 4)}),
        (2, {"racks": tuple(regrouped.items())[-3:]}),
        (2, {"racks": tuple((racks | {rack: f"v{number}"}).items())}),
        (2 * intent.has_claims, {"volume_gib": intent.volume_gib + 1}),
        (1.5, {"operation": operation}),
        (0.7, {"paused": not intent.paused}),
        (0.5 * intent.cache, {"cache_factor": random.randint(1, 3)}),
        (0.7 * movable, {"mount": intent.directory if intent.mount == "/data" else "/data"}),
        (0.7 * movable, {"sub_path": "" if intent.sub_path else "db"}),
        (0.7 * on_disk, {"cold_start_empty": not intent.cold_start_empty}),
        (0.5, {"segment": "" if intent.segment else "apart"}),
        # Until the users exist nobody may lift a fill delay, which outlasts a history.
        (0.5 * (intent.enterprise and not intent.fill_delay), {"secured": True}),
        (1 * intent.secured, {"password": random.choice(["first", "second"])}),
    ]
    if number and random.random() < 0.2:
        return events.Revert()
    chosen = [_pick(random, choices, favourites) for _ in range(random.choice([1, 1, 2]))]
    if random.random() < 0.05:
        chosen.append({"allow_loss": True})
    return events.Edit({key: value for change in chosen for key, value in change.items()})


def random_fault(random, favourites):
    pod, seconds = random.randrange(8), round(random.uniform(0.2, random.choice([1, 4, 8])), 2)
    choices = [
        (1, events.KillServer(pod)),
        (1.5, events.CrashLoop(pod, 2 * seconds)),
        (1, events.DeletePod(pod)),
        (0.5, events.LoseDisk(pod)),
        (1, events.LoseStatus(random.choice(["progress", "garbled", "all"]))),
        (0.5, events.DeleteConfigMaps(retired_too=pod < 3)),
        (1, events.DeleteCluster(seconds)),
        (1, events.KillNode(pod, seconds)),
        (1, events.KillNode(pod, seconds, returns=False)),
        (1, events.NoCapacity(2 * seconds)),
        (1, events.FillDisks(random.choice([45, 60, 75]), 2 * seconds)),
        (1, events.Freeze(pod, seconds)),
        (1, events.Split(tuple(random.sample(range(6), random.randint(1, 2))), seconds)),
        (1, events.Drain(pod, seconds)),
        (1, events.EvictAll(seconds)),
        (2, events.StaleCache(random.choice(events.CACHED_KINDS), seconds)),
        (1, events.FailWrites(seconds)),
        (1, events.StopOperator(2 * seconds)),
        (2, events.Crash(random.randint(1, 12), random.choice([0.1, seconds]))),
    ]
    return _pick(random, choices, favourites)


def _pick(random, choices, favourites):
    """Of weighted choices. Each favourite is a point from 0 to 1 along the list."""
    bounds = list(accumulate(weight for weight, _ in choices))
    return choices[bisect(bounds, random.choice(favourites) * bounds[-1])][1]
