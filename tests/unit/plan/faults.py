"""What can be wrong with a cluster in the planner's tables."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from controller.database.client.facts import NodeFacts, Silence
from controller.observed.pods import Condition, ContainerState, Halted, PodStatus
from controller.plan.state.picture import RunningBackup
from tests.unit.plan.driving import hosts

GIB = 2**30


class Fault(NamedTuple):
    on_pod: Callable = lambda pod, is_new: pod  # before the servers form their cluster
    on_picture: Callable = lambda picture: picture


def backup_running():
    backup = RunningBackup("AerospikeBackup nightly", until=200_000)
    return Fault(on_picture=lambda picture: replace(picture, backup=backup))


# Of pods.


def _crash_looping(pod):
    backoff = ContainerState(waiting=Halted(reason="CrashLoopBackOff"))
    server = replace(pod.server, ready=False, state=backoff)
    unready = (Condition(type="Ready", status="False"),)
    return replace(
        pod, status=replace(pod.status, conditions=unready, container_statuses=(server,))
    )


def _unschedulable(pod):
    status = PodStatus(conditions=(Condition(type="PodScheduled", status="False"),))
    return replace(pod, spec=replace(pod.spec, node_name=""), status=status)


def _until_replaced(names, spoil):
    return Fault(
        lambda pod, is_new: pod if is_new or pod.metadata.name not in names else spoil(pod)
    )


def crashing(*names):
    """The servers of these pods crash, until the pods are replaced."""
    return _until_replaced(names, _crash_looping)


def pending(*names):
    """These pods fit no node, until they are replaced."""
    return _until_replaced(names, _unschedulable)


NEW_PODS_CRASH = Fault(lambda pod, is_new: _crash_looping(pod) if is_new else pod)
NEW_PODS_PEND = Fault(lambda pod, is_new: _unschedulable(pod) if is_new else pod)


# Of what the servers say.


def _replies(change, names=()):
    def on_picture(picture):
        changed = {
            name: change(reply)
            for name, reply in picture.replies.items()
            if isinstance(reply, NodeFacts) and (name in names or not names)
        }
        return replace(picture, replies={**picture.replies, **changed})

    return Fault(on_picture=on_picture)


def saying(*names, **facts):
    """The servers of these pods, or of all, report these facts."""
    return _replies(lambda reply: replace(reply, **facts), names)


def namespaces_saying(*names, **facts):
    def change(reply):
        return replace(reply, namespaces=tuple(replace(n, **facts) for n in reply.namespaces))

    return _replies(change, names)


def silent(*names):
    return _replies(lambda _: Silence("timed out"), names)


def full(percent, nodes):
    """The records fill so many nodes so far, and spread evenly over those that run."""

    def on_picture(picture):
        used = GIB * percent * nodes // (100 * len(picture.replies))
        return namespaces_saying(data_used_bytes=used, data_total_bytes=GIB).on_picture(picture)

    return Fault(on_picture=on_picture)


MIGRATING = saying(stable_key="")
EMPTY = namespaces_saying(objects=0)


# Of Kubernetes.


def seeing(**fields):
    """The picture has these fields."""
    return Fault(on_picture=lambda picture: replace(picture, **fields))


def budget_saying(**fields):
    return Fault(on_picture=lambda seen: replace(seen, budget=replace(seen.budget, **fields)))


def cordoned(*names):
    """The nodes of these pods are being drained."""
    return Fault(on_picture=lambda seen: replace(seen, nodes=hosts(seen.pods, cordoned=names)))


def node_gone(name):
    """The node of this pod is deleted, so the pod fits none until it is replaced."""

    def on_picture(picture):
        return replace(picture, nodes=hosts(picture.pods.keys() - {name}))

    return pending(name)._replace(on_picture=on_picture)
