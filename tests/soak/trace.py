"""What happened in one history, and the first thing that went wrong."""

import asyncio
from collections import Counter

from tests.soak.clock import now


class Violation(Exception):
    """A promise was broken. `kind` says which."""

    def __init__(self, kind, message):
        super().__init__(f"{kind}: {message}")
        self.kind = kind


class Trace:
    def __init__(self):
        self._notes = []
        self.counts = Counter()
        self.violation = None
        self.failed = asyncio.Event()

    @property
    def lines(self):
        return [f"{at:8.3f} {who:<9}{' '.join(map(str, what))}" for at, who, what in self._notes]

    def note(self, who, *what):
        """Add a line. Few are ever read, so its parts are spelt only then, and must not change."""
        if self.violation is None:
            self._notes.append((now(), who, what))

    def fail(self, kind, message):
        """Recorded, not raised: the operator would catch it and try again."""
        if self.violation is None:
            self.note("FAILED", f"{kind}: {message}")
            self.violation = Violation(kind, message)
            self.failed.set()
