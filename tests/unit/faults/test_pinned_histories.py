"""Histories that once broke a promise, each with the outcome that it was pinned for."""

import pytest

from controller.model.dialect import ASDB
from tests.soak.events import (
    Crash,
    CrashLoop,
    DeleteCluster,
    DeleteConfigMaps,
    DeletePod,
    Drain,
    Edit,
    EvictAll,
    Freeze,
    KillNode,
    KillServer,
    NoCapacity,
    Refuse,
    Revert,
    Split,
    StaleCache,
)
from tests.soak.history import report, site_after
from tests.soak.intent import UNSTARTABLE_FD_MAX, Intent
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome, observed

NEWCOMERS_CRASH_UNSEEN = [
    (0.1, Crash(7, 14)),
    (0, Edit({"size": 4})),
    (7, CrashLoop(2, 20)),
    (0, CrashLoop(3, 20)),
]

HISTORIES = {
    "a strongly consistent node leaves at factor 1": (
        Script(
            Intent(enterprise=True, strong=True, factor=1, storage="file"),
            [(0.1, Edit({"size": 2, "allow_loss": True}))],
        ),
        Outcome(claims_left="data-db-1-2"),
    ),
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
    "strong consistency waits for a pod whose local volume is lost": (
        Script(
            Intent(enterprise=True, strong=True, size=2, storage="file", storage_class="local"),
            [(0.1, KillNode(0, 1, returns=False))],
        ),
        Outcome(way_out="WaitingForCapacity", claims_deleted="data-db-1-0"),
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
    "a crashed server is back, and is drained before it is known to have joined": (
        Script(
            Intent(
                size=5,
                factor=3,
                dynamic=True,
                storage="file",
                shrink_batch=4,
                ignorable=1,
                max_unavailable=3,
            ),
            [
                (3.02, Edit({"size": 2})),
                (0.76, KillServer(4)),
                (0.06, KillNode(6, 0.65, returns=False)),
                (0.69, CrashLoop(0, 0.72)),
                (2.37, Drain(4, 0.96)),
            ],
            load_seconds=2,
            reaction_seconds=0.3,
            last_pause=6,
            seed=47323840,
        ),
        Outcome(evicted="", claims_left="data-db-1-2 data-db-1-3 data-db-1-4"),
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
    "a rack is removed with a broken pod that the rest cannot do without": (
        Script(
            Intent(
                group="asdb.aerospike.com",
                enterprise=True,
                fill_delay=600,
                size=5,
                racks=((1, ""),),
                cache=True,
                dynamic=True,
                storage="file",
                restart_batch=2,
                ignorable=1,
                max_unavailable=3,
            ),
            [
                (0.07, Edit({"racks": ((1, ""), (3, ""))})),
                (9.61, Edit({"image": "8.1.1.1-crashing", "racks": ((4, ""), (3, ""))})),
                (1.05, KillServer(0)),
                (0.51, CrashLoop(3, 2.98)),
                (4.12, Edit({"racks": ((4, ""),), "factor": 2})),
            ],
            migration_seconds=2.5,
            last_pause=2,
            seed=537225514,
        ),
        Outcome(shows="DataLossHeld", claims_deleted=""),
    ),
    "a revision retires broken pods, without which the rest form no cluster": (
        Script(
            Intent(
                group="asdb.aerospike.com",
                enterprise=True,
                size=5,
                racks=((1, ""),),
                quorum=2,
                dynamic=True,
                storage="file",
                cascade=True,
                cleans=True,
                restart_batch=2,
                shrink_batch=4,
                refills=False,
                gates=True,
                parallel=False,
            ),
            [
                (0.03, Edit({"image": "8.1.1.1-crashing"})),
                (50.86, KillServer(7)),
                (0.22, Edit({"volume_gib": 3})),
                (0.79, KillNode(6, 0.5, returns=False)),
                (1.24, Edit({"racks": ((1, "v6"),)})),
            ],
            reaction_seconds=0.1,
            lingering_seconds=1.5,
            last_pause=2,
            seed=831538165,
        ),
        Outcome(
            way_out="DataLossHeld",
            claims_deleted="data-db-1-0 data-db-1-1 data-db-1-2 data-db-1-3 data-db-1-4",
        ),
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
    "an outdated server that has just started joins while its pod terminates": (
        Script(
            Intent(
                enterprise=True,
                size=5,
                factor=1,
                racks=((1, ""), (2, "")),
                cache=True,
                dynamic=True,
                restart_batch=2,
                shrink_batch=2,
                ignorable=1,
                gates=True,
                parallel=False,
            ),
            [
                (3.91, Edit({"image": "8.1.1.1-missing", "factor": 3})),
                (0.91, Edit({"racks": ((2, ""),)})),
            ],
            migration_seconds=0.3,
            lingering_seconds=1.5,
            created_first=False,
            last_pause=0.1,
            seed=126931253,
        ),
        Outcome(way_out="DataLossHeld", pods_deleted=""),
    ),
    "a rack is removed while a pod waits for its old volume to be wiped": (
        Script(
            Intent(size=4, racks=((1, ""), (2, "")), storage="block", cleans=True),
            [
                (0.1, Edit({"size": 3})),
                (8, Edit({"size": 4})),
                (0.75, Edit({"racks": ((1, ""),), "size": 2})),
            ],
            reaction_seconds=0.3,
        ),
        Outcome(claims_left="data-db-2-0 data-db-2-1"),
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
    "the ConfigMap is deleted in a rollout, and a server on the old config crashes": (
        Script(
            Intent(storage="file"),
            [(0.1, Edit({"sprigs": 512})), (0.3, DeleteConfigMaps()), (0.1, CrashLoop(0, 0))],
        ),
        Outcome(pods_deleted="db-1-0 db-1-1 db-1-2"),
    ),
    "the node that a restarting pod handed its records to is lost for good": (
        Script(
            Intent(enterprise=True, size=2, factor=1, storage="file", storage_class="local"),
            [
                (0.1, NoCapacity(8)),
                (0, Edit({"operation": ("op0", "PodRestart")})),
                (3, KillNode(0, 1, returns=False)),
                (0.1, Edit({"racks": ((1, "v1"),)})),
            ],
        ),
        Outcome(way_out="DataLossHeld", loses=True, claims_left="data-db-1-0 data-db-1-1"),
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
    "a warm restart fails, and the ConfigMap is lost before the edit is reverted": (
        Script(
            Intent(enterprise=True, size=1, factor=1),
            [
                (2, Edit({"fd_max": UNSTARTABLE_FD_MAX})),
                (3, Edit({"paused": True})),
                (1, DeleteConfigMaps()),
            ],
        ),
        Outcome(way_out="DataLossHeld", loses=True, pods_deleted="db-1-0"),
    ),
    "one of two Enterprise pods is broken by an edit, which a revision corrects": (
        Script(
            Intent(enterprise=True, size=2, storage="file"),
            [
                (2, Edit({"image": "8.1.1.1-missing"})),
                (10, Edit({"racks": ((1, "v2"),), "image": "8.1.1.1"})),
            ],
        ),
        Outcome(shows="PodFailing", pods_deleted="db-1-1", claims_left="data-db-1-0 data-db-1-1"),
    ),
    "the ConfigMap is lost with an edit, and the servers have a fill delay": (
        Script(
            Intent(enterprise=True, fill_delay=600, storage="file"),
            [(0.1, Edit({"paused": True, "fd_max": 15001})), (0.4, DeleteConfigMaps())],
        ),
        Outcome(shows="Paused", pods_deleted="db-1-0 db-1-1 db-1-2"),
    ),
    "a new pod whose config is lost waits for its external address": (
        Script(
            Intent(group="asdb.aerospike.com"),
            [
                (0.1, Crash(1, downtime=3)),
                (0, Edit({"sprigs": 512})),
                (0.1, DeletePod(0)),
                (2, DeleteConfigMaps()),
            ],
            last_pause=3,
        ),
        Outcome(pods_deleted="db-1-0 db-1-1 db-1-2"),
    ),
    "a roster waits for a pod that work could go on without": (
        Script(
            Intent(
                enterprise=True,
                strong=True,
                size=2,
                racks=((1, ""), (2, "")),
                storage="file",
                storage_class="local",
                ignorable=1,
                rack_aware=True,
            ),
            [
                (0.1, KillNode(0, 0.8, returns=False)),
                (0.7, CrashLoop(1, 1)),
                (2.3, Edit({"cache": True})),
            ],
            load_seconds=0.1,
            reaction_seconds=0.3,
            last_pause=6,
        ),
        Outcome(way_out="PartitionsUnavailable WaitingForCapacity", claims_deleted="data-db-1-0"),
    ),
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
    "a server starts on the stand-in for its lost config, and the edit is reverted": (
        Script(
            Intent(size=2, storage="file"),
            [
                (0.07, Edit({"sprigs": 512})),
                (0.9, DeleteConfigMaps()),
                (0.6, KillServer(0)),
                (0.74, Revert()),
            ],
            load_seconds=2,
            reaction_seconds=0.3,
            lingering_seconds=0.05,
            seed=179228294,
        ),
        Outcome(pods_deleted="db-1-1 db-1-1"),
    ),
    "a rack is removed with a pod that waits for its deleted ConfigMap": (
        Script(
            Intent(storage="file"),
            [
                (0.1, Edit({"paused": True})),
                (0.1, DeleteConfigMaps()),
                (0.1, DeletePod(2)),
                (2, Edit({"racks": ((2, ""),)})),
            ],
        ),
        Outcome(pods_deleted="", claims_left="data-db-1-0 data-db-1-1 data-db-1-2"),
    ),
    "a revision is reverted halfway": (
        Script(
            Intent(size=4, storage="file"),
            [(0.1, Edit({"racks": ((1, "v1"),)})), (2, Revert())],
            migration_seconds=0.3,
        ),
        Outcome(pods_deleted="", claims_left="data-db-1-v1-0"),
    ),
    "a revision follows a bad image, with strong consistency on two nodes": (
        Script(
            Intent(enterprise=True, strong=True, size=2, storage="block"),
            [(0.1, Edit({"image": "8.1.1.1-missing"})), (6, Edit({"racks": ((1, "v2"),)}))],
        ),
        Outcome(shows="PodFailing", claims_left="data-db-1-0 data-db-1-1"),
    ),
    **{
        f"every pod of a retired revision is broken, on {storage} storage": (
            Script(
                Intent(size=2, storage=storage),
                [
                    (1 if storage == "file" else 0.1, Edit({"image": "8.1.1.1-missing"})),
                    (0.3, DeletePod(0)),
                    (3, Edit({"racks": ((1, "v2"),)})),
                ],
            ),
            outcome,
        )
        for storage, outcome in {
            "memory": Outcome(shows="PodFailing"),
            "file": Outcome(
                way_out="DataLossHeld", loses=True, claims_left="data-db-1-0 data-db-1-1"
            ),
        }.items()
    },
    "a restart quiesces its node while a removal is held": (
        Script(
            Intent(enterprise=True, size=4, storage="file"),
            [(0.1, Edit({"cache": True})), (3, Edit({"size": 3}))],
            migration_seconds=2.5,
            load_seconds=2,
        ),
        Outcome(shows="Quiescing", pods_deleted="", claims_left="data-db-1-3"),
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
    "a node takes writes alone, and fails before it has passed them on": (
        Script(
            Intent(size=2, storage="file", cascade=True),
            [(0.1, Freeze(0, 8)), (8.1, CrashLoop(1, 8)), (3, Edit({"size": 1}))],
        ),
        Outcome(shows="DataLossHeld", claims_deleted="data-db-1-1"),
    ),
    **{
        f"the factor is lowered, and the operator dies at its write {writes}": (
            Script(
                Intent(storage="file", factor=3, cascade=True),
                [
                    (0.1, Crash(writes, downtime=4)),
                    (0, Edit({"factor": 1})),
                    (2.5, CrashLoop(2, 8)),
                    (3, Edit({"size": 2})),
                ],
            ),
            Outcome(way_out="DataLossHeld", loses=True, claims_deleted="data-db-1-2"),
        )
        for writes in (19, 21)
    },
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
        Outcome(way_out="WaitingForCapacity", claims_deleted="data-db-1-0"),
    ),
    "a rack is removed with a server that waits on its lost config": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                factor=1,
                quorum=2,
                dynamic=True,
                storage="file",
                storage_class="fixed",
                cascade=True,
                ignorable=1,
                gates=True,
                parallel=False,
            ),
            [(1.63, DeleteConfigMaps()), (0.08, Edit({"racks": ((4, ""),)}))],
            migration_seconds=0.3,
            reaction_seconds=0.3,
            lingering_seconds=1.5,
            created_first=False,
            last_pause=2,
            seed=884204162,
        ),
        Outcome(way_out="NodeLoading", claims_left=""),
    ),
    "a pod is removed just as its StatefulSet makes it a claim": (
        Script(
            Intent(
                enterprise=True,
                strong=True,
                rack_aware=True,
                size=4,
                quorum=2,
                storage="file",
                storage_class="local",
                cascade=True,
                cleans=True,
                rotates_local=True,
                restart_batch=4,
                shrink_batch=2,
                max_unavailable=3,
                gates=True,
            ),
            [
                (0.38, Edit({"image": "8.1.1.1-missing"})),
                (0.36, Edit({"image": "8.1.1.1-crashing"})),
                (0.62, Edit({"racks": ((1, ""), (2, ""))})),
                (3.18, Edit({"racks": ((1, ""), (2, ""), (5, ""))})),
            ],
            migration_seconds=0.3,
            lingering_seconds=1.5,
            last_pause=0.1,
            seed=884204491,
        ),
        Outcome(shows="PodFailing", claims_left=""),
    ),
    "an ignorable pod is needed for min-cluster-size": (
        Script(
            Intent(
                enterprise=True,
                fill_delay=600,
                size=2,
                quorum=2,
                dynamic=True,
                storage="block",
                storage_class="local",
                cascade=True,
                cleans=True,
                rotates_local=True,
                restart_batch=4,
                shrink_batch=2,
                ignorable=2,
            ),
            [
                (3.66, Revert()),
                (0.37, Edit({"size": 1, "factor": 3})),
                (0.74, KillNode(1, 0.39, returns=False)),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            reaction_seconds=0.3,
            last_pause=6,
            seed=583310800,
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
    "a crashed pod's rack is revised, with its last copy in shared memory": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                size=2,
                restart_batch=4,
                shrink_batch=2,
                max_unavailable=3,
            ),
            [
                (0.06, Crash(5, downtime=0.1)),
                (0.23, Revert()),
                (1.27, CrashLoop(7, 2.48)),
                (1.7, Edit({"racks": ((1, "v7"),)})),
                (0.09, CrashLoop(4, 10.48)),
            ],
            load_seconds=0.1,
            reaction_seconds=0.3,
            lingering_seconds=1.5,
            last_pause=0.1,
            seed=623201414,
        ),
        Outcome(shows="DataLossHeld", pods_deleted=""),
    ),
    "the old copy of a failed warm restart becomes the last": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                size=2,
                factor=3,
                shrink_batch=2,
                parallel=False,
            ),
            [
                (0.08, Edit({"fd_max": 2000000})),
                (6.33, Edit({"fd_max": 2000000, "racks": ((2, ""),)})),
                (4.77, KillNode(6, 0.46)),
            ],
            load_seconds=2,
            last_pause=2,
            seed=623201208,
        ),
        Outcome(shows="PodFailing", way_out="DataLossHeld", loses=True),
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
    "a restart and a removal both wait for a broken pod": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                size=2,
                cache=True,
                dynamic=True,
                storage="file",
                storage_class="local",
                cascade=True,
                cleans=True,
                rotates_local=True,
                recovers_local=True,
                restart_batch=4,
                shrink_batch=2,
                ignorable=1,
                gates=True,
            ),
            [
                (1.62, Drain(1, 2.71)),
                (0.96, KillNode(1, 3.93, returns=False)),
                (0.21, Edit({"racks": ((2, ""),)})),
                (2.66, NoCapacity(1.2)),
                (0.79, Edit({"blocked": ("node-2",), "size": 4})),
                (0.84, Freeze(4, 0.94)),
            ],
            migration_seconds=0.3,
            load_seconds=2,
            reaction_seconds=0.1,
            last_pause=0.1,
            seed=554434022,
        ),
        Outcome(shows="WaitingForCapacity", way_out="DataLossHeld", loses=True, claims_left=""),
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
    "a namespace of fewer copies is added as a batch is removed": (
        Script(
            Intent(
                group=ASDB.group,
                size=5,
                factor=3,
                racks=((1, ""), (2, "")),
                dynamic=True,
                storage="file",
                storage_class="local",
                cascade=True,
                cleans=True,
                rotates_local=True,
                recovers_local=True,
                restart_batch=2,
                shrink_batch=2,
                max_unavailable=3,
            ),
            [
                (0.08, Edit({"factor": 3, "racks": ((1, ""),)})),
                (1.86, Edit({"cache": True, "operation": ("op2", "PodRestart")})),
            ],
            load_seconds=0.1,
            reaction_seconds=0.3,
            last_pause=0.1,
            seed=336779290,
        ),
        Outcome(
            claims_deleted="data-db-1-0 data-db-1-1 data-db-1-2 data-db-1-3 data-db-1-4 "
            "data-db-2-0 data-db-2-1"
        ),
    ),
    "a drain follows the first writes to a namespace with one copy in memory": (
        Script(Intent(size=2, factor=1), [(0.5, EvictAll(1))]),
        Outcome(evicted=""),
    ),
    "a server starts just before its pod is given a corrected config": (
        Script(
            Intent(
                enterprise=True,
                fill_delay=600,
                quorum=2,
                restart_batch=2,
                shrink_batch=4,
                ignorable=1,
                max_unavailable=3,
            ),
            [
                (0.52, Edit({"fd_max": 15001})),
                (4.83, KillNode(2, 3.56)),
                (0.09, Drain(2, 3.46)),
                (3.12, Edit({"fd_max": 15004})),
                (3.61, KillNode(5, 0.71)),
                (3.04, CrashLoop(5, 1.4)),
                (2.1, KillNode(1, 0.23)),
            ],
            load_seconds=2,
            reaction_seconds=0.1,
            lingering_seconds=0.05,
            last_pause=6,
            seed=318878008,
        ),
        Outcome(shows="Reconfiguring", pods_deleted=""),
    ),
    "a crashed pod is outdated while the other copy is being evicted": (
        Script(
            Intent(enterprise=True, size=4),
            [(0.1, Drain(0, 0.05)), (0.05, CrashLoop(1, 4)), (0.5, Edit({"image": "8.1.1.2"}))],
            lingering_seconds=4,
        ),
        Outcome(shows="DataLossHeld", evicted="db-1-0"),
    ),
    "a pod crashes while the other copy is being evicted": (
        Script(
            Intent(
                enterprise=True,
                size=5,
                racks=((1, ""), (2, "")),
                dynamic=True,
                restart_batch=2,
                ignorable=2,
                max_unavailable=3,
                gates=True,
            ),
            [(0.01, EvictAll(0.9)), (0.05, CrashLoop(4, 1.02))],
            reaction_seconds=0.3,
            lingering_seconds=1.5,
            last_pause=0.1,
            seed=551022287,
        ),
        Outcome(evicted="db-2-0", pods_deleted=""),
    ),
    "a ConfigMap is deleted in the middle of a revision": (
        Script(
            Intent(
                group=ASDB.group,
                racks=((1, ""), (2, "")),
                dynamic=True,
                storage="file",
                storage_class="fixed",
                cascade=True,
                ignorable=1,
                gates=True,
                parallel=False,
            ),
            [
                (0.06, Edit({"racks": ((1, "v0"), (2, ""))})),
                (1.31, Edit({"volume_gib": 3})),
                (3.25, DeleteConfigMaps()),
            ],
            migration_seconds=2.5,
            load_seconds=0.1,
            reaction_seconds=0.1,
            last_pause=0.1,
            seed=771035950,
        ),
        Outcome(way_out="ExpansionRefused", claims_left=""),
    ),
    "two pods crash in turn, and the later has writes of its own": (
        Script(
            Intent(
                group=ASDB.group,
                size=2,
                storage="file",
                storage_class="fixed",
                cascade=True,
                parallel=False,
            ),
            [
                (0.16, Edit({"racks": ((1, "v0"),), "factor": 2})),
                (0.02, CrashLoop(0, 0.74)),
                (0.83, CrashLoop(5, 4.0)),
            ],
            load_seconds=2,
            reaction_seconds=0.3,
            last_pause=6,
            seed=539912436,
        ),
        Outcome(shows="DataLossHeld", claims_deleted="data-db-1-0 data-db-1-1"),
    ),
    "pods leave again within a minute of a growth": (
        Script(
            Intent(
                group=ASDB.group,
                size=5,
                factor=3,
                quorum=2,
                cache=True,
                restart_batch=4,
                gates=True,
            ),
            [(0.0, Edit({"racks": ((1, "v0"),)})), (4.64, Revert()), (0.45, CrashLoop(2, 12.38))],
            migration_seconds=0.3,
            load_seconds=0.1,
            reaction_seconds=0.3,
            last_pause=0.1,
            seed=539912678,
        ),
        Outcome(shows="PodFailing", pods_deleted=""),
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
    "a pod crashes beside an eviction that the cache does not show": (
        Script(
            Intent(enterprise=True, size=4, gates=True),
            [
                (0.1, Drain(0, 0.05)),
                (0.05, CrashLoop(1, 6)),
                (0.5, StaleCache("Pod", 5)),
                (0.1, Drain(1, 4)),
            ],
            migration_seconds=4,
            lingering_seconds=2,
            seed=1,
        ),
        Outcome(evicted="db-1-0", pods_deleted=""),
    ),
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
        f"a config is lost during a revision, {what}": (
            Script(
                Intent(
                    group=ASDB.group,
                    racks=((1, ""), (2, "")),
                    dynamic=True,
                    storage="file",
                    storage_class="fixed",
                    cascade=True,
                    ignorable=1,
                    gates=True,
                    parallel=False,
                ),
                [
                    (0.06, Edit({"racks": ((1, "v0"), (2, ""))})),
                    (1.31, Edit({"volume_gib": 3, "cache": cache})),
                    (3.25, DeleteConfigMaps(retired_too=not cache)),
                ],
                migration_seconds=2.5,
                load_seconds=0.1,
                reaction_seconds=0.1,
                last_pause=0.1,
                seed=771035950,
            ),
            Outcome(way_out="ExpansionRefused", claims_left=""),
        )
        for what, cache in {"the retired rack's": False, "while a namespace is added": True}.items()
    },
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
    "a server restarts behind a stale cache, while a crashed pod leaves the budget": (
        Script(
            Intent(enterprise=True, size=5, factor=3, gates=True),
            [
                (0.1, Drain(0, 0.05)),
                (0.05, CrashLoop(1, 12)),
                (0.5, StaleCache("Pod", 8)),
                (0.1, KillServer(2)),
            ],
            migration_seconds=4,
            lingering_seconds=2,
            reaction_seconds=0.01,
            seed=1,
        ),
        Outcome(evicted="db-1-0", pods_deleted=""),
    ),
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
    "the factor is lowered just after an eviction is granted": (
        Script(
            Intent(
                group=ASDB.group,
                enterprise=True,
                rack_aware=True,
                fill_delay=600,
                storage="scratch",
            ),
            [(2.45, EvictAll(4.26)), (0.7, Edit({"cache": True, "factor": 1}))],
            lingering_seconds=1.5,
            last_pause=6,
            seed=56604514,
        ),
        Outcome(shows="EvictionInProgress", evicted="db-1-2"),
    ),
    "a rack is retired as it forms, and its cluster is made again without it": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                factor=3,
                dynamic=True,
                storage="file",
                storage_class="offline",
                restart_batch=4,
                ignorable=2,
                gates=True,
            ),
            [
                (1.47, Edit({"racks": ((1, "v0"),), "volume_gib": 3})),
                (0.99, Crash(2, 1.94)),
                (1.18, DeleteCluster(2.16)),
                (1.22, DeleteCluster(0.8)),
                (0.92, Edit({"volume_gib": 4})),
                (0.02, Edit({"racks": ((1, "v7"),)})),
            ],
            migration_seconds=0.3,
            load_seconds=2,
            reaction_seconds=0.1,
            created_first=False,
            last_pause=2,
            seed=56604414,
        ),
        Outcome(way_out="DataLossHeld", claims_deleted=""),
    ),
    "a shrink loses its race for as long as the cache is stale": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                racks=((1, ""),),
                dynamic=True,
                storage="block",
                storage_class="offline",
                cascade=True,
                cleans=True,
                restart_batch=2,
                shrink_batch=4,
                ignorable=1,
                max_unavailable=3,
                gates=True,
            ),
            [
                (0.09, Edit({"racks": ((2, ""),)})),
                (0.02, Split((1,), 1.33)),
                (4.21, StaleCache("StatefulSet", 7.7)),
            ],
            migration_seconds=0.3,
            last_pause=2,
            seed=69549534,
        ),
        Outcome(claims_deleted="data-db-1-0 data-db-1-1 data-db-1-2 data-db-1-3"),
    ),
    **{
        f"a policy refuses to {verb} a {kind}": (
            Script(
                Intent(size=3, storage="file"),
                [(0.1, Edit(edit)), (0, Refuse(verb, kind, 60))],
                last_pause=61,
            ),
            Outcome(shows="ApiRefused"),
        )
        for verb, kind, edit in [
            ("delete", "Pod", {"cpu": 2}),
            ("patch", "StatefulSet", {"size": 2}),
            ("create", "PersistentVolumeClaim", {"size": 4}),
            ("patch", "AerospikeCluster", {"factor": 3}),
        ]
    },
    "a namespace with fewer copies is added while a rack is replaced in batches": (
        Script(
            Intent(
                group=ASDB.group,
                size=5,
                factor=3,
                racks=((1, ""),),
                dynamic=True,
                storage="block",
                storage_class="local",
                cleans=True,
                restart_batch=2,
                shrink_batch=4,
                gates=True,
            ),
            [(3.81, Edit({"racks": ((5, ""),)})), (3.52, Edit({"cache": True}))],
            migration_seconds=2.5,
            reaction_seconds=0.1,
            last_pause=0.1,
            seed=69549502,
        ),
        Outcome(
            claims_deleted="",
            claims_left="data-db-1-0 data-db-1-1 data-db-1-2 data-db-1-3 data-db-1-4",
        ),
    ),
    "a dropped namespace stays held when the config that names it is lost": (
        Script(
            Intent(cache=True),
            [(2, Edit({"cache": False})), (1, DeleteConfigMaps(retired_too=True))],
            last_pause=6,
        ),
        Outcome(way_out="DataLossHeld", loses=True),
    ),
    "users are made, to lift a fill delay, although a retired rack's config is lost": (
        Script(
            Intent(enterprise=True, rack_aware=True, fill_delay=600, size=2, secured=True),
            [(0.89, Edit({"racks": ((2, ""),)})), (0.11, DeleteConfigMaps(retired_too=True))],
            reaction_seconds=0.1,
            created_first=False,
            seed=212,
        ),
        Outcome(),
    ),
    "a pod whose config is lost refills when it is restarted": (
        Script(
            Intent(storage="file"),
            [(0.36, Edit({"sprigs": 512})), (0.71, DeleteConfigMaps())],
            reaction_seconds=0.3,
            deletes_after=0,
        ),
        Outcome(),
    ),
    "the factor changes only once a pod that was secured first can be told": (
        Script(
            Intent(enterprise=True, size=3, factor=3, storage="file"),
            [(0.3, CrashLoop(2, 4)), (1, Edit({"secured": True, "factor": 2}))],
        ),
        Outcome(),
    ),
    "a pod refills although the manifest has shrunk to one while it restarts": (
        Script(
            Intent(storage="file"),
            [(1, Edit({"image": "8.1.1.2"})), (1, Edit({"size": 1}))],
            lingering_seconds=1.5,
            last_pause=6,
            deletes_after=0,
        ),
        Outcome(),
    ),
    "pods are added beside a surplus one that is stuck, to reach min-cluster-size": (
        Script(
            Intent(size=2, quorum=2, storage="file", storage_class="local", parallel=False),
            [(2, KillNode(1, 1, returns=False)), (2, Edit({"racks": ((1, ""), (4, ""))}))],
        ),
        Outcome(claims_left="data-db-1-1"),
    ),
}


@pytest.mark.parametrize(("script", "outcome"), HISTORIES.values(), ids=HISTORIES.keys())
def test_a_history_breaks_no_promise_and_has_its_outcome(script, outcome):
    site = site_after(script)
    assert site.trace.violation is None, report(script, site.trace)
    assert observed(site, outcome) == outcome, report(script, site.trace)
