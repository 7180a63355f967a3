"""Histories that once broke a promise."""

import pytest

from controller.api.dialect import ASDB
from tests.soak.events import (
    Crash,
    CrashLoop,
    DeleteConfigMaps,
    DeletePod,
    Drain,
    Edit,
    Freeze,
    KillNode,
    KillServer,
    NoCapacity,
    Revert,
    StaleCache,
)
from tests.soak.history import play, report
from tests.soak.intent import UNSTARTABLE_FD_MAX, Intent
from tests.soak.script import Script

HISTORIES = {
    "a strongly consistent node leaves at factor 1": Script(
        Intent(enterprise=True, strong=True, factor=1, storage="file"),
        [(0.1, Edit({"size": 2, "allow_loss": True}))],
    ),
    "claims are made for a pod that is then no longer wanted": Script(
        Intent(size=2, storage="file", cascade=True),
        [(0.1, Edit({"size": 3})), (2.5, Edit({"size": 2}))],
        reaction_seconds=1,
    ),
    "every local volume is lost": Script(
        Intent(size=2, storage="file", storage_class="local", recovers_local=True),
        [(0.1, KillNode(0, 1, returns=False)), (0, KillNode(1, 1, returns=False))],
    ),
    "strong consistency waits for a pod whose local volume is lost": Script(
        Intent(enterprise=True, strong=True, size=2, storage="file", storage_class="local"),
        [(0.1, KillNode(0, 1, returns=False))],
    ),
    "a warm restart fails, with the only copy in shared memory": Script(
        Intent(enterprise=True, size=1, factor=1),
        [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX}))],
        last_pause=6,
    ),
    "the first pod to have a new in-memory namespace is due for another restart": Script(
        Intent(enterprise=True, size=4, quorum=2, dynamic=True, storage="block", gates=True),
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
    "a new image follows a failed warm restart, with the only copy in shared memory": Script(
        Intent(enterprise=True, size=1, factor=1),
        [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX})), (3, Edit({"image": "8.1.1.2"}))],
        last_pause=6,
    ),
    "a crashed server is back, and is drained before it is known to have joined": Script(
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
    "a server opens a device that was made anew, before it has grown": Script(
        Intent(factor=3, storage="block", storage_class="local", rotates_local=True),
        [(0.1, Edit({"volume_gib": 3, "cpu": 2}))],
        reaction_seconds=0.7,
    ),
    "a crashed server is back while the last look before its repair waits for a dead node": Script(
        Intent(size=3, storage="file"),
        [(0.1, Edit({"image": "8.1.1.2"})), (1, KillNode(0, 6)), (0.2, KillServer(1))],
        load_seconds=0.1,
        last_pause=4,
    ),
    "a rack is removed with a broken pod that the rest cannot do without": Script(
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
    "a revision retires broken pods, without which the rest form no cluster": Script(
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
            gates=True,
            parallel=False,
        ),
        [
            (0.03, Edit({"image": "8.1.1.1-crashing"})),
            (0.86, KillServer(7)),
            (0.22, Edit({"volume_gib": 3})),
            (0.79, KillNode(6, 0.5, returns=False)),
            (1.24, Edit({"racks": ((1, "v6"),)})),
        ],
        reaction_seconds=0.1,
        lingering_seconds=1.5,
        last_pause=2,
        seed=831538165,
    ),
    "a lost local volume leaves fewer servers than min-cluster-size": Script(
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
    "an outdated server that has just started joins while its pod terminates": Script(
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
    "a rack is removed while a pod waits for its old volume to be wiped": Script(
        Intent(size=4, racks=((1, ""), (2, "")), storage="block", cleans=True),
        [
            (0.1, Edit({"size": 3})),
            (8, Edit({"size": 4})),
            (0.75, Edit({"racks": ((1, ""),), "size": 2})),
        ],
        reaction_seconds=0.3,
    ),
    "a restart leaves a pod on a blocked node below min-cluster-size": Script(
        Intent(size=2, racks=((1, ""), (2, "")), quorum=2, storage="file", storage_class="local"),
        [(0.1, Edit({"blocked": ("node-1",), "operation": ("op1", "PodRestart")}))],
        last_pause=6,
    ),
    "a pod is made from a config that is reverted before the pod is seen": Script(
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
    "the ConfigMap is deleted in a rollout, and a server on the old config crashes": Script(
        Intent(storage="file"),
        [(0.1, Edit({"sprigs": 512})), (0.3, DeleteConfigMaps()), (0.1, CrashLoop(0, 0))],
    ),
    "the node that a restarting pod handed its records to is lost for good": Script(
        Intent(enterprise=True, size=2, factor=1, storage="file", storage_class="local"),
        [
            (0.1, NoCapacity(8)),
            (0, Edit({"operation": ("op0", "PodRestart")})),
            (3, KillNode(0, 1, returns=False)),
            (0.1, Edit({"racks": ((1, "v1"),)})),
        ],
    ),
    **{
        f"a warm restart fails, and the other node crashes, at min-cluster-size {quorum}": Script(
            Intent(enterprise=True, size=2, quorum=quorum),
            [(0.1, Edit({"fd_max": UNSTARTABLE_FD_MAX})), (5, KillServer(0))],
            last_pause=6,
        )
        for quorum in (1, 2)
    },
    "a warm restart fails, and the ConfigMap is lost before the edit is reverted": Script(
        Intent(enterprise=True, size=1, factor=1),
        [
            (2, Edit({"fd_max": UNSTARTABLE_FD_MAX})),
            (3, Edit({"paused": True})),
            (1, DeleteConfigMaps()),
        ],
    ),
    "one of two Enterprise pods is broken by an edit, which a revision corrects": Script(
        Intent(enterprise=True, size=2, storage="file"),
        [
            (2, Edit({"image": "8.1.1.1-missing"})),
            (10, Edit({"racks": ((1, "v2"),), "image": "8.1.1.1"})),
        ],
    ),
    "the ConfigMap is lost with an edit, and the servers have a fill delay": Script(
        Intent(enterprise=True, fill_delay=600, storage="file"),
        [(0.1, Edit({"paused": True, "fd_max": 15001})), (0.4, DeleteConfigMaps())],
    ),
    "a new pod whose config is lost waits for its external address": Script(
        Intent(group="asdb.aerospike.com"),
        [
            (0.1, Crash(1, downtime=3)),
            (0, Edit({"sprigs": 512})),
            (0.1, DeletePod(0)),
            (2, DeleteConfigMaps()),
        ],
        last_pause=3,
    ),
    "a roster waits for a pod that work could go on without": Script(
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
    "a pod whose local volume is lost is removed": Script(
        Intent(factor=1, storage="file", storage_class="local", cascade=True, recovers_local=True),
        [(0.1, KillNode(2, 1, returns=False)), (3, Edit({"size": 2}))],
        reaction_seconds=0.1,
    ),
    "a server starts on the stand-in for its lost config, and the edit is reverted": Script(
        Intent(size=2, storage="file"),
        [
            (0.07, Edit({"sprigs": 512})),
            (0.9, DeleteConfigMaps()),
            (0.73, KillServer(0)),
            (0.74, Revert()),
        ],
        load_seconds=2,
        reaction_seconds=0.3,
        lingering_seconds=0.05,
        seed=179228294,
    ),
    "a rack is removed with a pod that waits for its deleted ConfigMap": Script(
        Intent(storage="file"),
        [
            (0.1, Edit({"paused": True})),
            (0.1, DeleteConfigMaps()),
            (0.1, DeletePod(2)),
            (2, Edit({"racks": ((2, ""),)})),
        ],
    ),
    "a revision is reverted halfway": Script(
        Intent(size=4, storage="file"),
        [(0.1, Edit({"racks": ((1, "v1"),)})), (2, Revert())],
        migration_seconds=0.3,
    ),
    "a revision follows a bad image, with strong consistency on two nodes": Script(
        Intent(enterprise=True, strong=True, size=2, storage="block"),
        [(0.1, Edit({"image": "8.1.1.1-missing"})), (3, Edit({"racks": ((1, "v2"),)}))],
    ),
    **{
        f"every pod of a retired revision is broken, on {storage} storage": Script(
            Intent(size=2, storage=storage),
            [
                (0.1, Edit({"image": "8.1.1.1-missing"})),
                (0.3, DeletePod(0)),
                (3, Edit({"racks": ((1, "v2"),)})),
            ],
        )
        for storage in ("memory", "file")
    },
    "a restart quiesces its node while a removal is held": Script(
        Intent(enterprise=True, size=4, storage="file"),
        [(0.1, Edit({"cache": True})), (3, Edit({"size": 3}))],
        migration_seconds=2.5,
        load_seconds=2,
    ),
    "new pods take partitions and fail, all unseen": Script(
        Intent(size=2, storage="file", cascade=True),
        [
            (0.1, StaleCache("Pod", 6)),
            (0, Edit({"size": 4})),
            (4, CrashLoop(2, 8)),
            (0, CrashLoop(3, 8)),
            (3, Edit({"size": 2})),
        ],
    ),
    "a node takes writes alone, and fails before it has passed them on": Script(
        Intent(size=2, storage="file", cascade=True),
        [(0.1, Freeze(0, 8)), (8.1, CrashLoop(1, 8)), (3, Edit({"size": 1}))],
    ),
    **{
        f"the factor is lowered, and the operator dies at its write {writes}": Script(
            Intent(storage="file", factor=3, cascade=True),
            [
                (0.1, Crash(writes, downtime=4)),
                (0, Edit({"factor": 1})),
                (2.5, CrashLoop(2, 8)),
                (3, Edit({"size": 2})),
            ],
        )
        for writes in (19, 21)
    },
    "a server starts unseen, just before its device grows": Script(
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
    "a server starts on a new claim that is then grown": Script(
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
        [(0.96, Edit({"volume_gib": 3})), (0.69, KillNode(4, 5.88, returns=False))],
        load_seconds=2,
        reaction_seconds=0.1,
        lingering_seconds=0.05,
        created_first=False,
        last_pause=0.1,
        seed=974199216,
    ),
    "a rack is removed with a server that waits on its lost config": Script(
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
    "a pod is removed just as its StatefulSet makes it a claim": Script(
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
    "an ignorable pod is needed for min-cluster-size": Script(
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
}


@pytest.mark.parametrize("script", HISTORIES.values(), ids=HISTORIES.keys())
def test_no_promise_is_broken_and_the_cluster_converges(script):
    trace = play(script)
    assert trace.violation is None, report(script, trace)
