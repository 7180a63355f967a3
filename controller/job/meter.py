"""How far a run has come. The operator asks over HTTP, as the pod has no access to Kubernetes."""

import asyncio
import contextlib
import sys
from collections.abc import Hashable

import msgspec

from controller.model.orders import Progress
from metrics.text import printable

_REQUEST_SECONDS = 5


class Meter:
    def __init__(self) -> None:
        self.begin("Starting")

    def begin(self, step: str, total: float = 0) -> None:
        print(printable(step), file=sys.stderr)
        self._step, self._total = step, total
        self._done: dict[Hashable, float] = {}

    def note(self, part: Hashable, done: float) -> None:
        self._done[part] = done

    @property
    def progress(self) -> Progress:
        share = sum(self._done.values()) / self._total if self._total else 0
        return Progress(step=self._step, percent=min(100, int(100 * share)))

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Give any request the progress."""
        ignored = OSError, EOFError, asyncio.LimitOverrunError
        with contextlib.closing(writer), contextlib.suppress(*ignored):
            await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), _REQUEST_SECONDS)
            writer.write(b"HTTP/1.0 200 OK\r\n\r\n" + msgspec.json.encode(self.progress))
