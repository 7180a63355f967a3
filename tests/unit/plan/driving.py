"""The planner on the forecast's ideal cluster, with chosen parts of its picture spoilt."""

from typing import NamedTuple

from msgspec.structs import replace

from controller.forecast.rollout import roll_out
from controller.forecast.world import World
from controller.observed.objects import Identity, Node, NodeSpec
from controller.observed.pods import Condition, PodStatus
from controller.plan.planner import plan
from controller.plan.steps import Plan
from tests.unit.api.builders import claim, config, lowered, manifest, namespace, volumes

ALLOW_LOSS = {"acko.io/allow-data-loss": "true"}
ROTATING = {"localStorageClasses": ["local"], "deleteLocalStorageOnRestart": True}


class Run(NamedTuple):
    acts: list
    last: Plan

    def did(self, kind):
        return [act for act in self.acts if isinstance(act, kind)]

    @property
    def reason(self):
        return getattr(self.last.outcome, "reason", type(self.last.outcome).__name__)


def cluster(uid="first", **fields):
    return replace(lowered(manifest(**fields)), uid=uid)


def on_files(name="test", factor=2, cascade=False, storage=None, filesize=2**30, **fields):
    stored = namespace(name, factor, files=["/opt/aerospike/test.dat"], filesize=filesize)
    data = claim(storageClass="local", volume={"cascadeDelete": cascade})
    return cluster(aerospikeConfig=config(stored), storage=volumes(data, **storage or {}), **fields)


def running(wanted):
    """Settled, with records in every namespace. A change of CPU restarts its pods."""
    world = World()
    world.kubernetes.resizes = False
    assert roll_out(world, wanted).wait is None
    world.servers.filled = frozenset(n["name"] for n in wanted.racks[0].config["namespaces"])
    return world


def only_claims_of(world):
    """What is left once the cluster is deleted."""
    left = World()
    left.kubernetes.claims, left.servers.filled = world.kubernetes.claims, world.servers.filled
    return left


def hosts(pods, cordoned=()):
    nodes = (
        Node(
            metadata=Identity(name=f"the node of {pod}"),
            spec=NodeSpec(unschedulable=pod in cordoned),
        )
        for pod in pods
    )
    return {node.metadata.name: node for node in nodes}


def drive(world, wanted, passes=40, pending=(), spoil=lambda facts: facts, **seen):
    """`pending` pods never find a node; `spoil` rewrites each node's reply."""
    acts = []
    unschedulable = PodStatus(conditions=(Condition(type="PodScheduled", status="False"),))
    for _ in range(passes):
        pods = world.kubernetes.pods
        for name in pods.keys() & set(pending):
            nowhere = replace(pods[name].spec, node_name="")
            pods[name] = replace(pods[name], spec=nowhere, status=unschedulable)
        world.servers.follow_pods(world.kubernetes, wanted.dialect)
        picture = world.picture(wanted)
        replies = {name: spoil(facts) for name, facts in picture.replies.items()}
        picture = replace(picture, replies=replies, **seen)
        last = plan(picture)
        acts += world.carry_out(picture, last)
    return Run(acts, last)
