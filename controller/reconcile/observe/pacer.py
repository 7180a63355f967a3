"""Spreads the routine looks at settled clusters, which would otherwise all fall due together.

After a restart, a fleet would be sent thousands of connections at once, and again each period.
"""

import asyncio
from collections.abc import Callable

# In batches, since each wake-up of an idle process costs more than the look itself.
BATCH = 10
TICK = 0.1


class Pacer:
    def __init__(self) -> None:
        self._waiting: dict[Callable[[], None], None] = {}
        self._left = BATCH

    def submit(self, start: Callable[[], None]) -> None:
        """Call it now if this tick has room, or else in its turn. A repeat keeps its place."""
        self._waiting[start] = None
        self._drain()

    def withdraw(self, start: Callable[[], None]) -> None:
        self._waiting.pop(start, None)

    def _drain(self) -> None:
        while self._waiting and self._left:
            if self._left == BATCH:
                asyncio.get_running_loop().call_later(TICK, self._refill)
            self._left -= 1
            start = next(iter(self._waiting))
            del self._waiting[start]
            start()

    def _refill(self) -> None:
        self._left = BATCH
        self._drain()
