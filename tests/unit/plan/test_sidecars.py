"""An unready sidecar stops a rollout that may have caused it, and nothing else."""

import pytest
from msgspec.structs import replace

from controller.observed.pods import Condition, ContainerStatus, InitContainer
from controller.plan import steps
from controller.plan.planner import plan
from tests.unit.api.builders import racks
from tests.unit.plan.driving import cluster, running

NEWER = "aerospike:ce-8.1.1.2"


def with_sidecar(image, /, **fields):
    return cluster(podSpec={"sidecars": [{"name": "side", "image": image}]}, **fields)


def as_kubelet_reports(pod):
    if not any(container.image.startswith("broken") for container in pod.spec.containers):
        return pod
    status = replace(
        pod.status,
        conditions=(Condition(type="Ready", status="False"),),
        container_statuses=(*pod.status.container_statuses, ContainerStatus(name="side")),
    )
    return replace(pod, status=status)


def revision(name):
    return {"rackConfig": racks({"id": 1, "revision": name})}


def edit(world, wanted):
    """Return the reason at the end, and how many pods were replaced or removed."""
    before = {pod.metadata.uid for pod in world.kubernetes.pods.values()}
    for _ in range(60):
        picture = world.picture(wanted)
        pods = {name: as_kubelet_reports(pod) for name, pod in picture.pods.items()}
        picture = replace(picture, pods=pods)
        world.carry_out(picture, last := plan(picture))
    after = {pod.metadata.uid for pod in world.kubernetes.pods.values()}
    reason = "Done" if isinstance(last.outcome, steps.Done) else last.outcome.reason
    return reason, len(before - after)


BROKEN, NOT_READY = with_sidecar("broken"), "SidecarNotReady"
CASES = {
    "growth goes on": (BROKEN, with_sidecar("broken", size=5), (NOT_READY, 0), 5),
    "a shrink goes on": (BROKEN, with_sidecar("broken", size=2), (NOT_READY, 1), 2),
    "a rollout that breaks it stops": (with_sidecar("good"), BROKEN, (NOT_READY, 1), 3),
    "a rollout that adds it stops": (cluster(), BROKEN, (NOT_READY, 1), 3),
    "a revision that breaks it stops": (
        with_sidecar("good", **revision("v1")),
        with_sidecar("broken", **revision("v2")),
        (NOT_READY, 1),
        3,
    ),
    "a rollout that found it broken goes on": (
        BROKEN,
        with_sidecar("broken", image=NEWER),
        (NOT_READY, 3),
        3,
    ),
    "a rollout that mends it goes on": (BROKEN, with_sidecar("good"), ("Done", 3), 3),
}


@pytest.mark.parametrize(("first", "second", "outcome", "size"), CASES.values(), ids=CASES.keys())
def test_an_edit_beside_an_unready_sidecar(first, second, outcome, size):
    world = running(first)
    assert edit(world, second) == outcome
    assert len(world.kubernetes.pods) == size


def test_a_stopped_revision_goes_on_once_the_sidecar_is_corrected():
    world = running(with_sidecar("good", **revision("v1")))
    edit(world, with_sidecar("broken", **revision("v2")))
    assert edit(world, with_sidecar("good", **revision("v2")))[0] == "Done"


def spoilt(world, wanted, spoil, passes=60):
    for _ in range(passes):
        picture = world.picture(wanted)
        picture = replace(picture, pods={name: spoil(pod) for name, pod in picture.pods.items()})
        world.carry_out(picture, plan(picture))
    return [pod.image for _, pod in sorted(world.kubernetes.pods.items())]


def with_unready(pod, **status):
    unready = (Condition(type="Ready", status="False"),)
    return replace(pod, status=replace(pod.status, conditions=unready, **status))


def with_unready_native_sidecar(pod):
    """A mesh injects it, as an init container that goes on running."""
    spec = replace(pod.spec, init_containers=(InitContainer(name="mesh", restart_policy="Always"),))
    statuses = (*pod.status.init_container_statuses, ContainerStatus(name="mesh"))
    return with_unready(replace(pod, spec=spec), init_container_statuses=statuses)


def test_a_native_sidecar_holds_up_no_growth():
    assert len(spoilt(running(cluster()), cluster(size=5), with_unready_native_sidecar)) == 5


def test_a_rollout_that_breaks_a_native_sidecar_stops_at_one_pod():
    def spoil(pod):
        return with_unready_native_sidecar(pod) if pod.image == NEWER else pod

    assert spoilt(running(cluster()), cluster(image=NEWER), spoil).count(NEWER) == 1


def test_a_sidecar_that_was_unready_in_one_pod_before_stops_no_rollout():
    def spoil(pod):
        statuses = (*pod.status.container_statuses, ContainerStatus(name="side"))
        is_broken = pod.metadata.name == "db-0-2"
        return with_unready(pod, container_statuses=statuses) if is_broken else pod

    assert spoilt(running(cluster()), cluster(image=NEWER), spoil) == [NEWER] * 3
