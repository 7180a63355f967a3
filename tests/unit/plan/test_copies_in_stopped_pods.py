"""Pods that have crashed with the last copy of some records in shared memory or an emptyDir."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from controller.observed.pods import MENDED_AT, ContainerState, Running
from controller.plan import steps
from controller.plan.planner import plan
from tests.unit.api.builders import config, namespace, volumes
from tests.unit.plan import moments
from tests.unit.plan.driving import cluster, drive, running

CRASHED = ("db-0-1", "db-0-2")
OTHER_CONFIG = {"proto-fd-max": 20000}


def in_memory(version="8.1.1.1", service=None, **fields):
    return cluster(
        image=f"aerospike:ee-{version}",
        aerospikeConfig=config(namespace("test", 2), service=service or {}),
        podSpec={"podManagementPolicy": "Parallel"},
        **fields,
    )


def crash(world, wanted, *names):
    moments.crash(world, *names)
    world.servers.follow_pods(world.kubernetes, wanted.dialect)


def start(world, name, *, at):
    world.kubernetes.restart_server(name)
    pod = world.kubernetes.pods[name]
    state = ContainerState(running=Running(started_at=datetime.fromtimestamp(at, UTC)))
    status = replace(pod.status, container_statuses=(replace(pod.server, state=state),))
    world.kubernetes.pods[name] = replace(pod, status=status)


def first_step(*edits):
    """Once the others have settled without them. If there is no step, the last wait."""
    world = running(in_memory())
    for wanted in (each for each in (in_memory(), *edits) for _ in range(6)):
        crash(world, wanted, *CRASHED)
        picture = world.picture(wanted)
        last = plan(picture)
        if isinstance(last.outcome, steps.Step | steps.Cleared):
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
    message = first_step().message
    assert "db-0-1 cannot start (aerospike-server: CrashLoopBackOff), nor can db-0-2." in message
    assert "Do not delete db-0-1, db-0-2, which may hold the only copy" in message
    assert "replaces it" not in message


def mended_only_copy(*, started):
    """One pod on an emptyDir crashes, gets a corrected config at 1000 s, and starts again."""

    def wanted(**service):
        stored = namespace("test", 1, files=["/opt/aerospike/t.dat"], filesize=2**30)
        scratch = {"source": {"emptyDir": {}}, "aerospike": {"path": "/opt/aerospike"}}
        storage = volumes({"name": "data", **scratch})
        return cluster(size=1, aerospikeConfig=config(stored, service=service), storage=storage)

    world, corrected = running(wanted()), wanted(**OTHER_CONFIG)
    for _ in range(6):
        crash(world, corrected, "db-0-0")
        picture = replace(world.picture(corrected), now=1000)
        world.carry_out(picture, plan(picture))
    start(world, "db-0-0", at=started)
    return world, corrected


def test_a_server_that_starts_well_after_its_correction_is_left_alone():
    assert drive(*mended_only_copy(started=1010), now=2000).reason == "Done"


def test_an_only_copy_that_may_have_missed_its_correction_has_a_harmless_way_out():
    world, corrected = mended_only_copy(started=1002)
    hold = drive(world, corrected, passes=4, now=2000).last.outcome
    assert f"remove the pod's annotation {MENDED_AT}" in hold.message

    world.kubernetes.patch_pod("db-0-0", {MENDED_AT: None})
    assert drive(world, corrected, now=2000).reason == "Done"


def lone_pods(picture):
    apart = plan(picture).ledger.custody["test"].apart
    return tuple(sorted({store.pod for cohort in apart for store in cohort.stores}))


@pytest.mark.parametrize(
    ("quorum", "still_running", "alone"),
    [
        (1, ["db-0-2"], ("db-0-2",)),
        (1, [], ("db-0-0", "db-0-1", "db-0-2")),
        (2, ["db-0-2"], ()),
        (2, [], ()),
    ],
)
def test_who_may_have_taken_writes_alone(quorum, still_running, alone):
    wanted = in_memory(service={"min-cluster-size": quorum})
    world = running(wanted)
    crash(world, wanted, *world.kubernetes.pods.keys() - still_running)
    unasked = replace(world.picture(wanted), replies={}, replies_current=False)
    assert lone_pods(unasked) == alone


@pytest.mark.parametrize(
    ("restarted", "alone"),
    [
        (["db-0-0"], ()),
        (["db-0-0", "db-0-1"], ("db-0-2",)),
        (["db-0-0", "db-0-1", "db-0-2"], ("db-0-0", "db-0-1", "db-0-2")),
    ],
)
def test_restarts_between_two_looks_may_have_left_a_server_alone(restarted, alone):
    world = running(in_memory())
    for name in restarted:
        world.kubernetes.restart_server(name)
    unasked = replace(world.picture(in_memory()), replies={}, replies_current=False)
    assert lone_pods(unasked) == alone


def test_no_server_that_needs_a_quorum_was_alone_even_if_its_pod_is_gone():
    wanted = in_memory(service={"min-cluster-size": 2})
    assert lone_pods(replace(running(wanted).picture(wanted), pods={}, replies={})) == ()


def test_a_ledger_that_names_no_runs_suspects_no_running_server():
    picture = running(in_memory()).picture(in_memory())
    earlier = replace(picture.ledger, runs=())
    unasked = replace(picture, ledger=earlier, replies={}, replies_current=False)
    assert plan(unasked).ledger == earlier
