"""A sidecar that never starts keeps a pod Pending, and the chart then refuses to evict it.

That lasts while the pod has the budget's label, so a spare one must lose it as a Running one does.
"""

import pytest
from msgspec.structs import replace

from controller.observed.pods import Condition, ContainerState, ContainerStatus, Halted
from controller.plan.planner import plan
from controller.plan.steps import LeaveBudget
from tests.unit.api.builders import ENTERPRISE
from tests.unit.plan.driving import cluster, running


def crashed(pod, phase):
    backing_off = ContainerState(waiting=Halted(reason="CrashLoopBackOff"))
    containers = (replace(pod.server, ready=False, state=backing_off), ContainerStatus(name="side"))
    conditions = (Condition(type="Initialized", status="True"),)
    status = replace(pod.status, phase=phase, conditions=conditions, container_statuses=containers)
    return replace(pod, status=status)


@pytest.mark.parametrize("phase", ["Running", "Pending"])
@pytest.mark.parametrize(
    ("down", "freed"), [(["db-0-1"], {"db-0-1"}), (["db-0-1", "db-0-2"], set())]
)
def test_a_crashed_pod_leaves_the_budget_only_if_its_memory_is_spare(phase, down, freed):
    wanted = cluster(image=ENTERPRISE)
    world, acts = running(wanted), []
    for _ in range(6):
        pods = world.kubernetes.pods
        pods.update({name: crashed(pods[name], phase) for name in down})
        world.servers.follow_pods(world.kubernetes, wanted.dialect)
        picture = world.picture(wanted)
        acts += world.carry_out(picture, plan(picture))
    assert {act.pod.name for act in acts if isinstance(act, LeaveBudget)} == freed
