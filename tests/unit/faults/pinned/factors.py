"""Pinned histories in which the replication factor changes."""

from controller.model.dialect import ASDB
from tests.soak.events import (
    AroundRefill,
    Crash,
    CrashLoop,
    Drain,
    Edit,
    Freeze,
    KillNode,
    KillServer,
    LoseDisk,
    LoseStatus,
    Refuse,
    Revert,
    StopOperator,
)
from tests.soak.intent import Intent
from tests.soak.script import Script
from tests.unit.faults.outcome import Outcome

HISTORIES = {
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
    "a starting server is asked even while the cluster is paused": (
        Script(
            Intent(
                group=ASDB.group,
                size=4,
                racks=((1, ""), (2, "")),
                cache_factor=1,
                cache_in_file=True,
                dynamic=True,
                storage="scratch",
                directory="/data",
                restart_batch=4,
                shrink_batch=4,
                ignorable=1,
            ),
            [
                (0.11, Edit({"factor": 3, "hibernated": True})),
                (0.83, KillNode(pod=1, seconds=1.9)),
                (0.05, Edit({"hibernated": False, "paused": True})),
                (3.28, LoseDisk(pod=7)),
                (0.08, LoseDisk(pod=4)),
            ],
            migration_seconds=2.5,
            reaction_seconds=0.3,
            lingering_seconds=0.05,
            last_pause=2,
            unhurried=True,
            deletes_after=0,
            resizes="infeasible",
            seed=902061,
        ),
        Outcome(),
    ),
    "a hold on an earlier edit does not arm the annotation that comes with the next": (
        Script(
            Intent(size=3, enterprise=True),
            [
                (1, Edit({"size": 1, "factor": 1, "image": "8.1.1.2"})),
                (3, Edit({"size": 3, "factor": 2, "allow_loss": True})),
                (0.3, CrashLoop(0, 8)),
                (0, CrashLoop(1, 8)),
                (0, CrashLoop(2, 8)),
            ],
            reaction_seconds=0.1,
        ),
        Outcome(),
    ),
    "a held removal does not undo the quiesce of a surplus pod that must move": (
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
                (5.49, Edit({"size": 1, "factor": 3})),
                (0.0, Edit({"hibernated": True, "size": 6})),
                (0.66, AroundRefill(KillNode(pod=3, seconds=0.98, returns=False), ordered=True)),
                (0.74, KillNode(pod=1, seconds=0.39, returns=False)),
                (0.92, Revert()),
                (0.34, Edit({"factor": 2, "blocked": ("node-3",)})),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            reaction_seconds=0.3,
            last_pause=6,
            unhurried=True,
            seed=2000516,
        ),
        Outcome(way_out="DataLossHeld NoRoomHeld"),
    ),
    "a jam is freed though the status was lost in it": (
        Script(
            Intent(
                group=ASDB.group,
                factor=3,
                cache_in_file=True,
                cache_empty=True,
                dynamic=True,
                directory="/data/db",
                restart_batch=2,
                shrink_batch=2,
                ignorable=1,
                max_unavailable=3,
            ),
            [
                (3.54, Revert()),
                (3.1, Freeze(pod=4, seconds=1.97)),
                (3.97, Edit({"factor": 1})),
                (0.65, Freeze(pod=7, seconds=2.66)),
                (3.81, LoseStatus(part="all")),
            ],
            migration_seconds=0.3,
            load_seconds=0.1,
            reaction_seconds=0.3,
            lingering_seconds=0.05,
            last_pause=6,
            unhurried=True,
            deletes_after=0,
            resizes="slow",
            seed=898843,
        ),
        Outcome(),
    ),
    "a sleeping cluster keeps its factor though the status is lost": (
        Script(
            Intent(enterprise=True, strong=True, storage="file"),
            [
                (0.1, Edit({"hibernated": True})),
                (3, StopOperator(seconds=3)),
                (0.5, Edit({"factor": 3})),
                (0.5, LoseStatus(part="all")),
            ],
            migration_seconds=0.3,
            unhurried=True,
        ),
        Outcome(),
    ),
    "a jam is reset though the pass also changes the template": (
        Script(
            Intent(
                group="asdb.aerospike.com",
                racks=((1, ""),),
                cache_in_file=True,
                dynamic=True,
                storage="file",
                storage_class="local",
                directory="/data",
                cascade=True,
                cleans=True,
                rotates_local=True,
                recovers_local=True,
                restart_batch=4,
                shrink_batch=4,
            ),
            [
                (0.11, AroundRefill(Freeze(pod=2, seconds=3.56), ordered=True)),
                (0.57, KillServer(pod=2)),
                (2.14, Edit({"hibernated": True, "factor": 3})),
                (0.98, Drain(pod=4, seconds=0.32)),
                (0.94, Edit({"sub_path": "db"})),
                (0.46, Edit({"hibernated": False, "allow_loss": True})),
            ],
            migration_seconds=0.3,
            load_seconds=2,
            last_pause=2,
            unhurried=True,
            deletes_after=0,
            resizes="slow",
            seed=50054761,
        ),
        Outcome(),
    ),
}
