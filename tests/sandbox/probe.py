"""The kubelet's side of a readiness probe: when it is due, and how many failures count."""

import time
from collections.abc import Callable

from tests.sandbox.api import Json
from tests.sandbox.pace import Pace


class ReadinessProbe:
    def __init__(self, succeeds: Callable[[], bool], container: Json, pace: Pace) -> None:
        self._succeeds = succeeds
        self._pace = pace
        self._spec: Json = container.get("readinessProbe", {})
        self._passing = False
        self._failures = 0
        self._due = 0.0

    @property
    def period(self) -> float:
        return self._pace.later_probes if self._passing else self._pace.first_probes

    def passes(self) -> bool:
        """Probe again if that is due. A ready server stays so until its failure threshold."""
        if not self._spec:
            return True
        if time.monotonic() >= self._due:
            if self._succeeds():
                self._passing, self._failures = True, 0
            else:
                self._failures += 1
                self._passing &= self._failures < self._spec.get("failureThreshold", 3)
            self._due = time.monotonic() + 0.9 * self.period
        return self._passing
