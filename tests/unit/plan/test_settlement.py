"""What is said of a pod that does not run."""

import pytest
from msgspec.structs import replace

from controller.observed.objects import ClaimStatus
from controller.observed.pods import Condition, PodStatus
from controller.plan.ledger.encoding import encode_ledger
from controller.plan.planner import plan
from controller.reconcile.observe.picture import read_ledger
from controller.reconcile.status.announce import announce_changes
from metrics.clusters import ClusterName
from tests.unit.plan.driving import cluster, on_files, running


def look(world, wanted, now, without=()):
    """One pass by an operator that remembers nothing but the stored ledger."""
    picture = world.picture(wanted)
    pods = {name: pod for name, pod in picture.pods.items() if name not in without}
    planned = plan(replace(picture, pods=pods, now=now))
    world.ledger = read_ledger(
        ClusterName("acko.io", "shop", "db"), {"progress": encode_ledger(planned.ledger)}
    )
    return planned.outcome


def test_a_pod_that_is_not_created_in_time_gets_a_reason_of_its_own():
    wanted = cluster()
    world = running(wanted)
    for now in (1000, 1029):
        wait = look(world, wanted, now, without=["db-0-2"])
        assert (wait.reason, wait.message) == ("PodStarting", "Waiting for db-0-2 to be created.")
    wait = look(world, wanted, 1031, without=["db-0-2"])
    assert wait.reason == "PodNotCreated"
    assert "`kubectl describe statefulset db-0`" in wait.message


def test_a_created_pod_leaves_no_note_and_the_next_absence_is_timed_afresh():
    wanted = cluster()
    world = running(wanted)
    settled = world.ledger
    look(world, wanted, 1000, without=["db-0-2"])
    for now in (1100, 1200):
        look(world, wanted, now)
        assert world.ledger == settled
    assert look(world, wanted, 1300, without=["db-0-2"]).reason == "PodStarting"


@pytest.mark.parametrize(("reason", "warns"), [("PodStarting", False), ("PodNotCreated", True)])
def test_only_an_overdue_pod_is_a_warning(reason, warns):
    events = []

    def record(reason, message, warning=False):
        events.append((reason, warning))

    announce_changes(record, None, {}, {"reason": reason}, now=0)
    assert events == [(reason, warns)]


@pytest.mark.parametrize(
    ("scheduler_says", "said"),
    [
        ("pod has unbound immediate PersistentVolumeClaims. not found", "(storage class: local)"),
        ("3 Insufficient cpu", "3 Insufficient cpu. Add a node"),
        ("3 Insufficient cpu.", "3 Insufficient cpu. Add a node"),
    ],
)
def test_a_pending_pod_blames_its_claim_only_if_the_scheduler_does(scheduler_says, said):
    wanted = on_files()
    world = running(wanted)
    pods, claims = world.kubernetes.pods, world.kubernetes.claims
    refused = Condition(type="PodScheduled", status="False", message=scheduler_says)
    pod, claim = pods["db-0-2"], claims["data-db-0-2"]
    pods["db-0-2"] = replace(
        pod, spec=replace(pod.spec, node_name=""), status=PodStatus(conditions=(refused,))
    )
    claims["data-db-0-2"] = replace(
        claim, spec=replace(claim.spec, volume_name=""), status=ClaimStatus()
    )
    assert said in look(world, wanted, 0).message


def test_an_error_of_the_scheduler_is_no_reason_to_add_a_node():
    wanted = on_files()
    world = running(wanted)
    error = Condition(type="PodScheduled", status="False", reason="SchedulerError", message="Busy")
    pod = world.kubernetes.pods["db-0-2"]
    world.kubernetes.pods["db-0-2"] = replace(
        pod, spec=replace(pod.spec, node_name=""), status=PodStatus(conditions=(error,))
    )
    assert look(world, wanted, 0).message.endswith("until the scheduler tries again: Busy.")


def test_the_network_is_blamed_only_once_the_servers_have_stayed_apart():
    wanted = cluster()
    world = running(wanted)

    def message_at(now):
        picture = world.picture(wanted)
        replies = {name: replace(facts, cluster_size=4) for name, facts in picture.replies.items()}
        planned = plan(replace(picture, replies=replies, now=now))
        world.ledger = planned.ledger
        return planned.outcome.message

    brief = "Waiting for the 3 running nodes to form one cluster."
    assert message_at(1000) == message_at(1029) == brief
    assert "heartbeat and fabric ports" in message_at(1031)
