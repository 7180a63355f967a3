"""Which servers are restarted for a device that has grown."""

from collections import Counter
from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from controller.observed.pods import ContainerState, Running
from controller.plan import steps
from controller.plan.volumes.expansion import RESIZE
from tests.unit.api.builders import claim, config, namespace, volumes
from tests.unit.plan.driving import cluster, drive, running


def on_device(size):
    return cluster(
        aerospikeConfig=config(namespace("test", 2, devices=["/dev/x"])),
        storage=volumes(claim(path="/dev/x", volumeMode="Block", size=size)),
    )


def started(pod, at):
    state = ContainerState(running=Running(started_at=datetime.fromtimestamp(at, UTC)))
    statuses = (replace(pod.server, state=state),)
    return replace(pod, status=replace(pod.status, container_statuses=statuses))


def restarted(acts):
    return Counter(pod.name for act in acts if isinstance(act, steps.Restart) for pod in act.pods)


@pytest.mark.parametrize(("lag", "times"), [(0, 1), (3600, 2)])
def test_a_node_whose_clock_lags_costs_one_more_restart_at_most(lag, times):
    world, grown, acts = running(on_device("4Gi")), on_device("8Gi"), []
    starts = {pod.instance: 5000 for pod in world.kubernetes.pods.values()}
    for now in range(10_000, 10_120, 2):
        pods = world.kubernetes.pods
        for name, pod in pods.items():
            if pod.running:
                pods[name] = started(pod, starts.setdefault(pod.instance, now - lag))
        run = drive(world, grown, passes=1, now=now)
        acts += run.acts
    assert (run.reason, restarted(acts)) == ("Done", dict.fromkeys(pods, times))


def test_a_note_without_a_time_restarts_only_the_server_that_it_names():
    world = running(on_device("4Gi"))
    kubernetes = world.kubernetes
    kubernetes.annotate_claim("data-db-0-1", {RESIZE: kubernetes.pods["db-0-1"].instance})
    kubernetes.annotate_claim("data-db-0-2", {RESIZE: "gone/0"})
    run = drive(world, on_device("4Gi"), now=1000)
    assert (run.reason, restarted(run.acts)) == ("Done", {"db-0-1": 1})
