"""How soon it is worth asking a cluster's servers again, however eagerly a plan waits."""

import math
from dataclasses import dataclass

SERVERS_PER_SECOND = 40
LONGEST_PAUSE = 2.0  # a migration may end sooner than its pace so far suggests


@dataclass(slots=True)
class Cadence:
    """Follows a migration, so that it is polled rarely until it is about to end."""

    _peak: int = 0
    _peak_at: float = 0
    _pause: float = 0

    def note(self, remaining: int, now: float) -> None:
        """Take in how many partitions the servers have left to migrate."""
        if not remaining or remaining > self._peak:
            self._peak, self._peak_at = remaining, now
        spent, done = now - self._peak_at, self._peak - remaining
        left = spent * remaining / done if done else math.inf
        self._pause = min(LONGEST_PAUSE, spent, left / 2)

    def shortest_pause(self, servers: int, *, migrating: bool = True) -> float:
        return max(self._pause if migrating else 0, servers / SERVERS_PER_SECOND)
