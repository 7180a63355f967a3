"""Tells when a watch is busy with updates that change nothing we read.

Waking up for an event costs several times as much as handling it, so such a flood is read in
batches. A change that matters may wait for its batch, and then ends the flood.
"""

import asyncio
from collections import deque

EVENTS = 10  # so many in a row,
WITHIN = 1.0  # in so many seconds
BATCH_SECONDS = 0.05


class Flood:
    def __init__(self) -> None:
        self._arrivals: deque[float] = deque(maxlen=EVENTS)
        self._now = asyncio.get_running_loop().time

    def note(self, *, news: bool) -> None:
        if news:
            self._arrivals.clear()
        else:
            self._arrivals.append(self._now())

    def pause(self) -> float:
        """For how long the next events may gather unread."""
        rising = len(self._arrivals) == EVENTS and self._now() - self._arrivals[0] <= WITHIN
        return BATCH_SECONDS if rising else 0
