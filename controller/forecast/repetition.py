"""Spares the planner the middle of a large rack, whose pods all fare alike in an ideal cluster.

Each plan looks at every pod, so planning every pod's turn takes the square of the size. Once two
turns in a row have gone the same way, those up to the rack's last are taken to go that way too.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from controller.forecast.result import Change
from controller.plan import steps
from controller.plan.state.members import split_pod_name

Pods = tuple[str, ...]


@dataclass
class Turn:
    """The pods that are restarted or changed together, and all that happens until the next are."""

    pods: Pods = ()
    changes: list[Change] = field(default_factory=list)

    def moved_to(self, pods: Pods) -> "Turn":
        """Return the same turn for other pods. A claim's name ends with its pod's."""

        def renamed(target: str) -> str:
            for old, new in zip(self.pods, pods, strict=True):
                if f"-{target}".endswith(f"-{old}"):
                    return target.removesuffix(old) + new
            return target

        return Turn(
            pods, [replace(c, targets=tuple(map(renamed, c.targets))) for c in self.changes]
        )


def whose_turn(act: steps.Doable) -> Pods:
    """Name the pods for which an act begins a turn, or goes on with one."""
    if isinstance(act, steps.Restart):
        return tuple(pod.name for pod in act.pods)
    return (act.pod.name,) if isinstance(act, steps.Reconfigure | steps.Resize) else ()


def foreseen(turns: Sequence[Turn], replicas: int, *, last: int) -> Iterator[Turn]:
    """Yield the turns that follow the last of these, which has just begun, if they are regular.

    `replicas` is the size of its rack. So many of its `last` pods are left out, as they may be too
    few for a batch.
    """
    if len(turns) < 3 or len({len(turn.pods) for turn in turns[-3:]}) > 1:
        return
    first, second, begun = turns[-3:]
    stride = split_pod_name(second.pods[0])[1] - split_pod_name(first.pods[0])[1]

    def after(pods: Pods) -> Pods:
        return tuple(f"{rack}-{ordinal + stride}" for rack, ordinal in map(split_pod_name, pods))

    if first.moved_to(after(first.pods)) != second or after(second.pods) != begun.pods:
        return
    rack, pods = split_pod_name(begun.pods[0])[0], begun.pods
    ordinals = range(last, replicas) if stride < 0 else range(replicas - last)
    middle = {f"{rack}-{ordinal}" for ordinal in ordinals}
    while middle.issuperset(pods := after(pods)):
        yield second.moved_to(pods)
