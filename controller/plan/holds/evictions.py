"""Why no pod may be evicted, or how many may, in the words that status shows."""

from collections.abc import Sequence

from msgspec import Struct, structs

from controller.plan.holds.overflow import Overflow
from controller.plan.state.members import Member
from controller.plan.state.situation import names
from controller.plan.steps import Allowance


class Bar(Struct, frozen=True):
    """A reason to shut the disruption budget."""

    reason: str
    message: str
    lacks_copies: bool = False

    def allowance(self, min_available: int) -> Allowance:
        return Allowance(pods=0, min_available=min_available, **structs.asdict(self))


CHANGING = Bar("Changing", "No pod may be evicted while the operator changes the cluster.")
NONE_UNAVAILABLE = Bar("MaxUnavailableZero", "No pod may be evicted, as maxUnavailable is 0.")
UNSETTLED = Bar(
    "NotSettled",
    "No pod may be evicted until every partition has all its copies.",
    lacks_copies=True,
)
QUIESCED = Bar(
    "NotSettled",
    "No pod may be evicted while a node is quiesced, as it gets no new copies. "
    "If that was done by hand, send it `quiesce-undo`, and recluster.",
    lacks_copies=True,
)
BETWEEN_FACTORS = Bar(
    "NotSettled",
    "No pod may be evicted until the change of the replication factor is complete.",
    lacks_copies=True,
)


def only_copy(name: str) -> Bar:
    return Bar(
        "OnlyCopy",
        f"No pod may be evicted: namespace {name} has one copy, which would not follow "
        "its pod to another node. Give it a second copy, or keep it on network volumes.",
    )


def only_copy_to_be(name: str) -> Bar:
    return Bar(
        "OnlyCopy",
        f"No pod may be evicted: its successor would have the only copy of namespace {name}. "
        "Let the restarts that add it go ahead first.",
    )


def at_quorum(name: str) -> Bar:
    return Bar(
        "OnlyCopy",
        "No pod may be evicted: below min-cluster-size the rest would turn unready, and could "
        f"be evicted too, with the last copy of namespace {name}. Add a pod first.",
    )


def no_room(overflow: Overflow) -> Bar:
    return Bar("NoRoom", f"No pod may be evicted: without it, {overflow}. Add room first.")


def allowing(members: Sequence[Member], pods: int) -> Allowance:
    message = f"{pods} pod{'s' * (pods != 1)} may be evicted at a time."
    if unready := [member for member in members if member.pod and member.pod.unready_sidecars]:
        message += f" Kubernetes counts {names(unready)} among those, as a sidecar is not ready."
    return Allowance(
        pods=pods, min_available=len(members) - pods, reason="Settled", message=message
    )
