"""Pinned histories in which the operator crashes, stops or sees late."""

from controller.model.dialect import ASDB
from tests.soak.events import (
    AroundRefill,
    Crash,
    CrashLoop,
    DeletePod,
    Drain,
    Edit,
    FailWrites,
    Freeze,
    KillNode,
    KillServer,
    LoseDisk,
    Revert,
    StaleCache,
    StopOperator,
)
from tests.soak.intent import UNSTARTABLE_FD_MAX, Intent
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome

NEWCOMERS_CRASH_UNSEEN = [
    (0.1, Crash(7, 14)),
    (0, Edit({"size": 4})),
    (7, CrashLoop(2, 20)),
    (0, CrashLoop(3, 20)),
]

HISTORIES = {
    "a new namespace that keeps a pod from starting is reverted, after the operator's restart": (
        Script(
            Intent(storage="file", cache_in_file=True),
            [
                (0.1, Edit({"cache": True, "fd_max": UNSTARTABLE_FD_MAX})),
                (4, StopOperator(1)),
                (4, Revert()),
            ],
        ),
        Outcome(shows="PodFailing"),
    ),
    "a pod is made from a config that is reverted before the pod is seen": (
        Script(
            Intent(
                group="asdb.aerospike.com",
                racks=((1, ""), (2, "")),
                dynamic=True,
                enterprise=True,
                fill_delay=600,
                storage="file",
            ),
            [
                (2.56, Edit({"fd_max": 15004})),
                (0.89, DeletePod(1)),
                (0.09, Freeze(1, 2.34)),
                (0.03, StaleCache("Pod", 6.51)),
                (0.35, Revert()),
            ],
            seed=205776892,
            reaction_seconds=0.3,
            lingering_seconds=1.5,
        ),
        Outcome(pods_deleted=""),
    ),
    "new pods take partitions and fail, all unseen": (
        Script(
            Intent(size=2, storage="file", cascade=True, refills=False),  # or pods await a verdict
            [
                (0.1, StaleCache("Pod", 6)),
                (0, Edit({"size": 4})),
                (4, CrashLoop(2, 8)),
                (0, CrashLoop(3, 8)),
                (3, Edit({"size": 2})),
            ],
        ),
        Outcome(shows="DataLossHeld", claims_deleted="data-db-1-2 data-db-1-3"),
    ),
    "a server starts unseen, just before its device grows": (
        Script(
            Intent(
                enterprise=True,
                fill_delay=600,
                size=2,
                factor=1,
                racks=((1, ""), (2, "")),
                storage="block",
                cascade=True,
            ),
            [
                (6.22, KillNode(3, 2.57)),
                (1.42, StaleCache("Pod", 5.66)),
                (0.2, Edit({"volume_gib": 3})),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            last_pause=0.1,
            seed=884204287,
        ),
        Outcome(pods_deleted="db-1-0 db-2-0", claims_deleted=""),
    ),
    "two pods crash with both copies in shared memory": (
        Script(
            Intent(
                enterprise=True,
                rack_aware=True,
                size=5,
                dynamic=True,
                restart_batch=2,
                shrink_batch=2,
            ),
            [
                (2.3, StaleCache("Pod", 1.64)),
                (0.04, CrashLoop(2, 7.1)),
                (0.16, CrashLoop(1, 6.72)),
                (5.91, Edit({"image": "8.1.1.2"})),
            ],
            reaction_seconds=0.3,
            last_pause=2,
            seed=623200945,
        ),
        Outcome(shows="DataLossHeld", pods_deleted="db-1-0 db-1-1 db-1-2 db-1-3 db-1-4"),
    ),
    **{
        f"two new pods join and crash unseen, and then comes {what}": (
            Script(
                Intent(enterprise=True, size=2, gates=True),
                NEWCOMERS_CRASH_UNSEEN + steps,
                last_pause=6,
                seed=1,
            ),
            outcome,
        )
        for what, (steps, outcome) in {
            "an image": ([(5, Edit({"image": "8.1.1.2"}))], Outcome(shows="DataLossHeld")),
            "a shrink": ([(5, Edit({"size": 2}))], Outcome(shows="DataLossHeld")),
            "a drain": ([(7.2, Drain(2, 3)), (0, Drain(3, 3))], Outcome(evicted="")),
        }.items()
    },
    "one of three takes writes alone and crashes, all unseen": (
        Script(
            Intent(group=ASDB.group, factor=3, storage="file", cascade=True, parallel=False),
            [
                (0.1, Crash(1, 2.5)),
                (0, Edit({"size": 2})),
                (0.5, CrashLoop(0, 4)),
                (0, CrashLoop(1, 4)),
                (1.5, CrashLoop(2, 25)),
            ],
            load_seconds=2,
            reaction_seconds=0.1,
            last_pause=6,
            seed=539912436,
        ),
        Outcome(shows="DataLossHeld", claims_deleted="data-db-1-2"),
    ),
    **{
        f"the last to run is still down when the operator returns to {what}": (
            Script(
                Intent(storage="file", cascade=True),
                [
                    (0.1, Crash(1, 9)),
                    (0, Edit({"size": 2})),
                    (0.5, CrashLoop(0, 4)),
                    (0, CrashLoop(1, seconds)),
                    (2.5, CrashLoop(2, 30)),
                ],
                reaction_seconds=0.1,
                last_pause=6,
                seed=1,
            ),
            Outcome(shows="DataLossHeld", claims_deleted="data-db-1-2"),
        )
        for what, seconds in {"two servers": 4, "one server": 12}.items()
    },
    "a live read lacks a server for which a chore is due": (
        Script(
            Intent(enterprise=True, size=4, factor=3, gates=True, fill_delay=600),
            [(0.1, CrashLoop(1, 12)), (0.2, StaleCache("Pod", 6)), (0, DeletePod(2))],
            migration_seconds=4,
            reaction_seconds=0.3,
            seed=1,
        ),
        Outcome(shows="PodFailing", pods_deleted=""),
    ),
    "a broken pod's disk has last copies that only cold-start-empty hides": (
        Script(
            Intent(
                size=5,
                racks=((1, ""),),
                quorum=2,
                cache=True,
                cache_in_file=True,
                cache_empty=True,
                dynamic=True,
                storage="file",
                directory="/data/db",
                cold_start_empty=True,
                cascade=True,
                cleans=True,
                restart_batch=2,
                shrink_batch=2,
                ignorable=2,
                gates=True,
            ),
            [
                (0.63, Revert()),
                (0.84, Edit({"image": "8.1.1.1-missing"})),
                (0.69, KillNode(pod=0, seconds=0.43)),
                (0.94, Edit({"image": "8.1.1.1-crashing", "size": 3})),
                (0.63, StaleCache(kind="PersistentVolumeClaim", seconds=0.9)),
            ],
            migration_seconds=0.3,
            load_seconds=2,
            reaction_seconds=0.1,
            lingering_seconds=0.05,
            last_pause=0.1,
            unhurried=True,
            deletes_after=0,
            resizes="slow",
            seed=500564,
        ),
        Outcome(loses=True),
    ),
    "a local claim whose node went before we saw its pod there is replaced": (
        Script(
            Intent(
                group=ASDB.group,
                size=2,
                racks=((1, ""),),
                cache_in_file=True,
                dynamic=True,
                storage="block",
                storage_class="local",
                directory="/data",
                rotates_local=True,
                shrink_batch=2,
            ),
            [
                (0.02, Edit({"size": 5, "allow_loss": True})),
                (0.04, FailWrites(seconds=6.01)),
                (0.93, Revert()),
                (1.0, FailWrites(seconds=0.67)),
                (0.39, KillNode(pod=3, seconds=0.52, returns=False)),
                (0.62, Edit({"sprigs": 512})),
                (0.57, Edit({"size": 3})),
                (0.03, KillNode(pod=6, seconds=0.59, returns=False)),
                (0.64, KillNode(pod=0, seconds=0.48, returns=False)),
            ],
            migration_seconds=2.5,
            load_seconds=2,
            reaction_seconds=0.1,
            lingering_seconds=1.5,
            last_pause=2,
            unhurried=True,
            deletes_after=0,
            resizes="quick",
            seed=700473,
        ),
        Outcome(way_out="WaitingForCapacity", loses=True),
    ),
    "a container that restarted on an emptyDir with no operator running is told": (
        Script(
            Intent(
                group=ASDB.group,
                racks=((1, ""),),
                cache_in_file=True,
                cache_empty=True,
                dynamic=True,
                storage="scratch",
                directory="/data",
                shrink_batch=2,
            ),
            [
                (0.29, Edit({"image": "8.1.1.2"})),
                (0.14, Crash(writes=7, downtime=0.1)),
                (0.74, KillServer(pod=3)),
                (0.08, StopOperator(seconds=5.64)),
                (5.76, KillServer(pod=3)),
            ],
            migration_seconds=0.3,
            lingering_seconds=0.05,
            last_pause=0.1,
            unhurried=True,
            deletes_after=0,
            resizes="quick",
            seed=2006413,
        ),
        Outcome(),
    ),
    "a server that was outside as the operator stopped may have joined and ended unseen": (
        Script(
            Intent(
                racks=((1, ""),),
                cache_factor=3,
                cache_in_file=True,
                cache_empty=True,
                dynamic=True,
                storage="file",
                storage_class="fixed",
                directory="/data/db",
                cleans=True,
                restart_batch=4,
                parallel=False,
            ),
            [
                (0.52, Edit({"cpu": 2})),
                (0.54, StopOperator(seconds=15.18)),
                (10.99, DeletePod(pod=7)),
            ],
            migration_seconds=0.3,
            lingering_seconds=0.05,
            created_first=False,
            last_pause=2,
            unhurried=True,
            deletes_after=0,
            resizes="quick",
            seed=2021633,
        ),
        Outcome(),
    ),
    "a new claim grows while the cache still shows the pod of the old one": (
        Script(
            Intent(
                enterprise=True,
                fill_delay=600,
                size=2,
                factor=1,
                racks=((1, ""), (2, "")),
                dynamic=True,
                storage="block",
                cascade=True,
            ),
            [
                (6.22, KillNode(pod=3, seconds=2.57)),
                (2.02, StaleCache(kind="Pod", seconds=5.66)),
                (0.67, AroundRefill(LoseDisk(pod=1))),
                (0.2, Edit({"volume_gib": 3})),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            last_pause=0.1,
            unhurried=True,
            seed=2033270,
        ),
        Outcome(loses=True),
    ),
    "a pod on a new disk runs alone and crashes while no operator runs": (
        Script(
            Intent(
                group=ASDB.group,
                size=2,
                dynamic=True,
                storage="file",
                storage_class="fixed",
                cascade=True,
                parallel=False,
            ),
            [
                (1.29, LoseDisk(pod=7)),
                (1.02, StopOperator(seconds=1.72)),
                (0.06, Edit({"racks": ((1, "v0"),), "factor": 2})),
                (0.02, CrashLoop(pod=0, seconds=0.74)),
                (0.83, CrashLoop(pod=5, seconds=9.0)),
            ],
            load_seconds=2,
            reaction_seconds=0.3,
            last_pause=6,
            unhurried=True,
            seed=2033935,
        ),
        Outcome(),
    ),
}
