"""Pinned histories in which pods are added, removed or restarted, or fail."""

from controller.model.dialect import ASDB
from tests.soak.events import (
    CrashLoop,
    Edit,
    Freeze,
    KillNode,
    KillServer,
    LoseDisk,
    Revert,
    Split,
)
from tests.soak.intent import UNSTARTABLE_FD_MAX, Intent
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome

HISTORIES = {
    "claims are made for a pod that is then no longer wanted": (
        Script(
            Intent(size=2, storage="file", cascade=True),
            [(0.1, Edit({"size": 3})), (2.5, Edit({"size": 2}))],
            reaction_seconds=1,
        ),
        Outcome(claims_deleted="data-db-1-2", claims_left=""),
    ),
    "every local volume is lost": (
        Script(
            Intent(size=2, storage="file", storage_class="local", recovers_local=True),
            [(0.1, KillNode(0, 1, returns=False)), (0, KillNode(1, 1, returns=False))],
        ),
        Outcome(way_out="WaitingForCapacity", loses=True, claims_deleted="data-db-1-0 data-db-1-1"),
    ),
    "a warm restart fails, with the only copy in shared memory": (
        Script(
            Intent(enterprise=True, size=1, factor=1),
            [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX}))],
            last_pause=6,
        ),
        Outcome(shows="PodFailing", pods_deleted=""),
    ),
    "the first pod to have a new in-memory namespace is due for another restart": (
        Script(
            Intent(
                enterprise=True,
                size=4,
                quorum=2,
                dynamic=True,
                storage="block",
                gates=True,
                refills=False,
            ),
            [
                (0.01, Edit({"cache": True})),
                (1.53, Edit({"operation": ("op2", "PodRestart"), "size": 3})),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            reaction_seconds=0.1,
            lingering_seconds=1.5,
            last_pause=1.6,
            seed=908872597,
        ),
        Outcome(pods_deleted="db-1-0 db-1-1 db-1-2", claims_left="data-db-1-3"),
    ),
    "a new image follows a failed warm restart, with the only copy in shared memory": (
        Script(
            Intent(enterprise=True, size=1, factor=1),
            [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX})), (3, Edit({"image": "8.1.1.2"}))],
            last_pause=6,
        ),
        Outcome(way_out="DataLossHeld", loses=True, pods_deleted="db-1-0"),
    ),
    "a server opens a device that was made anew, before it has grown": (
        Script(
            Intent(factor=3, storage="block", storage_class="local", rotates_local=True),
            [(0.1, Edit({"volume_gib": 3, "cpu": 2}))],
            reaction_seconds=0.7,
        ),
        Outcome(claims_deleted="data-db-1-0 data-db-1-1 data-db-1-2"),
    ),
    "a crashed server is back while the last look before its repair waits for a dead node": (
        Script(
            Intent(size=3, storage="file"),
            [(0.1, Edit({"image": "8.1.1.2"})), (1, KillNode(0, 6)), (0.2, KillServer(1))],
            load_seconds=0.1,
            last_pause=4,
        ),
        Outcome(shows="NodeSilent", pods_deleted="db-1-0 db-1-1 db-1-2"),
    ),
    "a lost local volume leaves fewer servers than min-cluster-size": (
        Script(
            Intent(
                size=2,
                racks=((1, ""),),
                quorum=2,
                dynamic=True,
                storage="block",
                storage_class="local",
                cascade=True,
                cleans=True,
                recovers_local=True,
                restart_batch=2,
                shrink_batch=2,
            ),
            [(9.48, KillNode(7, 0.81, returns=False))],
            migration_seconds=0.3,
            reaction_seconds=0.1,
            last_pause=6,
            seed=126931000,
        ),
        Outcome(way_out="WaitingForCapacity", claims_deleted="data-db-1-1"),
    ),
    "a restart leaves a pod on a blocked node below min-cluster-size": (
        Script(
            Intent(
                size=2, racks=((1, ""), (2, "")), quorum=2, storage="file", storage_class="local"
            ),
            [(0.1, Edit({"blocked": ("node-1",), "operation": ("op1", "PodRestart")}))],
            last_pause=6,
        ),
        Outcome(pods_deleted="db-1-0 db-2-0", claims_deleted="data-db-2-0"),
    ),
    **{
        f"a warm restart fails, and the other node crashes, at min-cluster-size {quorum}": (
            Script(
                Intent(enterprise=True, size=2, quorum=quorum),
                [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX})), (8, KillServer(0))],
                last_pause=6,
            ),
            Outcome(shows="PodFailing", pods_deleted=""),
        )
        for quorum in (1, 2)
    },
    "a pod whose local volume is lost is removed": (
        Script(
            Intent(
                factor=1, storage="file", storage_class="local", cascade=True, recovers_local=True
            ),
            [(0.1, KillNode(2, 1, returns=False)), (3, Edit({"size": 2}))],
            reaction_seconds=0.1,
        ),
        Outcome(way_out="DataLossHeld", loses=True, pods_deleted="", claims_left=""),
    ),
    "a restart quiesces its node while a removal is held": (
        Script(
            Intent(enterprise=True, size=4, storage="file"),
            [(0.1, Edit({"cache": True})), (3, Edit({"size": 3}))],
            migration_seconds=2.5,
            load_seconds=2,
        ),
        Outcome(shows="Quiescing", pods_deleted="", claims_left="data-db-1-3"),
    ),
    "a node takes writes alone, and fails before it has passed them on": (
        Script(
            Intent(size=2, storage="file", cascade=True),
            [(0.1, Freeze(0, 8)), (8.1, CrashLoop(1, 8)), (3, Edit({"size": 1}))],
        ),
        Outcome(shows="DataLossHeld", claims_deleted="data-db-1-1"),
    ),
    "a server starts on a new claim that is then grown": (
        Script(
            Intent(
                size=4,
                storage="block",
                storage_class="local",
                cascade=True,
                rotates_local=True,
                restart_batch=2,
                shrink_batch=4,
                ignorable=1,
                max_unavailable=3,
                gates=True,
            ),
            [(1.76, Edit({"volume_gib": 3})), (0.69, KillNode(4, 5.88, returns=False))],
            load_seconds=2,
            reaction_seconds=0.1,
            lingering_seconds=0.05,
            created_first=False,
            last_pause=0.1,
            seed=974199216,
        ),
        Outcome(way_out="WaitingForCapacity", claims_deleted="data-db-1-1"),
    ),
    "a pod crashes with the only copy in shared memory, and the rest settle": (
        Script(
            Intent(
                enterprise=True,
                rack_aware=True,
                size=4,
                factor=1,
                quorum=2,
                dynamic=True,
                shrink_batch=2,
                ignorable=2,
                gates=True,
                parallel=False,
            ),
            [(2.37, CrashLoop(7, 4.1)), (1.54, Edit({"fd_max": 15005}))],
            migration_seconds=0.3,
            load_seconds=2,
            reaction_seconds=0.1,
            lingering_seconds=0.05,
            last_pause=0.1,
            seed=623201451,
        ),
        Outcome(shows="PodFailing", pods_deleted=""),
    ),
    "a pod takes writes beside a quiesced one in a split, and crashes": (
        Script(
            Intent(
                enterprise=True,
                rack_aware=True,
                fill_delay=600,
                cache=True,
                dynamic=True,
                restart_batch=2,
                shrink_batch=4,
                max_unavailable=3,
            ),
            [
                (3.43, Edit({"sprigs": 512})),
                (1.75, Split((0, 5), 2.91)),
                (2.11, CrashLoop(0, 1.02)),
            ],
            load_seconds=0.1,
            reaction_seconds=0.3,
            lingering_seconds=0.05,
            last_pause=0.1,
            seed=923209194,
        ),
        Outcome(shows="DataLossHeld", pods_deleted="db-1-0 db-1-1 db-1-2"),
    ),
    "pods are added again, straight after a shrink, with an image that crashes": (
        Script(
            Intent(enterprise=True, size=5),
            [
                (0.1, Edit({"size": 3})),
                (6, Edit({"size": 5, "image": "8.1.1.1-crashing"})),
                (5, Edit({"image": "8.1.1.2"})),
            ],
        ),
        Outcome(shows="PodFailing", pods_deleted="db-1-0 db-1-1 db-1-2 db-1-3 db-1-4"),
    ),
    "a shrink needs an ignorable pod for min-cluster-size": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                racks=((1, ""), (2, "")),
                quorum=2,
                dynamic=True,
                storage="block",
                storage_class="local",
                cascade=True,
                cleans=True,
                rotates_local=True,
                restart_batch=4,
                shrink_batch=4,
                ignorable=1,
            ),
            [(0.42, KillNode(4, 0.71, returns=False)), (2.88, Edit({"size": 2}))],
            migration_seconds=2.5,
            reaction_seconds=0.1,
            lingering_seconds=1.5,
            last_pause=2,
            seed=336778959,
        ),
        Outcome(way_out="NoRoomHeld", claims_left=""),
    ),
    "a server that is told to restart warm exits with an error": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                factor=1,
                storage="scratch",
                restart_batch=4,
                ignorable=1,
                gates=True,
            ),
            [(0.4, Edit({"operation": ("op0", "WarmRestart")}))],
            migration_seconds=0.3,
            reaction_seconds=0.1,
            lingering_seconds=1.5,
            last_pause=2,
            seed=56603980,
        ),
        Outcome(shows="Restarting", pods_deleted=""),
    ),
    "a repair would have cold-start-empty ignore the last copy": (
        Script(
            Intent(storage="file", storage_class="local"),
            [
                (0.1, Edit({"cold_start_empty": True, "image": "8.1.1.2-missing"})),
                (3, LoseDisk(1)),
                (5, Edit({"image": "8.1.1.2"})),
            ],
            migration_seconds=20,
        ),
        Outcome(way_out="DataLossHeld", loses=True),
    ),
    "growth that is reverted restarts no pod after Completed": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                fill_delay=600,
                factor=1,
                racks=((1, ""), (2, "")),
                cache_in_file=True,
                cache_empty=True,
                storage="file",
                storage_class="offline",
                directory="/data/db",
                cleans=True,
                restart_batch=2,
                shrink_batch=2,
                gates=True,
            ),
            [(0.03, Edit({"volume_gib": 3})), (0.75, Revert())],
            lingering_seconds=1.5,
            last_pause=6,
            unhurried=True,
            final_roll=True,
            resizes="quick",
            seed=808272,
        ),
        Outcome(),
    ),
    "an annotation that came early is not spent on a loss that a restart first avoids": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                racks=((1, ""),),
                quorum=2,
                storage="file",
                directory="/data/db",
                cascade=True,
                restart_batch=2,
                shrink_batch=4,
                ignorable=1,
                max_unavailable=3,
                gates=True,
                window="0",
            ),
            [
                (0.46, Edit({"cache": True, "sprigs": 512})),
                (3.26, Edit({"size": 2, "allow_loss": True})),
            ],
            migration_seconds=2.5,
            load_seconds=2,
            reaction_seconds=0.3,
            lingering_seconds=1.5,
            last_pause=2,
            deletes_after=0,
            resizes="infeasible",
            seed=820763,
        ),
        Outcome(),
    ),
    "a new cluster's starting pods are not replaced as they join": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                size=4,
                racks=((1, ""),),
                cache_empty=True,
                dynamic=True,
                directory="/data/db",
                shrink_batch=4,
                gates=True,
            ),
            [(0.91, Edit({"image": "8.1.1.1-crashing", "fd_max": 2000000}))],
            migration_seconds=2.5,
            load_seconds=2,
            lingering_seconds=0.05,
            created_first=False,
            last_pause=6,
            unhurried=True,
            deletes_after=0,
            final_roll=True,
            resizes="slow",
            seed=900571,
        ),
        Outcome(),
    ),
    "an annotation that comes with an edit does not answer what two crashes add to it": (
        Script(
            Intent(size=3, storage="file"),
            [
                (1, CrashLoop(1, 12)),
                (0, CrashLoop(2, 12)),
                (5, Edit({"sub_path": "x", "allow_loss": True})),
            ],
        ),
        Outcome(shows="DataLossHeld"),
    ),
}
