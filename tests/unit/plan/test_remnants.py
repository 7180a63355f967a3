"""Two Enterprise pods that have crashed, with both copies of some records in shared memory."""

from msgspec.structs import replace

from controller.plan import steps
from controller.plan.planner import plan
from controller.plan.pods import ContainerState, Halted
from tests.unit.api.builders import config, namespace
from tests.unit.plan.driving import cluster, running

CRASHED = ("db-0-1", "db-0-2")
OTHER_CONFIG = {"proto-fd-max": 20000}


def in_memory(version="8.1.1.1", service=None, **fields):
    return cluster(
        image=f"aerospike:ee-{version}",
        aerospikeConfig=config(namespace("test", 2), service=service or {}),
        podSpec={"podManagementPolicy": "Parallel"},
        **fields,
    )


def first_step(*edits):
    """Once the others have settled without them. If there is no step, the last wait."""
    world = running(in_memory())
    backing_off = ContainerState(waiting=Halted(reason="CrashLoopBackOff"))
    for wanted in (each for each in (in_memory(), *edits) for _ in range(6)):
        for name in CRASHED:
            pod = world.kubernetes.pods[name]
            server = replace(pod.server, ready=False, state=backing_off)
            status = replace(pod.status, conditions=(), container_statuses=(server,))
            world.kubernetes.pods[name] = replace(pod, status=status)
        world.servers.follow_pods(world.kubernetes, wanted.dialect)
        picture = world.picture(wanted)
        last = plan(picture)
        if isinstance(last.outcome, steps.Step):
            break
        world.carry_out(picture, last)
    return last.outcome


def test_a_corrected_config_reaches_them_in_place():
    step = first_step(in_memory(service=OTHER_CONFIG))
    assert (type(step), step.pod.name, step.changes) == (steps.Reconfigure, CRASHED[0], ())


def test_the_config_that_comes_with_a_new_image_does_not():
    hold = first_step(in_memory("8.1.1.2", OTHER_CONFIG))
    assert hold.message.startswith("Held: the server of db-0-1 has stopped")


def test_the_cluster_grows_while_their_repair_is_held():
    assert first_step(in_memory("8.1.1.2", size=4)).pods == ("db-0-3",)


def test_status_warns_against_deleting_them():
    assert "do not delete it, as it may hold the only copy" in first_step().message
