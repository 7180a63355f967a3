"""Plans and carries out, over and over, until the planner has nothing more to do."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from controller.forecast.changes import changes_of
from controller.forecast.repetition import Turn, foreseen, whose_turn
from controller.forecast.result import Change
from controller.forecast.world import World
from controller.model.cluster import Cluster
from controller.plan.ledger.entries import Revival
from controller.plan.planner import plan
from controller.plan.steps import Done, Wait

# Replacing a pod takes a few passes. Only a planner that goes in circles gets near this.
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
    turns = [Turn()]
    current, accepted = turns[0], False
    picture = world.picture(cluster)
    for _ in range(PASSES_PER_POD * (len(picture.pods) + cluster.size)):
        planned = plan(picture)
        accepted |= planned.racks is not None
        for act in world.carry_out(picture, planned):
            if (pods := whose_turn(act)) and pods != current.pods:
                turns.append(current := Turn(pods))
                turns += _skip_ahead(world, cluster, turns)
            current.changes += changes_of(act, picture)
        before, picture = picture, world.picture(cluster)
        if picture == before:
            break
    changes = tuple(change for turn in turns for change in turn.changes)
    wait: Wait | None = _ENDLESS
    if picture == before and isinstance(planned.outcome, Done | Wait):
        wait = planned.outcome if isinstance(planned.outcome, Wait) else None
    return Rollout(changes, wait, accepted, world.ledger.revivals)


def _skip_ahead(world: World, cluster: Cluster, turns: Sequence[Turn]) -> list[Turn]:
    """Return the turns that need no planning, and leave their pods as those would."""
    if cluster.operation and cluster.operation.pods:
        return []  # the listed pods are not like the rest
    if any(change.action == "expand-claim" for change in turns[0].changes):
        return []  # only a real restart shows a server its new room
    replicas = world.kubernetes.set_of(turns[-1].pods[0]).replicas
    batch = max(1, cluster.restart_batch.of(replicas), cluster.operation_batch.of(replicas))
    skipped = list(foreseen(turns, replicas, last=batch))
    for turn in skipped:
        restarted = any(change.action in ("restart", "warm-restart") for change in turn.changes)
        for pod in turn.pods:
            world.update_like(turns[-2].pods[0], pod, restarted=restarted)
    return skipped
