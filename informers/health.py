"""Tells the probes whether the watches keep their caches current."""

import asyncio
import math
from collections.abc import Iterable, Sequence

from informers.errors import ApiError

# A watch that is accepted and breaks at once, again and again, delivers nothing.
STEADY_AFTER = 5.0
# Longer than the longest pause between two attempts, so one failure is never enough.
DEAD_AFTER = 90.0
RESTART_AFTER = 300.0


class WatchHealth:
    """Records when one watch last worked, in the event loop's time."""

    def __init__(self, resource: str, *, optional: bool) -> None:
        self._resource, self._optional = resource, optional
        self._current_at = math.inf  # until the first list, for which start-up waits
        self._open_since = math.inf
        self._unbroken_since = math.inf
        self._cause = ""
        self.refused = False

    def listed(self) -> None:
        self._current_at = _now()

    def opened(self) -> None:
        self._open_since = _now()
        self._unbroken_since = min(self._unbroken_since, self._open_since)

    def closed(self) -> None:
        if self._steady:
            self._current_at = _now()
        self._open_since = math.inf

    def failed(self, error: Exception) -> None:
        self._cause, self._unbroken_since = str(error), math.inf
        self.refused = isinstance(error, ApiError) and error.status in (401, 403, 404)

    @property
    def lag(self) -> float:
        """For how long the cache may have missed changes. An optional resource may go away."""
        if self._steady or (self._optional and self.refused):
            return 0
        return max(0, _now() - self._current_at)

    @property
    def unbroken_for(self) -> float:
        return _now() - self._unbroken_since if self._steady else 0

    @property
    def _steady(self) -> bool:
        return _now() - self._open_since >= STEADY_AFTER

    def __str__(self) -> str:
        cause = self._cause or "it does not answer"
        return f"the watch of {self._resource} has been dead for {self.lag:.0f} s: {cause}"


def why_stale(watches: Iterable[WatchHealth], main: Iterable[WatchHealth]) -> str:
    """Name a dead watch that makes this replica unfit to serve, or return "".

    A refusal, as in a deleted namespace, hits every replica alike. So it counts only when all the
    `main` watches are dead, and nothing is left to serve.
    """
    serving = any(watch.lag < DEAD_AFTER for watch in main)
    dead = (watch for watch in watches if watch.lag >= DEAD_AFTER)
    return next((str(watch) for watch in dead if not (watch.refused and serving)), "")


def why_restart(watches: Sequence[WatchHealth]) -> str:
    """Name a dead watch that a new process might revive, or return "".

    A restart cures neither a refusal nor an outage, and the new process could not even start. So
    another watch must have worked all along, to show that the API server is there.
    """
    if not any(watch.unbroken_for >= RESTART_AFTER for watch in watches):
        return ""
    return next((str(w) for w in watches if w.lag >= RESTART_AFTER and not w.refused), "")


def _now() -> float:
    return asyncio.get_running_loop().time()
