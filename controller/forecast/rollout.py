"""Plans and carries out, over and over, until the planner has nothing more to do."""

from collections.abc import Mapping

from msgspec import Struct

from controller.forecast.changes import changes_of
from controller.forecast.result import Change
from controller.forecast.world import World
from controller.model.cluster import Cluster
from controller.plan.ledger.entries import Revival
from controller.plan.planner import plan
from controller.plan.steps import Done, Wait

# Replacing a pod takes about 15 passes. Only a planner that goes in circles gets near this.
PASSES_PER_POD = 100

_ENDLESS = Wait(
    reason="Endless",
    message="The planner keeps taking steps and gets nowhere. This is a fault in the operator; "
    "please report it with both manifests.",
)


class Rollout(Struct, frozen=True):
    changes: tuple[Change, ...]
    wait: Wait | None  # where it stands still for good; None if it is done
    accepted: bool  # whether the manifest reached any object
    revivals: Mapping[str, Revival]  # by namespace


def roll_out(world: World, cluster: Cluster) -> Rollout:
    changes: list[Change] = []
    accepted = False
    picture = world.picture(cluster)
    for _ in range(PASSES_PER_POD * (len(picture.pods) + cluster.size)):
        planned = plan(picture)
        accepted |= planned.racks is not None
        for act in world.carry_out(picture, planned):
            changes += changes_of(act, picture)
        before, picture = picture, world.picture(cluster)
        if picture == before:
            if isinstance(planned.outcome, Done):
                return Rollout(tuple(changes), None, accepted, world.ledger.revivals)
            if isinstance(planned.outcome, Wait):
                return Rollout(tuple(changes), planned.outcome, accepted, world.ledger.revivals)
            break
    return Rollout(tuple(changes), _ENDLESS, accepted, world.ledger.revivals)
