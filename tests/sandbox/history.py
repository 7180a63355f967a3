"""What happened to each cluster's pods, as their kubelets saw it."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

What = Literal["created", "started", "serving", "stopped", "deleting", "gone"]


class Happening(Struct, frozen=True):
    time: float  # as time.time() counts
    pod: str
    what: What
    settled: bool  # whether the cluster truly was just before, but for the fills of a quiesce


def most_down_at_once(history: Sequence[Happening]) -> int:
    """A pod is down from its deletion or its server's end, until a server of that name serves.

    One that is never created again was removed, and stops counting once it is gone.
    """
    last_created = {h.pod: index for index, h in enumerate(history) if h.what == "created"}
    down: set[str] = set()
    most = 0
    for index, happening in enumerate(history):
        pod, what = happening.pod, happening.what
        if what in ("deleting", "stopped"):
            down.add(pod)
        elif what == "serving" or (what == "gone" and last_created.get(pod, -1) < index):
            down.discard(pod)
        most = max(most, len(down))
    return most
