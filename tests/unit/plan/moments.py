"""Clusters at moments of their lives. `fixtures/format-1.json` has the ledger of each in format 1.

That file was recorded by running this module on the release that wrote format 1.
"""

from msgspec.structs import replace

from controller.observed.pods import ContainerState, Halted
from controller.plan import steps
from tests.unit.api.builders import ENTERPRISE
from tests.unit.plan.driving import cluster, drive, on_files, running

NEWER = "aerospike:ce-8.1.1.2"


def until(world, wanted, kind):
    while not drive(world, wanted, passes=1).did(kind):
        pass
    return world, wanted


def crash(world, *names):
    backing_off = ContainerState(waiting=Halted(reason="CrashLoopBackOff"))
    for name in names:
        pod = world.kubernetes.pods[name]
        server = replace(pod.server, ready=False, state=backing_off)
        status = replace(pod.status, conditions=(), container_statuses=(server,))
        world.kubernetes.pods[name] = replace(pod, status=status)


def after_crashes(wanted, *names):
    world = running(wanted)
    for _ in range(4):
        crash(world, *names)
        drive(world, wanted, passes=1)
    return world, wanted


MOMENTS = {
    "at rest": lambda: (running(on_files()), on_files()),
    "in mid roll, on disks": lambda: until(
        running(on_files()), on_files(image=NEWER), steps.Restart
    ),
    "in mid roll, in memory": lambda: until(
        running(cluster()), cluster(image=NEWER), steps.Restart
    ),
    "in mid shrink": lambda: until(running(on_files(size=4)), on_files(size=2), steps.Shrink),
    "one pod has crashed": lambda: after_crashes(cluster(image=ENTERPRISE), "db-0-2"),
    "two pods have crashed": lambda: after_crashes(cluster(image=ENTERPRISE), "db-0-1", "db-0-2"),
    "two disks are away": lambda: after_crashes(on_files(size=4), "db-0-2", "db-0-3"),
}
